#include "query/select/command_line.h"

#include <ctype.h>

#include "base/shell.h"
#include "query/select/pattern.h"

enum { MOST_FILES_LISTED = 3 };

/* Whether all names are `*before`, a number and `*after`. */
static bool find_numbering(struct file_names files, struct slice *before, struct slice *after)
{
    const char *first = files.names[0];
    size_t common = strlen(first);
    for (size_t i = 1; i < files.count; i++) {
        size_t same = 0;
        while (same < common && first[same] == files.names[i][same])
            same++;
        common = same;
    }
    while (common && isdigit((unsigned char)first[common - 1]))
        common--;
    *before = (struct slice){first, common};
    *after = slice_from_string(first + common + strspn(first + common, "0123456789"));
    for (size_t i = 0; i < files.count; i++) {
        const char *number = files.names[i] + common;
        if (!isdigit((unsigned char)number[0]) || !slice_is(*after, number + strspn(number, "0123456789")))
            return false;
    }
    return before->size && after->size;
}

static void append_path(struct buffer *out, struct slice path)
{
    buffer_append_string(out, slice_starts_with(path, "-") && path.size > 1 ? " ./" : " ");
    shell_append_word(out, path);
}

static void append_files(struct buffer *out, struct file_names files)
{
    struct slice before, after;
    if (files.count == 1 && strcmp(files.names[0], "profile.sear") == 0)
        return;
    if (files.count > MOST_FILES_LISTED && find_numbering(files, &before, &after)) {
        append_path(out, before);
        buffer_append_char(out, '*');
        shell_append_word(out, after);
        return;
    }
    for (size_t i = 0; i < files.count; i++)
        append_path(out, slice_from_string(files.names[i]));
}

void command_line_append(struct buffer *out, const char *words, struct file_names files,
                         const struct selection *selection)
{
    buffer_printf(out, "sear %s", words);
    selection_append_options(selection, out);
    append_files(out, files);
}

void command_line_append_function(struct buffer *out, const struct query *query, function_id function)
{
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    query_append_pattern(query, function, &pattern);
    buffer_append_char(out, ' ');
    shell_append_word(out, buffer_slice(&pattern));
}
