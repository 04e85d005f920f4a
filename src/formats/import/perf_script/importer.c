/* The text of `perf script`, and of Android's simpleperf, which imitates it. */
#include "formats/import/frames.h"
#include "formats/import/perf_events.h"
#include "formats/import/perf_script/scanner.h"
#include "formats/text/scan.h"

/* A distinct frame line. An inlined one has no module of its own, so what it becomes depends on the line below. */
struct script_frame {
    uint64_t address;
    module_id module;
    bool is_inlined;

    /* The location that it made last, as a call inlined into `inlined_into`, which is 0 for an outermost frame. */
    symbol_id inlined_into;
    location_id location;
};

struct script_reader {
    struct import *import;
    VECTOR(struct script_frame) frames; /* by a line's memo, less 1 */
    struct string_table events;
    VECTOR(struct metric *) metrics; /* two for each event: without periods, and with */
};

static struct perf_source source_of(const struct perf_line *line)
{
    struct perf_source source = {0};
    if (line->source)
        perf_source_parse(perf_line_text(line->source), &source);
    return source;
}

static struct script_frame *frame_of(struct script_reader *reader, struct perf_line *line)
{
    if (!line->memo) {
        struct perf_frame frame;
        perf_frame_parse(perf_line_text(line), &frame);
        vector_push(&reader->frames, {frame.address, import_module(reader->import, frame.module),
                                      frame.is_inlined || source_of(line).is_inlined});
        line->memo = (uint32_t)reader->frames.count;
    }
    return &reader->frames.items[line->memo - 1];
}

static location_id locate(struct import *import, const struct perf_line *line, module_id module, symbol_id outer)
{
    struct perf_frame parsed;
    perf_frame_parse(perf_line_text(line), &parsed);
    struct perf_source source = source_of(line);
    struct foreign_frame frame = {parsed.symbol, NAME_NATIVE, module, parsed.address, source.file, source.line};
    if (!frame.name.size && !outer && !source.line)
        return import_frame(import, frame);
    return profile_intern_location(import->profile, module, frame.address, import_arrow_chain(import, frame, outer));
}

static stack_id build_stack(struct script_reader *reader, const struct perf_script_sample *sample)
{
    struct profile *profile = reader->import->profile;
    stack_id stack = 0;
    location_id pending = sample->is_cut ? profile_intern_synthetic_frame(profile, FRAME_TRUNCATED) : 0;
    for (size_t i = sample->frames.count; i--;) {
        struct script_frame *frame = frame_of(reader, sample->frames.items[i]);
        struct location outer = profile->locations.items[pending];
        bool continues = frame->is_inlined && outer.symbol && outer.address == frame->address;
        if (pending && !continues)
            stack = profile_intern_stack(profile, stack, pending);
        symbol_id inlined_into = continues ? outer.symbol : 0;
        if (!frame->location || frame->inlined_into != inlined_into) {
            frame->inlined_into = inlined_into;
            frame->location =
                locate(reader->import, sample->frames.items[i], continues ? outer.module : frame->module, inlined_into);
        }
        pending = frame->location;
    }
    return pending ? profile_intern_stack(profile, stack, pending) : 0;
}

static struct metric *metric_of(struct script_reader *reader, const struct perf_header *header)
{
    bool has_period = header->fields & PERF_FIELD_PERIOD, has_time = header->fields & PERF_FIELD_TIME;
    size_t slot = 2 * (size_t)string_table_intern(&reader->events, header->event) + has_period;
    if (slot >= reader->metrics.count)
        vector_resize(&reader->metrics, slot + 1);
    struct metric **metric = &reader->metrics.items[slot];
    if (!*metric)
        *metric = perf_event_metric(reader->import->profile, header->event, has_period, has_time ? METRIC_TIMED : 0);
    if (!has_time && ((*metric)->flags & METRIC_TIMED))
        metric_drop_times(*metric);
    return *metric;
}

static struct error *add_sample(void *context, const struct perf_script_sample *sample)
{
    struct script_reader *reader = context;
    struct profile *profile = reader->import->profile;
    const struct perf_header *header = &sample->header;
    struct row row = {header->time_ns, .stack = build_stack(reader, sample), .value = header->period, .samples = 1};
    row.thread = import_thread(reader->import, header->command, header->pid, header->tid);
    if (header->fields & PERF_FIELD_CPU)
        row.labels = profile_intern_label(
            profile, (struct label){0, profile_intern(profile, SLICE("cpu")), LABEL_NUMBER, header->cpu});
    profile->quality.truncated[TRUNCATION_OTHER] += sample->is_cut;
    return import_add_row(metric_of(reader, header), row);
}

/* The comments of --header, and the records of --show-lost-events. */
static void read_other(void *context, struct slice text)
{
    struct profile *profile = ((struct script_reader *)context)->import->profile;
    struct run *run = &profile->run;
    uint32_t count;
    text = slice_trim(text);
    if (text_take_prefix(&text, "# hostname : "))
        run->host = profile_intern(profile, text);
    else if (text_take_prefix(&text, "# os release : "))
        run->kernel_release = profile_intern(profile, text);
    else if (text_take_prefix(&text, "# arch : "))
        run->architecture = profile_intern(profile, text);
    else if (text_take_prefix(&text, "# cmdline : "))
        run->command = profile_intern(profile, text);
    else if (text_take_prefix(&text, "# nrcpus online : ") && text_to_u32(text, &count))
        run->cpu_count = count;
    else if (text_take_prefix(&text, "PERF_RECORD_LOST lost ") && text_to_u32(text, &count))
        profile->quality.lost += count;
}

static void forget_frames(void *context)
{
    ((struct script_reader *)context)->frames.count = 0;
}

/* A process is called as its main thread last was. */
static void name_processes(struct profile *profile)
{
    CLEANUP(u64_map_deinit) struct u64_map names = {0};
    vector_for_each (thread, &profile->threads)
        if (thread->pid && thread->pid == thread->tid)
            u64_map_insert(&names, thread->pid)->value = thread->name;
    for (thread_id id = 1; id < profile->threads.count; id++) {
        struct thread thread = profile->threads.items[id];
        const struct u64_entry *name = u64_map_find(&names, thread.pid);
        if (name && thread.pid != thread.tid) {
            thread.process_name = (string_id)name->value;
            profile_update_thread(profile, id, thread);
        }
    }
}

struct error *perf_script_read(struct import *import)
{
    struct script_reader reader = {.import = import};
    string_table_init(&reader.events);
    struct perf_blocks blocks;
    perf_blocks_init(&blocks, import);
    perf_scanner_run(&(struct perf_scanner){add_sample, read_other, forget_frames, &reader}, &blocks);
    name_processes(import->profile);
    string_table_deinit(&reader.events);
    vector_deinit(&reader.frames);
    vector_deinit(&reader.metrics);
    return perf_blocks_finish(&blocks);
}

enum match perf_script_detect(struct slice start)
{
    struct perf_script_layout layout;
    if (!perf_layout_detect(start, &layout))
        return slice_starts_with(start, "# ========") && slice_find(start, "# perf version") ? MATCH_WEAK : MATCH_NONE;
    bool has_frames = layout.has_chains || layout.has_modules;
    return has_frames || (layout.is_certain && (layout.fields & PERF_FIELD_TIME)) ? MATCH_LIKELY : MATCH_WEAK;
}
