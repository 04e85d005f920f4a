#include "record/engines/perf/sample_feed.h"

#include "record/engines/perf/task_feed.h"

enum {
    WORD = sizeof(uint64_t),
    LARGEST_CHAIN_SIZE = PERF_MAX_STACK_DEPTH * WORD, /* by which one sample can be larger than another */
};

/* Where the stack's requested size stands. It is followed by that many bytes, and then by how many of them are real. */
static size_t find_stack(const struct ring_record *record, const struct perf_layout *layout)
{
    size_t offset = sizeof(struct sample_prefix);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        offset += WORD + WORD * (uint16_t)ring_record_word(record, offset);
    bool has_registers = ring_record_word(record, offset) != PERF_SAMPLE_REGS_ABI_NONE;
    return offset + WORD + (has_registers ? WORD * (size_t)__builtin_popcountll(layout->user_register_mask) : 0);
}

static bool queue_sample(struct sample_feed *samples, struct collector *collector, const struct ring_record *record)
{
    size_t size_offset = find_stack(record, &samples->layouts[0]), stack_offset = size_offset + WORD;
    uint64_t requested = ring_record_word(record, size_offset);
    if (requested > record->header.size || stack_offset + requested > record->header.size)
        return false;
    uint64_t used = ring_record_word(record, stack_offset + requested);
    used = MIN(used, requested) / WORD * WORD;

    int64_t time_ns = (int64_t)ring_record_word(record, offsetof(struct sample_prefix, time_ns));
    char *copy = collector_reserve(collector, &samples->feed, time_ns, stack_offset + used + WORD);
    if (!copy)
        return false;
    ring_record_copy(record, copy, stack_offset + used);
    memcpy(copy + size_offset, &used, WORD);
    memcpy(copy + stack_offset + used, &used, WORD);
    return true;
}

static bool is_outside_target(const struct sample_feed *samples, struct collector *collector,
                              const struct ring_record *record)
{
    if (!samples->tasks->filter)
        return false;
    uint64_t ids = ring_record_word(record, offsetof(struct sample_prefix, pid));
    int64_t time_ns = (int64_t)ring_record_word(record, offsetof(struct sample_prefix, time_ns));
    return !task_feed_accepts(samples->tasks, collector,
                              (struct task_moment){(uint32_t)ids, (uint32_t)(ids >> 32), time_ns});
}

static void take_record(void *context, struct collector *collector, const struct ring_record *record)
{
    struct sample_feed *samples = context;
    if (record->room_after <= (size_t)record->header.size + LARGEST_CHAIN_SIZE)
        __atomic_store_n(&samples->ring_was_full, true, __ATOMIC_RELAXED);
    uint32_t type = record->header.type;
    if (type == PERF_RECORD_SAMPLE) {
        if (!is_outside_target(samples, collector, record) && !queue_sample(samples, collector, record))
            __atomic_fetch_add(&samples->dropped, 1, __ATOMIC_RELAXED);
        return;
    }
    queue_whole_record(collector, &samples->feed, &samples->layouts[0], record);
    if (samples->attachment->layout.joins_mappings)
        task_feed_queue(samples->tasks, collector, record);
}

static void drain(void *context, struct collector *collector)
{
    struct sample_feed *samples = context;
    int64_t start_ns = samples->tasks->drained_ns;
    perf_rings_drain(samples->rings, collector, take_record, samples);
    if (samples->tasks->filter)
        thread_filter_sweep(samples->tasks->filter, start_ns);
}

static void handle(void *context, struct slice bytes, UNUSED int64_t time_ns)
{
    struct sample_feed *samples = context;
    const struct opened_event *event =
        attachment_find(samples->attachment, perf_record_id(&samples->layouts[0], bytes));
    struct perf_record record;
    if (!event || !perf_record_parse(&samples->layouts[event->plan], bytes, &record))
        return;

    if (record.type == PERF_RECORD_SAMPLE) {
        struct sample_origin origin = {record.at, record.sample.period, record.id, record.sample.stream_id};
        perf_sampler_add(samples->sampler, &origin, &record.sample.sample);
    } else if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_LOST_SAMPLES) {
        samples->lost += record.lost;
    } else if (record.type == PERF_RECORD_THROTTLE) {
        samples->throttled++;
    }
}

void sample_feed_start(struct sample_feed *samples, struct collector *collector)
{
    samples->feed = (struct feed){drain, handle, samples};
    collector_add_feed(collector, &samples->feed);
    perf_rings_watch(samples->rings, collector);
}
