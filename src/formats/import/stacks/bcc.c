/* The stacks that bcc's tools print: indented frames, leaf first, perhaps a line for the task, and then the value. */
#include <inttypes.h>

#include "formats/import/frames.h"
#include "formats/text/number.h"
#include "formats/text/scan.h"

/* A tool's first line tells what its values are. */
static const struct tool {
    const char *start, *phrase, *metric;
    int64_t factor_ns; /* 0 for a count */
} tools[] = {
    {"Sampling at ", "", "samples"},
    {"Tracing ", " time (us)", "off-cpu", NS_PER_US},
    {"Tracing ", " time (ms)", "off-cpu", NS_PER_MS},
    {"Tracing ", " time (ns)", "off-cpu", 1},
    {"Tracing ", " for \"", "calls"},
};

struct bcc_reader {
    struct import *import;
    const struct tool *tool;
    bool has_begun;

    /* Old versions of offcputime end a stack with a bare command, so a line is a frame only once another follows. */
    struct buffer pending;
    bool names_tasks; /* some line was surely a task's */
    thread_id thread;
};

static const struct tool *find_tool(struct slice line)
{
    for (const struct tool *tool = tools; tool < tools + ARRAY_COUNT(tools); tool++)
        if (slice_starts_with(line, tool->start) && slice_find(line, tool->phrase))
            return tool;
    return NULL;
}

/* Under Python 3 some versions print b'name'. */
static struct slice without_quotes(struct slice text)
{
    struct slice inside = text;
    return text_take_prefix(&inside, "b'") && text_take_suffix(&inside, "'") ? inside : text;
}

static struct error *push_name(struct bcc_reader *reader, struct slice name)
{
    struct foreign_frame frame = {name, NAME_NATIVE};
    return import_push_caller(reader->import, import_frame(reader->import, frame));
}

/* "[ADDRESS] NAME[+0x1f]" */
static struct error *push_pending(struct bcc_reader *reader)
{
    struct slice text = buffer_slice(&reader->pending), rest = text, first = text_take_word(&rest);
    uint64_t address;
    reader->pending.size = 0;
    if (!text.size)
        return NULL;
    if (rest.size && (text_to_address(first, &address) || (first.size >= 6 && slice_to_u64(first, 16, &address))))
        text = slice_trim(rest);
    return push_name(reader, text_without_offset(without_quotes(text)));
}

/* "dd (25036)", "dd [25036]", "dd 25036" or "dd". */
static struct slice take_pid(struct slice text, uint32_t *pid)
{
    struct slice name = text, last = text_take_last_word(&name);
    if (text_take_prefix(&last, "["))
        text_take_suffix(&last, "]");
    if (name.size && text_to_u32(last, pid))
        text = slice_trim(name);
    else
        text_take_pid(&text, pid);
    return without_quotes(text);
}

static void set_task(struct bcc_reader *reader, struct slice text)
{
    uint32_t pid = 0;
    struct slice name = take_pid(slice_trim(text), &pid);
    reader->thread = import_thread(reader->import, name, pid, 0);
}

static struct error *end_record(struct bcc_reader *reader, int64_t value)
{
    struct import *import = reader->import;
    const struct tool *tool = reader->tool;
    if (tool->factor_ns && !reader->names_tasks) {
        set_task(reader, buffer_slice(&reader->pending));
        reader->pending.size = 0;
    }
    TRY(push_pending(reader));
    struct row row = {0, reader->thread, import_take_stack(import, 0), .samples = 1};
    reader->thread = 0;
    if (!tool->factor_ns)
        return import_add_count(import, slice_from_string(tool->metric), row, value);
    if (__builtin_mul_overflow(value, tool->factor_ns, &row.value))
        return import_at_line(import, error_create(ERROR_BAD_INPUT, "the time is too long for 63 bits"));
    return import_at_line(import,
                          import_add_row(import_metric(import->profile, tool->metric, UNIT_NANOSECONDS, 0), row));
}

/* stackcount -P prints "dd [25036]". */
static bool ends_with_pid(struct slice text)
{
    struct slice last = text_take_last_word(&text);
    return text.size && text_take_prefix(&last, "[") && text_take_suffix(&last, "]") && text_is_digits(last);
}

/* With a waker, the lines from the bottom up are: the target, its stack, "--", the waker's stack turned over, and the
 * waker. That is the order in which the tools fold them, too. */
static struct error *read_stack_line(struct bcc_reader *reader, struct slice text)
{
    struct slice rest = text, first = text_take_word(&rest);
    rest = slice_trim(rest);
    bool is_dash = slice_is(first, "-") || slice_is(first, "--");
    bool is_role = slice_is(first, "waker:") || slice_is(first, "target:");
    bool is_first = !reader->import->frames.count && !reader->pending.size;
    uint32_t pid;
    TRY(push_pending(reader));
    if (is_dash && slice_equals(rest, first))
        return push_name(reader, SLICE("--"));
    if (is_dash && !rest.size)
        return NULL;
    if (is_role && is_first)
        return push_name(reader, take_pid(rest, &pid));
    if (is_dash || is_role || ends_with_pid(text)) {
        reader->names_tasks = true;
        set_task(reader, is_dash || is_role ? rest : text);
    } else {
        buffer_append_slice(&reader->pending, text);
    }
    return NULL;
}

static struct error *read_line(struct bcc_reader *reader, struct slice line)
{
    struct slice text = slice_trim(line);
    int64_t value;
    if (text_is_filler(text) || slice_is(text, "Detaching..."))
        return NULL;
    if (text_indent(line)) {
        reader->has_begun = true;
        return import_parse_count(reader->import, text, &value) ? end_record(reader, value)
                                                                : read_stack_line(reader, text);
    }
    /* With an interval, a tool prints the time of day before each round. */
    bool is_time = text.size == strlen("12:34:56") && text.data[2] == ':' && text.data[5] == ':';
    if (find_tool(text))
        reader->tool = find_tool(text);
    else if (reader->has_begun && !is_time)
        import_skip_line(reader->import, line, "neither a frame nor a value");
    return NULL;
}

struct error *bcc_read(struct import *import)
{
    struct bcc_reader reader = {import, tools};
    struct error *error = NULL;
    for (struct slice line; !error && input_next_line(import->input, &line);)
        error = read_line(&reader, line);
    if (import->frames.count || reader.pending.size)
        import_mark_cut(import, "the stack at line %" PRIu64 " has no value", input_line_number(import->input));
    buffer_deinit(&reader.pending);
    return error;
}

enum match bcc_detect(struct slice start)
{
    size_t records = 0, strays = 0, frame_indent = 0;
    bool has_banner = false;
    for (struct slice line; line_take(&start, &line);) {
        size_t indent = text_indent(line);
        int64_t value;
        if (text_is_filler(line))
            continue;
        bool is_value = indent && text_to_count(slice_trim(line), &value);
        has_banner |= find_tool(line) != NULL;
        records += is_value && frame_indent && indent >= frame_indent;
        strays += !indent;
        frame_indent = is_value ? 0 : indent;
    }
    if (records)
        return has_banner || strays < 10 * records ? MATCH_LIKELY : MATCH_NONE;
    return has_banner && strays < 5 ? MATCH_WEAK : MATCH_NONE;
}
