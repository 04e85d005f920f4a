/* DTrace's aggregations of stacks: indented "module`function+0x1f" lines, leaf first, and then the value or a
 * distribution. */
#include <inttypes.h>

#include "formats/import/frames.h"
#include "formats/text/number.h"
#include "formats/text/scan.h"

/* DTrace indents a frame by 14, and another key, such as execname, by 2. */
enum { KEY_INDENT = 2 };

struct dtrace_reader {
    struct import *import;
    size_t frame_indent; /* of the last line that surely was a frame */
    thread_id thread;
    struct row distributed; /* the stack, if any, that the buckets below belong to */
    bool has_begun;
};

static bool is_column_titles(struct slice line)
{
    return slice_is(text_take_word(&line), "CPU") && slice_is(text_take_word(&line), "ID") &&
           slice_is(text_take_word(&line), "FUNCTION:NAME");
}

/* "  0  64091   :tick-60s" */
static bool is_probe_line(struct slice line)
{
    struct slice cpu = text_take_word(&line), id = text_take_word(&line);
    return text_is_digits(cpu) && text_is_digits(id) && slice_find(text_take_word(&line), ":");
}

static module_id read_module(struct import *import, struct slice name)
{
    bool is_kernel = slice_is(name, "unix") || slice_is(name, "genunix") || slice_is(name, "mach_kernel") ||
                     slice_is(name, "kernel") || slice_starts_with(name, "kernel.");
    return profile_intern_module(import->profile, name, SLICE(""), is_kernel ? MODULE_KERNEL : MODULE_UNKNOWN);
}

static location_id read_frame(struct import *import, struct slice text)
{
    struct foreign_frame frame = {text, NAME_AS_WRITTEN};
    struct slice module;
    if (text_cut(text, "`", &module, &frame.name)) {
        frame.module = read_module(import, module);
        frame.style = NAME_NATIVE;
    }
    frame.name = text_without_offset(frame.name);
    if (text_to_address(frame.name, &frame.address))
        return profile_intern_location(import->profile, frame.module, frame.address, 0);
    return profile_intern_location(import->profile, frame.module, 0, import_arrow_chain(import, frame, 0));
}

static bool is_distribution_title(struct slice text)
{
    return slice_starts_with(text, "value ") && slice_find(text, "- Distribution -");
}

/* "1024 |@@@   12". The bar of a negative count lies left of its line, and "<" or ">=" may come first. */
static bool parse_bucket(struct import *import, struct slice text, int64_t *count)
{
    struct slice last = text_take_last_word(&text);
    bool is_negative = text_take_prefix(&last, "-");
    if (!slice_find(text, "|") || slice_find(text, "`") || !import_parse_count(import, last, count))
        return false;
    *count = is_negative ? -*count : *count;
    return true;
}

static struct row take_row(struct dtrace_reader *reader)
{
    struct row row = {.thread = reader->thread, .stack = import_take_stack(reader->import, 0)};
    reader->thread = 0;
    return row;
}

/* A key stands above the stack, or below it with the value on the same line. */
static struct error *read_key(struct dtrace_reader *reader, struct slice text)
{
    struct slice key = text;
    int64_t value;
    bool has_value =
        reader->import->frames.count && import_parse_count(reader->import, text_take_last_word(&key), &value);
    key = has_value ? slice_trim(key) : text;
    text_cut(key, "  ", &key, NULL);
    reader->thread = import_thread(reader->import, key, 0, 0);
    return has_value ? import_add_count(reader->import, SLICE("samples"), take_row(reader), value) : NULL;
}

static struct error *read_line(struct dtrace_reader *reader, struct slice line)
{
    struct import *import = reader->import;
    struct slice text = slice_trim(line);
    size_t indent = text_indent(line);
    bool has_module = slice_find(text, "`");
    int64_t value;
    if (text_is_filler(text) || is_column_titles(text) || is_probe_line(text))
        return NULL;
    if ((indent || import->frames.count) && import_parse_count(import, text, &value))
        return import_add_count(import, SLICE("samples"), take_row(reader), value);
    if (is_distribution_title(text)) {
        reader->distributed = take_row(reader);
        return NULL;
    }
    if (!import->frames.count && parse_bucket(import, text, &value))
        return reader->distributed.stack && value
                   ? import_add_count(import, SLICE("samples"), reader->distributed, value)
                   : NULL;
    if (!indent && (!has_module || slice_starts_with(text, "dtrace: "))) {
        /* What comes before the first stack is a script's own title. */
        if (reader->has_begun)
            import_skip_line(import, line, "neither a frame nor a value");
        return NULL;
    }
    reader->has_begun = true;
    if (has_module)
        reader->frame_indent = indent;
    else if (indent == KEY_INDENT && reader->frame_indent != KEY_INDENT)
        return read_key(reader, text);
    return import_push_caller(import, read_frame(import, text));
}

struct error *dtrace_read(struct import *import)
{
    struct dtrace_reader reader = {import};
    for (struct slice line; input_next_line(import->input, &line);)
        TRY(read_line(&reader, line));
    if (import->frames.count)
        import_mark_cut(import, "the stack at line %" PRIu64 " has no value", input_line_number(import->input));
    return NULL;
}

enum match dtrace_detect(struct slice start)
{
    bool has_frame = false;
    int64_t value;
    for (struct slice line; line_take(&start, &line);) {
        if (is_column_titles(line))
            return MATCH_CERTAIN;
        if (has_frame && is_distribution_title(slice_trim(line)))
            return MATCH_LIKELY;
        struct slice word = text_take_last_word(&line);
        if (has_frame && text_to_count(word, &value) && (!line.size || text_indent(line)))
            return MATCH_LIKELY;
        has_frame |= slice_find(word, "`") && text_indent(line) == line.size;
    }
    return MATCH_NONE;
}
