/* For a comment on a pull request. Foreign text is always in a code span or escaped, so it cannot link or mention. */
#include "render/diff/parts.h"
#include "render/text/text.h"

enum { LONGEST_NAME = 120 };

static size_t longest_backticks(struct slice text)
{
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < text.size; i++) {
        run = text.data[i] == '`' ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    return longest;
}

/* A table's cell ends at a bar even within code, unless that is escaped. */
static void append_code(struct buffer *out, struct slice text, bool in_table)
{
    CLEANUP(buffer_deinit) struct buffer safe = {0};
    text_append_fitted(&safe, text, LONGEST_NAME, TEXT_CUT_MIDDLE);
    if (!safe.size)
        return;
    size_t ticks = longest_backticks(buffer_slice(&safe));
    buffer_append_repeated(out, '`', ticks + 1);
    buffer_append_repeated(out, ' ', ticks > 0);
    for (size_t i = 0; i < safe.size; i++) {
        /* Renderers differ on whether a backslash before that escape undoes it, so a space parts them. */
        if (in_table && safe.data[i] == '|')
            buffer_append_string(out, i && safe.data[i - 1] == '\\' ? " \\" : "\\");
        buffer_append_char(out, safe.data[i]);
    }
    buffer_append_repeated(out, ' ', ticks > 0);
    buffer_append_repeated(out, '`', ticks + 1);
}

/* Our own sentences, which may hold a foreign name. A word that could be markup becomes code. */
static void append_prose(struct buffer *out, struct slice text)
{
    for (struct slice word; slice_split(&text, ' ', &word); buffer_append_repeated(out, ' ', text.size > 0)) {
        bool plain = true;
        for (size_t i = 0; i < word.size; i++) {
            char c = word.data[i];
            bool joins_letters = (c == '.' || c == ':') && i + 1 < word.size && word.data[i + 1] > '9';
            plain &= (unsigned char)c >= ' ' && !strchr("\\`*_[]<>&#@|~!$/", c) && !joins_letters;
        }
        if (plain)
            text_append_escaped(out, word);
        else
            append_code(out, word, false);
    }
}

static void write_verdict(const struct comparison *comparison, const struct diff_report_options *options,
                          struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    diff_append_verdict(comparison, &text);
    buffer_append_string(out, "**");
    append_prose(out, buffer_slice(&text));
    buffer_append_string(out, "**\n\n");
    if (options->has_gate) {
        diff_append_gate(comparison, options, out);
        buffer_append_string(out, "\n\n");
    }
    for (size_t i = 0; i < comparison->causes.count; i++) {
        const struct diff_cause *cause = &comparison->causes.items[i];
        buffer_printf(out, "%zu. ", i + 1);
        append_code(out, slice_from_string(diff_shown_name(&comparison->functions.items[cause->function], options)),
                    false);
        buffer_append_string(out, ": ");
        text.size = 0;
        diff_append_cause(comparison, cause, &text);
        append_prose(out, buffer_slice(&text));
        buffer_append_string(out, i + 1 < comparison->causes.count ? "\n" : "\n\n");
    }
}

static void append_change(const struct comparison *comparison, const struct diff_change *change, struct buffer *out)
{
    const char *mark = change->significant ? "**" : "";
    if (diff_has_cost(change))
        buffer_printf(out, " %s%s (%s)%s", mark, diff_format_delta(comparison, change->delta).text,
                      diff_format_relative(change).text, mark);
    buffer_append_string(out, " |");
}

static void write_lines(const struct comparison *comparison, const struct diff_report_options *options, uint32_t index,
                        struct buffer *out)
{
    CLEANUP(vector_deinit) diff_lines lines = {0};
    diff_listed_lines(comparison, index, options->function, &lines);
    if (!lines.count)
        return;
    buffer_append_string(out, "| Change | Line | ");
    append_code(out, slice_from_string(diff_shown_name(&comparison->functions.items[index], options)), true);
    buffer_append_string(out, " |\n|--:|--:|:--|\n");
    vector_for_each (line, &lines) {
        enum diff_side side = line->line[DIFF_NEW] ? DIFF_NEW : DIFF_BASE;
        buffer_append_char(out, '|');
        append_change(comparison, &line->total, out);
        buffer_printf(out, " %u%s | ", line->line[side], side == DIFF_BASE ? " (base)" : "");
        append_code(out, slice_trim(line->text[side]), true);
        buffer_append_string(out, " |\n");
    }
    buffer_append_char(out, '\n');
}

static void write_functions(const struct comparison *comparison, const struct diff_report_options *options,
                            struct buffer *out)
{
    CLEANUP(vector_deinit) u32_vector listed = {0};
    diff_listed_functions(comparison, options, DIFF_SHOWN_FUNCTIONS, &listed);
    buffer_append_string(out, "| Function | Self change | Self share | Total change | Total share |\n"
                              "|:--|--:|--:|--:|--:|\n");
    vector_for_each (index, &listed) {
        const struct diff_function *function = &comparison->functions.items[*index];
        buffer_append_string(out, "| ");
        append_code(out, slice_from_string(diff_shown_name(function, options)), true);
        buffer_append_string(out, " |");
        append_change(comparison, &function->self, out);
        buffer_printf(out, " %s |", diff_format_shares(comparison, &function->self).text);
        append_change(comparison, &function->total, out);
        buffer_printf(out, " %s |\n", diff_format_shares(comparison, &function->total).text);
    }
    buffer_append_string(out, "\nChanges that are not in bold are within noise.\n\n");
}

static void write_paths(const struct comparison *comparison, const struct diff_report_options *options,
                        struct buffer *out)
{
    CLEANUP(diff_tree_destroy_at) struct diff_tree *tree = diff_tree_create(comparison, CALL_TREE_TOP_DOWN);
    CLEANUP(vector_deinit) u32_vector nodes = {0};
    diff_listed_paths(tree, &nodes);
    vector_for_each (node, &nodes) {
        const struct diff_change *change = &tree->nodes.items[*node].total;
        CLEANUP(buffer_deinit) struct buffer path = {0};
        diff_append_path(tree, *node, options->full_names, &path);
        buffer_append_string(out, change->value[DIFF_NEW] ? "- Added " : "- Removed ");
        append_code(out, buffer_slice(&path), false);
        buffer_printf(out, ": %s%s\n", diff_format_delta(comparison, change->delta).text,
                      change->significant ? "" : ", within noise");
    }
    buffer_append_repeated(out, '\n', nodes.count > 0);
}

static void write_notes(const struct comparison *comparison, struct buffer *out)
{
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        buffer_append_string(out, side == DIFF_BASE ? "Base: " : " New: ");
        append_code(out, slice_from_string(comparison->sides[side].title), false);
        buffer_append_string(out, *comparison->sides[side].title ? ", " : "");
        diff_append_runs(&comparison->sides[side], out);
        buffer_append_char(out, '.');
    }
    CLEANUP(owned_strings_clear) owned_strings notes = {0};
    diff_list_notes(comparison, &notes);
    vector_for_each (note, &notes) {
        buffer_append_char(out, ' ');
        append_prose(out, slice_from_string(*note));
    }
    buffer_append_char(out, '\n');
}

struct error *diff_write_markdown(const struct comparison *comparison, const struct diff_report_options *options,
                                  struct buffer *out)
{
    CLEANUP(vector_deinit) u32_vector annotated = {0};
    TRY(diff_annotated_functions(comparison, options, &annotated));
    write_verdict(comparison, options, out);
    vector_for_each (function, &annotated)
        write_lines(comparison, options, *function, out);
    buffer_append_string(out, "<details><summary>Functions and call paths</summary>\n\n");
    write_functions(comparison, options, out);
    write_paths(comparison, options, out);
    buffer_append_string(out, "</details>\n\n");
    write_notes(comparison, out);
    return NULL;
}
