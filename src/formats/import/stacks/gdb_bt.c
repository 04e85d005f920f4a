/* gdb's backtraces, as `thread apply all bt` and pstack print them, and those of eu-stack. Each is one sample.
 *
 *     Thread 2 (Thread 0x7f1c (LWP 812) "worker"):
 *     #0  0x00007f1c in poll () from /lib/libc.so.6
 *     #1  0x00005581 in wait_for (fd=3) at io.c:12
 *     #2  serve () at main.c:40
 */
#include <inttypes.h>

#include "formats/import/frames.h"
#include "formats/text/scan.h"

/* gdb wraps a long frame with this indent. The locals of `bt full` have more. */
enum { WRAP_INDENT = 4 };

struct gdb_frame {
    uint32_t number;
    bool has_address, has_arguments;
    struct slice name, module, file;
    uint32_t line;
};

struct gdb_reader {
    struct import *import;
    struct buffer frame_text; /* the last frame's lines, joined */
    uint64_t frame_line;
    struct buffer stray; /* the first other line since, which is chatter unless the stack goes on */
    uint64_t stray_line, stray_count;

    /* The stack so far. A frame without an address is the one that the frame before it was inlined into. */
    VECTOR(struct {
        struct symbol symbol;
        bool holds_previous;
    }) calls;
    thread_id thread, next_thread;
    bool is_truncated;
    bool is_echo; /* on opening a core file, gdb shows the innermost frame unasked */
};

static bool is_name_character(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '@' || c == '#' || c & 0x80;
}

/* Whether a list of arguments goes on so. A C++ name may hold " (" too, but never followed like this. */
static bool starts_arguments(struct slice text)
{
    if (text_take_prefix(&text, ")") || text_take_prefix(&text, "...)"))
        return !text.size || slice_starts_with(text, " at ") || slice_starts_with(text, " from ");
    size_t size = 0;
    while (size < text.size && is_name_character(text.data[size]))
        size++;
    return slice_starts_with(slice_skip(text, size), "=") || slice_starts_with(text, "<error") ||
           slice_starts_with(text, "...");
}

static void parse_place(struct slice text, struct gdb_frame *frame)
{
    struct slice place;
    if (slice_ends_with(text, ")"))
        return;
    if (!text_cut_last(text, ") at ", NULL, &place) || !text_to_place(place, &frame->file, &frame->line))
        text_cut_last(text, ") from ", NULL, &frame->module);
}

static bool parse_frame(struct slice text, struct gdb_frame *frame)
{
    *frame = (struct gdb_frame){0};
    struct slice number = text_take_word(&text), rest = text;
    uint64_t address;
    if (!text_take_prefix(&number, "#") || !text_to_u32(number, &frame->number))
        return false;
    frame->has_address = text_to_address(text_take_word(&rest), &address);
    frame->name = slice_trim(frame->has_address ? rest : text);
    if (frame->has_address)
        text_take_prefix(&frame->name, "in ");
    for (rest = frame->name; !frame->has_arguments && text_cut(rest, " (", NULL, &rest);)
        frame->has_arguments = starts_arguments(rest);
    if (frame->has_arguments) {
        frame->name = slice_trim(slice_between(frame->name.data, rest.data - 2));
        parse_place(rest, frame);
    }
    return frame->has_address || frame->has_arguments ||
           (slice_starts_with(frame->name, "<") && slice_ends_with(frame->name, ">"));
}

static struct error *end_stack(struct gdb_reader *reader)
{
    struct profile *profile = reader->import->profile;
    struct row row = {.thread = reader->thread};
    bool is_truncated = reader->is_truncated, is_echo = reader->is_echo && reader->calls.count == 1;
    reader->is_truncated = false;
    reader->is_echo &= !reader->calls.count;
    if (!reader->calls.count || is_echo) {
        reader->calls.count = 0;
        return NULL;
    }
    if (is_truncated)
        row.stack = profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_TRUNCATED));
    profile->quality.truncated[TRUNCATION_OTHER] += is_truncated;
    for (symbol_id outer = 0; reader->calls.count;) {
        __auto_type call = vector_pop(&reader->calls);
        call.symbol.inlined_into = outer;
        outer = profile_intern_symbol(profile, call.symbol);
        if (call.holds_previous && reader->calls.count)
            continue;
        module_id module = profile->functions.items[call.symbol.function].module;
        row.stack = profile_intern_stack(profile, row.stack, profile_intern_location(profile, module, 0, outer));
        outer = 0;
    }
    return import_add_count(reader->import, SLICE("samples"), row, 1);
}

static struct error *add_frame(struct gdb_reader *reader, const struct gdb_frame *frame)
{
    struct import *import = reader->import;
    if (!frame->number)
        TRY(end_stack(reader));
    if (!reader->calls.count) {
        reader->thread = reader->next_thread;
        reader->next_thread = 0;
    }
    struct slice name = slice_is(frame->name, "??") || !frame->name.size ? SLICE(FRAME_UNKNOWN) : frame->name;
    function_id function =
        import_function(import, import_module(import, frame->module), name, NAME_NATIVE, frame->file, 0);
    vector_push(&reader->calls, {{0, function, profile_intern(import->profile, frame->file), frame->line},
                                 !frame->has_address && frame->has_arguments});
    return import_at_line(import, import_check_depth(reader->calls.count));
}

/* `is_open` if the input ended inside its last line. */
static struct error *end_frame(struct gdb_reader *reader, bool is_open)
{
    struct slice text = buffer_slice(&reader->frame_text);
    struct gdb_frame frame;
    reader->frame_text.size = 0;
    if (!text.size)
        return NULL;
    bool is_frame = parse_frame(text, &frame);
    if (is_open && !(is_frame && (frame.line || frame.module.size || slice_ends_with(text, "()")))) {
        import_mark_cut(reader->import, "it ends inside line %" PRIu64, input_line_number(reader->import->input));
        reader->is_truncated = !slice_starts_with(text, "#0");
        return NULL;
    }
    if (is_frame)
        return add_frame(reader, &frame);
    import_skip_lines(reader->import, 1, reader->frame_line, text, "not a frame");
    return NULL;
}

/* Thread 2 (Thread 0x7f1c (LWP 812) "worker"):   Thread 1 (process 812):   TID 812: */
static bool read_thread(struct gdb_reader *reader, struct slice line)
{
    struct slice id, name = SLICE("");
    uint32_t tid = 0;
    if (!text_take_suffix(&line, ":") || !(text_take_prefix(&line, "Thread ") || slice_starts_with(line, "TID ")))
        return false;
    if (text_cut(line, "LWP ", NULL, &id) || text_cut(line, "process ", NULL, &id) ||
        text_cut(line, "TID ", NULL, &id)) {
        id = text_take_word(&id);
        while (text_take_suffix(&id, ")"))
            continue;
        text_to_u32(id, &tid);
    }
    if (text_cut(line, "\"", NULL, &name))
        text_cut_last(name, "\"", &name, NULL);
    reader->next_thread = import_thread(reader->import, name, 0, tid);
    return true;
}

static bool starts_frame(struct slice text)
{
    return text.size > 1 && text.data[0] == '#' && is_digit(text.data[1]);
}

static struct error *read_line(struct gdb_reader *reader, struct slice line)
{
    struct slice text = slice_trim(line);
    size_t indent = text_indent(line);
    if (text_is_filler(text) || (indent && !starts_frame(text))) {
        if (indent == WRAP_INDENT && text.size && reader->frame_text.size &&
            reader->frame_text.size < LIMIT_LINE_BYTES) {
            if (!slice_ends_with(buffer_slice(&reader->frame_text), "("))
                buffer_append_char(&reader->frame_text, ' ');
            buffer_append_slice(&reader->frame_text, text);
        }
        return NULL;
    }
    TRY(end_frame(reader, false));
    if (starts_frame(text)) {
        if (text.data[1] != '0' && reader->calls.count)
            import_skip_lines(reader->import, reader->stray_count, reader->stray_line, buffer_slice(&reader->stray),
                              "not a frame");
        reader->stray_count = 0;
        reader->frame_line = input_line_number(reader->import->input);
        buffer_append_slice(&reader->frame_text, text);
    } else if (read_thread(reader, text)) {
        TRY(end_stack(reader));
        reader->is_echo = false;
    } else if (slice_starts_with(text, "Core was generated by")) {
        TRY(end_stack(reader));
        reader->is_echo = true;
    } else if (slice_starts_with(text, "Backtrace stopped:") || slice_starts_with(text, "(More stack frames follow")) {
        reader->is_truncated = true;
    } else if (!slice_starts_with(text, "No ") && !slice_find(text, "Type <RET>") && !reader->stray_count++) {
        reader->stray.size = 0;
        buffer_append_slice(&reader->stray, text);
        reader->stray_line = input_line_number(reader->import->input);
    }
    return NULL;
}

static void gdb_reader_deinit(struct gdb_reader *reader)
{
    buffer_deinit(&reader->frame_text);
    buffer_deinit(&reader->stray);
    vector_deinit(&reader->calls);
}

struct error *gdb_bt_read(struct import *import)
{
    CLEANUP(gdb_reader_deinit) struct gdb_reader reader = {import};
    for (struct slice line; input_next_line(import->input, &line);)
        TRY(read_line(&reader, line));
    TRY(end_frame(&reader, input_line_is_open(import->input)));
    reader.is_echo = false;
    return end_stack(&reader);
}

enum match gdb_bt_detect(struct slice start)
{
    struct gdb_frame frame;
    for (struct slice line; line_take(&start, &line);) {
        line = slice_trim(line);
        if (starts_frame(line) && parse_frame(line, &frame))
            return MATCH_CERTAIN;
    }
    return MATCH_NONE;
}
