/* What `perf record` writes: a file with a table of contents, or with `-o -` a plain stream of records.
 *
 * The records are unpacked and put in order of time. perf empties each CPU's ring in turn, and marks the end of a
 * round: no later record is older than the newest of the round before. */
#include <inttypes.h>
#include <sys/utsname.h>
#include <zstd.h>

#include "base/file.h"
#include "base/progress.h"
#include "formats/import/importer.h"
#include "formats/import/perf_data/header.h"
#include "formats/import/perf_events.h"
#include "process/files/file_search.h"
#include "process/time_queue.h"

enum { STREAM_HEADER_BYTES = 16, SECTION_BYTES = 16, FEATURE_WORDS = 4, FEATURE_DIRECTORY = 24 };
enum { MAX_QUEUED_BYTES = 512 << 20, INFLATE_STEP_BYTES = 128 << 10, HEADER_BYTES = sizeof(struct perf_event_header) };

/* So that naming runs beside the reading. */
enum { SAMPLES_PER_NAMING_BATCH = 64 };

enum { MAX_NOTES_BYTES = 1 << 20 };

#define PERF_KERNEL_PATH "[kernel.kallsyms]"

struct perf_data {
    struct import *import;
    struct perf_data_header header; /* gets perf's own records, at once */

    struct tracker *tracker; /* made at the first record, by when a stream has named its CPU */
    const struct unwind_cpu *cpu;
    struct u64_map counter_values; /* the last of each counter that samples read */
    uint64_t sample_count, lost_records, lost_samples;

    struct time_queue waiting;
    size_t queued_bytes;
    int64_t latest_ns, round_end_ns;

    ZSTD_DCtx *decompressor;
    struct buffer inflated; /* the start of a record, between calls */
    uint64_t inflated_bytes;
};

struct waiting_record {
    struct slice bytes;
    uint64_t offset;
    size_t cost;
    char copy[];
};

static void perf_data_deinit(struct perf_data *data)
{
    vector_for_each (queued, &data->waiting.heap)
        memory_free(queued->item);
    time_queue_deinit(&data->waiting);
    ZSTD_freeDCtx(data->decompressor);
    buffer_deinit(&data->inflated);
    tracker_destroy(data->tracker);
    u64_map_deinit(&data->counter_values);
    perf_data_header_deinit(&data->header);
}

static struct error *add_row(struct perf_data *data, struct perf_data_event *event, struct row row, uint64_t value)
{
    struct profile *profile = data->import->profile;
    if (value > INT64_MAX)
        return error_create(ERROR_BAD_INPUT, "a sample's period is too large");
    if (!event->metric)
        event->metric = perf_event_metric(profile, profile_slice(profile, event->name), true,
                                          event->layout.sample_type & PERF_SAMPLE_TIME ? METRIC_TIMED : 0);
    row.value = (int64_t)value;
    return import_add_row(event->metric, row);
}

/* With `-e '{a,b}:S'` only the leader samples, and reads the totals of its whole group. The sample counts
 * once, for the leader. */
static struct error *add_counter_rows(struct perf_data *data, const struct perf_layout *layout,
                                      const struct perf_record *record, struct row row, bool inherited)
{
    struct perf_counter counter;
    for (size_t i = 0; perf_counter_at(layout, record->sample.counters, i, &counter); i++) {
        uint64_t key = inherited ? hash_combine(counter.id, record->at.tid) : counter.id;
        struct u64_entry *last = u64_map_insert(&data->counter_values, key);
        uint64_t growth = counter.value - MIN(last->value, counter.value);
        last->value = counter.value;
        row.samples = i == 0;
        if (growth || row.samples)
            TRY(add_row(data, perf_data_header_event(&data->header, counter.id), row, growth));
    }
    return NULL;
}

static struct error *add_sample(struct perf_data *data, struct perf_data_event *event, const struct perf_record *record)
{
    struct tracked_stack stack = tracker_sample(data->tracker, record->at, &record->sample.sample);
    data->import->profile->quality.kernel_stacks |= record->sample.sample.kernel_chain.count > 0;
    if (++data->sample_count % SAMPLES_PER_NAMING_BATCH == 0)
        tracker_collect_names(data->tracker);

    struct row row = {record->at.time_ns, stack.thread, stack.stack, .samples = 1};
    if (record->sample.counters.size && (event->layout.read_format & PERF_FORMAT_ID))
        return add_counter_rows(data, &event->layout, record, row, event->inherited);
    return add_row(data, event, row, record->sample.period);
}

static bool running_kernel_has_build_id(struct slice build_id)
{
    CLEANUP(buffer_deinit) struct buffer notes = {0};
    error_destroy(file_read("/sys/kernel/notes", MAX_NOTES_BYTES, &notes));
    struct slice running;
    return elf_notes_find_build_id(buffer_slice(&notes), &running) && slice_equals(running, build_id);
}

/* Streams and compressed files list no build IDs. */
static bool was_recorded_here(const struct profile *profile)
{
    struct utsname system;
    return uname(&system) == 0 && slice_is(profile_slice(profile, profile->run.host), system.nodename) &&
           slice_is(profile_slice(profile, profile->run.kernel_release), system.release);
}

/* The path ends with the name of a symbol, and the offset is its address, which differs on each boot. */
static bool use_list(struct tracker *tracker, const char *path, const struct map_event *kernel)
{
    uint64_t address = kernel_symbols_find_early(path, slice_skip(kernel->path, strlen(PERF_KERNEL_PATH)));
    if (address)
        tracker_use_kernel_symbols(tracker, path, (int64_t)(address - kernel->file_offset));
    return address;
}

/* Only those of the very kernel that recorded. Another's would give wrong names. */
static void find_kernel_symbols(struct tracker *tracker, const struct profile *profile, const struct map_event *kernel)
{
    if (!kernel->file_offset)
        return;
    bool same = kernel->build_id.size ? running_kernel_has_build_id(kernel->build_id) : was_recorded_here(profile);
    if (same && use_list(tracker, "/proc/kallsyms", kernel))
        return;
    CLEANUP(buffer_deinit) struct buffer build_id = {0};
    buffer_append_hex(&build_id, kernel->build_id.data, kernel->build_id.size);
    AUTO_FREE char *cached = perf_cache_path(buffer_string(&build_id), "kallsyms");
    if (cached)
        use_list(tracker, cached, kernel);
}

static void add_mapping(struct perf_data *data, struct perf_record *record)
{
    struct map_event *map = &record->map;
    bool is_kernel = record->at.pid == KERNEL_PID && slice_starts_with(map->path, PERF_KERNEL_PATH);
    if (!map->build_id.size)
        map->build_id = perf_data_header_build_id(&data->header, is_kernel ? SLICE(PERF_KERNEL_PATH) : map->path);
    if (is_kernel && !data->sample_count)
        find_kernel_symbols(data->tracker, data->import->profile, map);
    perf_record_track(record, data->tracker);
}

/* Takes one of the kernel's records, in order of time, through the tracker that a recording uses too. */
static struct error *apply_record(struct perf_data *data, struct slice bytes)
{
    if (!data->tracker) {
        data->cpu = perf_data_header_cpu(&data->header);
        data->tracker = tracker_create(
            data->import->profile, &(struct tracker_options){.debug_search = &data->import->search, .cpu = data->cpu});
    }
    struct perf_data_event *event = perf_data_header_event_of(&data->header, bytes);
    struct perf_record record;
    event->layout.cpu = data->cpu;
    if (!perf_record_parse(&event->layout, bytes, &record))
        return error_create(ERROR_BAD_INPUT, "a record of type %u is too short for its fields", record.type);
    if (record.at.time_ns < 0 || record.at.time_ns > PROFILE_MAX_TIME_NS)
        return error_create(ERROR_BAD_INPUT, "a record's time is out of range");

    switch (record.type) {
    case PERF_RECORD_SAMPLE:
        return add_sample(data, event, &record);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        add_mapping(data, &record);
        break;
    case PERF_RECORD_LOST:
        data->lost_records += MIN(record.lost, UINT32_MAX);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        data->lost_samples += MIN(record.lost, UINT32_MAX);
        break;
    case PERF_RECORD_THROTTLE:
        data->import->profile->quality.throttled++;
        break;
    default:
        perf_record_track(&record, data->tracker);
    }
    return NULL;
}

/* Waits for the names, and completes the profile's quality. */
static void finish(struct perf_data *data)
{
    if (data->tracker)
        tracker_finish_names(data->tracker);
    struct profile *profile = data->import->profile;
    /* Newer versions of perf report the same losses in both ways. */
    profile->quality.lost = MAX(data->lost_records, data->lost_samples);
    vector_for_each (event, &data->header.events) {
        if (event->metric) {
            event->metric->flags |= METRIC_DEFAULT;
            profile->quality.event = event->metric->name;
            break;
        }
    }
}

static struct error *at_offset(struct error *error, uint64_t offset)
{
    return error_wrap(error, "offset %" PRIu64, offset);
}

#define damage_at(offset, ...) at_offset(error_create(ERROR_BAD_INPUT, __VA_ARGS__), offset)

/* Up to a time, and beyond it while the queue is too large, as it gets in files without rounds. */
static struct error *apply_until(struct perf_data *data, int64_t limit_ns)
{
    for (;;) {
        AUTO_FREE struct waiting_record *record =
            time_queue_pop(&data->waiting, data->queued_bytes > MAX_QUEUED_BYTES ? INT64_MAX : limit_ns);
        if (!record)
            return NULL;
        data->queued_bytes -= record->cost;
        TRY(at_offset(apply_record(data, record->bytes), record->offset));
    }
}

static struct error *enqueue(struct perf_data *data, struct slice bytes, uint64_t offset, bool lasting)
{
    const struct perf_data_event *event = perf_data_header_event_of(&data->header, bytes);
    if (!event)
        return damage_at(offset, "a record comes before any event is described");
    const struct perf_layout *layout = &event->layout;
    int64_t time_ns = layout->sample_id_all ? perf_record_time(layout, bytes) : 0;
    if (time_ns <= 0)
        return at_offset(apply_record(data, bytes), offset);

    size_t cost = sizeof(struct waiting_record) + (lasting ? 0 : bytes.size);
    struct waiting_record *record = memory_alloc(cost);
    *record = (struct waiting_record){bytes, offset, cost};
    if (!lasting)
        record->bytes.data = memcpy(record->copy, bytes.data, bytes.size);
    time_queue_push(&data->waiting, time_ns, record);
    data->queued_bytes += cost;
    data->latest_ns = MAX(data->latest_ns, time_ns);
    return apply_until(data, 0);
}

static struct error *accept_plain(struct perf_data *data, struct slice record, uint64_t offset, bool lasting)
{
    struct cursor body = cursor_over(record.data, record.size);
    uint32_t type = (uint32_t)cursor_u64(&body);
    if (type < PERF_DATA_ATTRIBUTES)
        return enqueue(data, record, offset, lasting);

    if (type == PERF_DATA_FINISHED_ROUND) {
        TRY(apply_until(data, data->round_end_ns));
        data->round_end_ns = data->latest_ns;
    } else if (!perf_data_header_read_record(&data->header, record)) {
        return damage_at(offset, "a record of type %u is damaged", type);
    }
    return NULL;
}

/* A record may be split between two compressed ones, so the last few bytes can stay behind. */
static struct error *accept_inflated(struct perf_data *data, uint64_t offset)
{
    struct slice rest = buffer_slice(&data->inflated);
    while (rest.size >= HEADER_BYTES) {
        struct perf_event_header header;
        memcpy(&header, rest.data, sizeof header);
        if (header.size < HEADER_BYTES)
            return damage_at(offset, "a compressed record is too short");
        if (header.size > rest.size)
            break;
        TRY(accept_plain(data, slice_take(rest, header.size), offset, false));
        rest = slice_skip(rest, header.size);
    }
    buffer_consume(&data->inflated, data->inflated.size - rest.size);
    return NULL;
}

/* All the compressed records of a file are one zstd stream. */
static struct error *inflate(struct perf_data *data, struct slice compressed, uint64_t offset)
{
    if (!data->decompressor && !(data->decompressor = ZSTD_createDCtx()))
        return error_create(ERROR_FAILED, "cannot start zstd");
    ZSTD_inBuffer in = {compressed.data, compressed.size};
    for (bool full = true; full || in.pos < in.size;) {
        ZSTD_outBuffer out = {buffer_reserve(&data->inflated, INFLATE_STEP_BYTES), INFLATE_STEP_BYTES};
        size_t result = ZSTD_decompressStream(data->decompressor, &out, &in);
        if (ZSTD_isError(result))
            return damage_at(offset, "damaged zstd data: %s", ZSTD_getErrorName(result));
        data->inflated.size += out.pos;
        data->inflated_bytes += out.pos;
        full = out.pos == out.size;

        /* Copies of a stack are alike and mostly empty, so they shrink far more than text does. */
        if (data->inflated_bytes > LIMIT_EXPANSION_FLOOR && data->inflated_bytes / (10 * LIMIT_EXPANSION) > offset)
            return damage_at(offset, "compressed records grow more than %d times", 10 * LIMIT_EXPANSION);
        TRY(accept_inflated(data, offset));
    }
    return NULL;
}

/* Takes the record that `start` begins with. `lasting` says that its bytes last until the end. `*span` is how far it is
 * to the next: past the data that follows some types, or past the input's end after a cut. */
static struct error *accept_record(struct perf_data *data, struct slice start, uint64_t offset, bool lasting,
                                   uint64_t *span)
{
    struct cursor cursor = cursor_over(start.data, start.size);
    uint32_t type = cursor_u32(&cursor);
    cursor_u16(&cursor);
    uint16_t size = cursor_u16(&cursor);
    if (cursor.failed || size > start.size) {
        import_mark_cut(data->import, "ends inside a record, at offset %" PRIu64, offset);
        *span = UINT64_MAX;
        return NULL;
    }
    uint64_t attached = type == PERF_DATA_TRACING_DATA      ? cursor_u32(&cursor)
                        : type == PERF_DATA_AUXILIARY_TRACE ? cursor_u64(&cursor)
                                                            : 0;
    *span = size + MIN(attached, (uint64_t)INT64_MAX);
    if (size < HEADER_BYTES)
        return damage_at(offset, "a record of %u bytes is too short", size);
    if (type != PERF_DATA_COMPRESSED && type != PERF_DATA_COMPRESSED_2)
        return accept_plain(data, slice_take(start, size), offset, lasting);

    struct cursor body = cursor_sub(&cursor, size - HEADER_BYTES);
    struct slice compressed =
        cursor_slice(&body, type == PERF_DATA_COMPRESSED ? cursor_remaining(&body) : cursor_u64(&body));
    return body.failed ? damage_at(offset, "a compressed record is too short") : inflate(data, compressed, offset);
}

struct perf_data_section {
    uint64_t offset, size;
};

enum match perf_data_detect(struct slice start)
{
    bool known = slice_starts_with(start, "PERFILE2") || slice_starts_with(start, "2ELIFREP") ||
                 slice_starts_with(start, "PERFFILE");
    return known ? MATCH_CERTAIN : MATCH_NONE;
}

static struct perf_data_section read_section(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    return (struct perf_data_section){offset, cursor_u64(cursor)};
}

static struct cursor section_cursor(struct slice file, struct perf_data_section section)
{
    struct cursor cursor = cursor_over(file.data, file.size);
    cursor_seek(&cursor, section.offset);
    return cursor_sub(&cursor, section.size);
}

static struct error *read_stream(struct perf_data *data)
{
    struct input *input = data->import->input;
    input_consume(input, STREAM_HEADER_BYTES);
    for (struct slice start; (start = input_peek(input, UINT16_MAX)).size;) {
        uint64_t span;
        TRY(accept_record(data, start, input_offset(input), false, &span));
        for (; span > start.size && start.size; start = input_peek(input, 1)) {
            input_consume(input, start.size);
            span -= start.size;
        }
        input_consume(input, span);
    }
    return NULL;
}

static struct error *read_records(struct perf_data *data, struct slice file, struct perf_data_section section)
{
    struct slice rest = slice_take(slice_skip(file, section.offset), section.size ?: SIZE_MAX);
    bool whole = section.size && rest.size == section.size;
    for (uint64_t span; rest.size; rest = slice_skip(rest, span)) {
        uint64_t offset = (uint64_t)(rest.data - file.data);
        progress_count(offset, file.size);
        TRY(accept_record(data, rest, offset, true, &span));
    }
    if (!whole)
        import_mark_cut(data->import, "ends at offset %zu, before perf had finished it", file.size);
    return NULL;
}

static struct error *read_events(struct perf_data *data, struct slice file, struct perf_data_section section,
                                 uint64_t entry_size)
{
    struct cursor table = section_cursor(file, section);
    uint64_t id_bytes = 0;
    while (entry_size > SECTION_BYTES && cursor_remaining(&table)) {
        struct slice attributes = cursor_slice(&table, entry_size - SECTION_BYTES);
        struct cursor ids = section_cursor(file, read_section(&table));
        if (ids.failed || (id_bytes += cursor_remaining(&ids)) > file.size)
            cursor_fail(&table);
        perf_data_header_add_event(&data->header, attributes, ids);
    }
    if (table.failed || !data->header.events.count)
        return damage_at(section.offset, "the table of events is damaged");
    return NULL;
}

/* They follow the records, so a file that was cut short has none. */
static void read_features(struct perf_data *data, struct slice file, struct perf_data_section records,
                          const uint64_t *present)
{
    struct cursor table = cursor_over(file.data, file.size);
    cursor_seek(&table, records.offset);
    cursor_skip(&table, records.size);
    if (table.failed || !records.size)
        return;
    for (unsigned feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
        if (!(present[feature / 64] >> (feature % 64) & 1))
            continue;
        struct perf_data_section section = read_section(&table);
        struct cursor cursor = section_cursor(file, section);
        if (table.failed || cursor.failed) {
            import_mark_cut(data->import, "ends at offset %zu, inside the description of the run", file.size);
            return;
        }
        perf_data_header_read_feature(&data->header, feature, &cursor);
        if (cursor.failed && section.size)
            import_warn(data->import, "offset %zu: the description of the run is damaged", cursor_offset(&cursor));
    }
}

static struct error *read_file(struct perf_data *data)
{
    struct slice file;
    TRY(input_read_all(data->import->input, &file));
    struct cursor header = cursor_over(file.data, file.size);
    cursor_skip(&header, STREAM_HEADER_BYTES);
    uint64_t event_size = cursor_u64(&header), features[FEATURE_WORDS];
    struct perf_data_section events = read_section(&header);
    struct perf_data_section records = read_section(&header);
    read_section(&header);
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        features[i] = cursor_u64(&header);
    if (header.failed)
        return damage_at(file.size, "the file ends inside its header");
    if (features[0] >> FEATURE_DIRECTORY & 1)
        return error_advise(error_create(ERROR_UNSUPPORTED, "this is one part of a recording made with --threads"),
                            "Read it through perf: perf script -i FOLDER | sear report -");

    TRY(read_events(data, file, events, event_size));
    read_features(data, file, records, features);
    return read_records(data, file, records);
}

struct error *perf_data_read(struct import *import)
{
    struct slice start = input_peek(import->input, STREAM_HEADER_BYTES);
    if (slice_starts_with(start, "PERFFILE"))
        return error_create(ERROR_UNSUPPORTED, "offset 0: this is version 1 of perf.data, which sear does not read");
    if (slice_starts_with(start, "2ELIFREP"))
        return error_advise(error_create(ERROR_UNSUPPORTED, "offset 0: this perf.data is from a big-endian machine"),
                            "Read it through perf: perf script -i FILE | sear report -");
    if (!slice_starts_with(start, "PERFILE2"))
        return damage_at(0, "this is not a perf.data file");
    struct cursor header = cursor_over(start.data, start.size);
    cursor_u64(&header);

    CLEANUP(perf_data_deinit) struct perf_data data = {import, {import->profile}};
    TRY(cursor_u64(&header) == STREAM_HEADER_BYTES ? read_stream(&data) : read_file(&data));
    if (data.inflated.size)
        import_mark_cut(import, "ends inside a compressed record, at offset %" PRIu64, input_offset(import->input));
    TRY(apply_until(&data, INT64_MAX));
    finish(&data);
    return NULL;
}
