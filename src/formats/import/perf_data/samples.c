#include "formats/import/perf_data/samples.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "binary/elf/elf_headers.h"
#include "formats/import/perf_events.h"
#include "process/files/file_search.h"

/* So that naming runs beside the reading. */
enum { SAMPLES_PER_NAMING_BATCH = 64 };

enum { MAX_NOTES_BYTES = 1 << 20 };

#define PERF_KERNEL_PATH "[kernel.kallsyms]"

void perf_data_samples_deinit(struct perf_data_samples *samples)
{
    tracker_destroy(samples->tracker);
    u64_map_deinit(&samples->counter_values);
}

static struct error *add_row(struct perf_data_samples *samples, struct perf_data_event *event, struct row row,
                             uint64_t value)
{
    struct profile *profile = samples->header->profile;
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
static struct error *add_counter_rows(struct perf_data_samples *samples, const struct perf_layout *layout,
                                      const struct perf_record *record, struct row row, bool inherited)
{
    struct perf_counter counter;
    for (size_t i = 0; perf_counter_at(layout, record->sample.counters, i, &counter); i++) {
        uint64_t key = inherited ? hash_combine(counter.id, record->at.tid) : counter.id;
        struct u64_entry *last = u64_map_insert(&samples->counter_values, key);
        uint64_t growth = counter.value - MIN(last->value, counter.value);
        last->value = counter.value;
        row.samples = i == 0;
        if (growth || row.samples)
            TRY(add_row(samples, perf_data_header_event(samples->header, counter.id), row, growth));
    }
    return NULL;
}

static struct error *add_sample(struct perf_data_samples *samples, struct perf_data_event *event,
                                const struct perf_record *record)
{
    struct tracked_stack stack = tracker_sample(samples->tracker, record->at, &record->sample.sample);
    samples->header->profile->quality.kernel_stacks |= record->sample.sample.kernel_chain.count > 0;
    if (++samples->count % SAMPLES_PER_NAMING_BATCH == 0)
        tracker_collect_names(samples->tracker);

    struct row row = {record->at.time_ns, stack.thread, stack.stack, .samples = 1};
    if (record->sample.counters.size && (event->layout.read_format & PERF_FORMAT_ID))
        return add_counter_rows(samples, &event->layout, record, row, event->inherited);
    return add_row(samples, event, row, record->sample.period);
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

static void add_mapping(struct perf_data_samples *samples, struct perf_record *record)
{
    struct map_event *map = &record->map;
    bool is_kernel = record->at.pid == KERNEL_PID && slice_starts_with(map->path, PERF_KERNEL_PATH);
    if (!map->build_id.size)
        map->build_id = perf_data_header_build_id(samples->header, is_kernel ? SLICE(PERF_KERNEL_PATH) : map->path);
    if (is_kernel && !samples->count)
        find_kernel_symbols(samples->tracker, samples->header->profile, map);
    perf_record_track(record, samples->tracker);
}

struct error *perf_data_samples_add(struct perf_data_samples *samples, struct slice bytes)
{
    if (!samples->tracker) {
        samples->cpu = perf_data_header_cpu(samples->header);
        samples->tracker = tracker_create(
            samples->header->profile, &(struct tracker_options){.debug_search = &samples->search, .cpu = samples->cpu});
    }
    struct perf_data_event *event = perf_data_header_event_of(samples->header, bytes);
    struct perf_record record;
    event->layout.cpu = samples->cpu;
    if (!perf_record_parse(&event->layout, bytes, &record))
        return error_create(ERROR_BAD_INPUT, "a record of type %u is too short for its fields", record.type);
    if (record.at.time_ns < 0 || record.at.time_ns > PROFILE_MAX_TIME_NS)
        return error_create(ERROR_BAD_INPUT, "a record's time is out of range");

    switch (record.type) {
    case PERF_RECORD_SAMPLE:
        return add_sample(samples, event, &record);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        add_mapping(samples, &record);
        break;
    case PERF_RECORD_LOST:
        samples->lost_records += MIN(record.lost, UINT32_MAX);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        samples->lost_samples += MIN(record.lost, UINT32_MAX);
        break;
    case PERF_RECORD_THROTTLE:
        samples->header->profile->quality.throttled++;
        break;
    default:
        perf_record_track(&record, samples->tracker);
    }
    return NULL;
}

void perf_data_samples_finish(struct perf_data_samples *samples)
{
    if (samples->tracker)
        tracker_finish_names(samples->tracker);
    struct profile *profile = samples->header->profile;
    /* Newer versions of perf report the same losses in both ways. */
    profile->quality.lost = MAX(samples->lost_records, samples->lost_samples);
    vector_for_each (event, &samples->header->events) {
        if (event->metric) {
            event->metric->flags |= METRIC_DEFAULT;
            profile->quality.event = event->metric->name;
            break;
        }
    }
}
