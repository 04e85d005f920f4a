/* The report of macOS's `sample`: under "Call graph:", a tree of "COUNT name  (in module) + 12  [0x1f]  file.c:3". */
#include <inttypes.h>

#include "formats/import/frames.h"
#include "formats/import/tables/outline.h"
#include "formats/text/scan.h"

enum { INDENT_PER_LEVEL = 2 };

struct sample_reader {
    struct call_outline *outline;
    string_id process_name;
    uint32_t pid;
    size_t thread_indent; /* SIZE_MAX before the first thread */
};

static bool is_graph_start(struct slice line)
{
    return slice_is(slice_trim(line), "Call graph:");
}

static bool is_graph_end(struct slice line)
{
    line = slice_trim(line);
    return slice_starts_with(line, "Total number in stack") || slice_starts_with(line, "Sort by top of stack") ||
           slice_starts_with(line, "Binary Images:");
}

/* False if the call graph never comes. */
static bool read_preamble(struct sample_reader *reader)
{
    struct import *import = reader->outline->import;
    struct profile *profile = import->profile;
    for (struct slice line, name, pid; input_next_line(import->input, &line);) {
        if (is_graph_start(line))
            return true;
        line = slice_trim(line);
        if (text_take_prefix(&line, "Process:") && text_take_suffix(&line, "]") &&
            text_cut_last(line, " [", &name, &pid) && text_to_u32(pid, &reader->pid))
            profile->run.title = reader->process_name = profile_intern(profile, slice_trim(name));
    }
    return false;
}

/* "Thread_123", "Thread_123: name", or "Thread_123   DispatchQueue_1: com.apple.main-thread  (serial)". */
static thread_id read_thread(struct sample_reader *reader, struct slice text)
{
    struct profile *profile = reader->outline->import->profile;
    struct slice name = text_take_word(&text), number = name;
    uint32_t tid = 0;
    if (text_take_suffix(&number, ":")) {
        name = slice_trim(text);
        text_cut(name, "   DispatchQueue_", &name, NULL);
    }
    if (text_take_prefix(&number, "Thread_"))
        text_to_u32(number, &tid);
    return profile_intern_thread(
        profile, (struct thread){reader->pid, tid, profile_intern(profile, name), reader->process_name});
}

static location_id read_frame(struct import *import, struct slice text)
{
    struct foreign_frame frame = {text, NAME_NATIVE};
    struct slice module, rest = SLICE(""), place;
    if (text_cut_last(text, " (in ", &frame.name, &rest)) {
        module = rest;
        if (!text_cut(rest, ") ", &module, &rest))
            text_take_suffix(&module, ")");
        frame.module = import_module(import, module);
    } else {
        text_cut_last(text, "  [0x", &frame.name, NULL);
    }
    frame.name = slice_trim(frame.name);
    if (text_cut_last(rest, "]  ", NULL, &place))
        text_to_place(slice_trim(place), &frame.file, &frame.line);
    /* "???  (in app)  load address 0x100000 + 0x3f2a  [0x103f2a]" */
    if (slice_is(frame.name, "???")) {
        bool has_offset = text_cut(rest, " + ", NULL, &rest) && text_to_address(text_take_word(&rest), &frame.address);
        frame.name = has_offset ? SLICE("") : SLICE(FRAME_UNKNOWN);
    }
    return import_frame(import, frame);
}

static struct error *read_row(struct sample_reader *reader, struct slice line)
{
    struct import *import = reader->outline->import;
    size_t indent = 0;
    while (indent < line.size && line.data[indent] && strchr(" +!:|", line.data[indent]))
        indent++;
    struct call_outline_row row = {indent > reader->thread_indent ? (indent - reader->thread_indent) / INDENT_PER_LEVEL
                                                                  : 0};
    struct slice text = slice_skip(line, indent), count = text_take_word(&text);
    text = slice_trim(text);
    bool is_thread = !row.depth && (slice_starts_with(text, "Thread_") || indent == reader->thread_indent);
    /* A whole line of a frame ends with its address, or with its source after that. */
    bool is_cut = input_line_is_open(import->input) && !is_thread && !slice_find(text, "]");
    if (!text.size || is_cut || (!row.depth && !is_thread) || !import_parse_count(import, count, &row.values[0])) {
        call_outline_skip(reader->outline, line, row.depth || is_thread ? row.depth : OUTLINE_NO_ROW,
                          "not a row of the call graph");
        return NULL;
    }
    if (is_thread) {
        reader->thread_indent = indent;
        row.thread = read_thread(reader, text);
    } else {
        row.location = read_frame(import, text);
    }
    return call_outline_add(reader->outline, &row);
}

struct error *macos_sample_read(struct import *import)
{
    CLEANUP(call_outline_deinit) struct call_outline outline = {import, .column_count = 1};
    struct sample_reader reader = {&outline, .thread_indent = SIZE_MAX};
    if (!read_preamble(&reader)) {
        import_warn(import, "it ends at line %" PRIu64 ", before \"Call graph:\"", input_line_number(import->input));
        return NULL;
    }
    struct metric *metric = import_metric(import->profile, "samples", UNIT_COUNT, 0);
    outline.columns[0] = (struct call_outline_column){metric, .is_inclusive = true, .is_samples = true};
    for (struct slice line; input_next_line(import->input, &line);) {
        if (is_graph_end(line))
            return call_outline_finish(&outline);
        if (!text_is_filler(line))
            TRY(import_at_line(import, read_row(&reader, line)));
    }
    import_mark_cut(import, "it ends inside the call graph, at line %" PRIu64, input_line_number(import->input));
    return call_outline_finish(&outline);
}

enum match macos_sample_detect(struct slice start)
{
    for (struct slice line; line_take(&start, &line);)
        if (is_graph_start(line) || slice_starts_with(line, "Analysis of sampling "))
            return MATCH_CERTAIN;
    return MATCH_NONE;
}
