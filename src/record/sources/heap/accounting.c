#include "record/sources/heap/accounting.h"

#include <math.h>

#include "profile/builder.h"
#include "profile/heap.h"
#include "runtime/heap/layout.h"

enum {
    ONE_BLOCK = 1 << 10, /* counts are kept in fractions, since a sample stands for no whole number of blocks */
    SITE_LIMIT = 1 << HEAP_STACK_BITS,
};

/* Rows and the counter's values come more slowly as a recording grows. */
enum { ROW_BATCHES_PER_RUN = 20, VALUES_PER_RUN = 500 };
#define MIN_ROW_INTERVAL_NS (20 * NS_PER_MS)
#define MAX_ROW_INTERVAL_NS (500 * NS_PER_MS)
#define MIN_VALUE_INTERVAL_NS (NS_PER_MS / 4)
#define MAX_VALUE_INTERVAL_NS (100 * NS_PER_MS)

struct heap_site {
    /* No peak need visit every site: one that changes first notes what it held, if there has been a peak since. */
    int64_t held, held_at_peak;
    uint64_t peak_number;

    /* Not yet written. */
    int64_t bytes, count, temporaries, live, time_ns;
    uint32_t samples, temporary_samples;
    bool has_changed, awaits_peak;

    int64_t written_peak;
    thread_id thread;
    stack_id stack;
};

struct heap_level {
    int64_t time_ns, held;
};

struct heap_accounting {
    struct profile *profile;
    double bytes_per_sample;
    struct metric *bytes, *count, *temporaries, *peak, *live;
    string_id counter;

    VECTOR(struct heap_site) sites;
    struct u64_map site_ids;
    u32_vector changed, awaiting_peak;

    struct heap_level now, highest; /* since the counter's last value */
    int64_t peak_bytes, written_held;
    uint64_t peak_number, written_peak_number;
    int64_t start_ns, next_value_ns, next_rows_ns;
};

static struct metric *add_metric(struct heap_accounting *heap, const char *name, const char *unit, uint32_t flags)
{
    return profile_intern_metric(heap->profile, slice_from_string(name), slice_from_string(unit),
                                 flags | (heap->bytes_per_sample > 0 ? METRIC_ESTIMATED : 0));
}

struct heap_accounting *heap_accounting_create(struct profile *profile, uint64_t bytes_per_sample)
{
    struct heap_accounting *heap = memory_new(struct heap_accounting);
    *heap = (struct heap_accounting){profile, (double)bytes_per_sample};
    heap->bytes = add_metric(heap, METRIC_ALLOC_BYTES, UNIT_BYTES, METRIC_TIMED);
    heap->peak = add_metric(heap, METRIC_PEAK_BYTES, UNIT_BYTES, 0);
    heap->live = add_metric(heap, METRIC_LIVE_BYTES, UNIT_BYTES, 0);
    heap->count = add_metric(heap, METRIC_ALLOC_COUNT, UNIT_COUNT, METRIC_TIMED);
    heap->temporaries = add_metric(heap, METRIC_TEMPORARY_COUNT, UNIT_COUNT, METRIC_TIMED);
    heap->counter = profile_intern_string(profile, COUNTER_HEAP_BYTES);
    vector_push(&heap->sites, (struct heap_site){0});
    return heap;
}

void heap_accounting_destroy(struct heap_accounting *heap)
{
    if (!heap)
        return;
    vector_deinit(&heap->sites);
    u64_map_deinit(&heap->site_ids);
    vector_deinit(&heap->changed);
    vector_deinit(&heap->awaiting_peak);
    memory_free(heap);
}

uint32_t heap_accounting_site(struct heap_accounting *heap, thread_id thread, stack_id stack)
{
    struct u64_entry *known = u64_map_insert(&heap->site_ids, pack_ids(thread, stack));
    if (!known->value && heap->sites.count < SITE_LIMIT) {
        known->value = heap->sites.count;
        vector_push(&heap->sites, (struct heap_site){.thread = thread, .stack = stack});
    }
    return (uint32_t)known->value;
}

/* Only a ring that was scribbled on makes a sum too large, and such a row is left out. */
static void add_row(struct metric *metric, const struct heap_site *site, int64_t value, uint64_t samples)
{
    if (value)
        error_destroy(metric_append(metric, (struct row){site->time_ns, site->thread, site->stack, value, samples}));
}

static void write_peak(struct heap_accounting *heap)
{
    size_t kept = 0;
    vector_for_each (id, &heap->awaiting_peak) {
        struct heap_site *site = &heap->sites.items[*id];
        int64_t at_peak = site->peak_number == heap->peak_number ? site->held_at_peak : site->held;
        add_row(heap->peak, site, at_peak - site->written_peak, 0);
        site->written_peak = at_peak;
        site->awaits_peak = site->held != at_peak;
        if (site->awaits_peak)
            heap->awaiting_peak.items[kept++] = *id;
    }
    heap->awaiting_peak.count = kept;
    heap->written_peak_number = heap->peak_number;
}

static void write_rows(struct heap_accounting *heap)
{
    vector_for_each (id, &heap->changed) {
        struct heap_site *site = &heap->sites.items[*id];
        add_row(heap->bytes, site, site->bytes, site->samples);
        add_row(heap->count, site, site->count / ONE_BLOCK, site->samples);
        add_row(heap->temporaries, site, site->temporaries / ONE_BLOCK, site->temporary_samples);
        add_row(heap->live, site, site->live, 0);
        site->count %= ONE_BLOCK;
        site->temporaries %= ONE_BLOCK;
        site->bytes = site->live = site->samples = site->temporary_samples = 0;
        if (!site->awaits_peak)
            vector_push(&heap->awaiting_peak, *id);
        site->has_changed = false;
        site->awaits_peak = true;
    }
    heap->changed.count = 0;
    if (heap->peak_number != heap->written_peak_number)
        write_peak(heap);
}

static void write_value(struct heap_accounting *heap, struct heap_level level)
{
    if (level.held != heap->written_held)
        vector_push(&heap->profile->counter_values,
                    (struct counter_value){level.time_ns, (double)level.held, heap->counter});
    heap->written_held = level.held;
}

static void write_values(struct heap_accounting *heap)
{
    if (heap->highest.held > heap->written_held)
        write_value(heap, heap->highest);
    write_value(heap, heap->now);
    heap->highest = heap->now;
}

void heap_accounting_write(struct heap_accounting *heap)
{
    write_values(heap);
    write_rows(heap);
}

static __attribute__((noinline)) void pass_time(struct heap_accounting *heap, int64_t time_ns)
{
    if (!heap->start_ns)
        heap->start_ns = time_ns;
    int64_t elapsed_ns = time_ns - heap->start_ns;
    write_values(heap);
    heap->next_value_ns = time_ns + MIN(MAX(elapsed_ns / VALUES_PER_RUN, MIN_VALUE_INTERVAL_NS), MAX_VALUE_INTERVAL_NS);
    if (time_ns < heap->next_rows_ns)
        return;
    write_rows(heap);
    heap->next_rows_ns = time_ns + MIN(MAX(elapsed_ns / ROW_BATCHES_PER_RUN, MIN_ROW_INTERVAL_NS), MAX_ROW_INTERVAL_NS);
}

struct block_weight {
    int64_t bytes, count;
};

/* The library gives a block of N bytes N + 1 chances, so that empty ones are counted too. */
static inline struct block_weight weigh(const struct heap_accounting *heap, heap_block block)
{
    int64_t size = (int64_t)(block >> HEAP_STACK_BITS);
    if (heap->bytes_per_sample <= 0)
        return (struct block_weight){size, ONE_BLOCK};
    double blocks = -1 / expm1(-(double)(size + 1) / heap->bytes_per_sample);
    return (struct block_weight){llround((double)size * blocks), llround(ONE_BLOCK * blocks)};
}

static inline struct heap_site *change_held(struct heap_accounting *heap, heap_block block, int64_t bytes,
                                            int64_t time_ns)
{
    if (UNLIKELY(time_ns >= heap->next_value_ns))
        pass_time(heap, time_ns);
    struct heap_site *site = &heap->sites.items[block % SITE_LIMIT];
    if (UNLIKELY(!site->has_changed))
        vector_push(&heap->changed, block % SITE_LIMIT);
    site->has_changed = true;
    site->time_ns = time_ns;
    if (site->peak_number != heap->peak_number) {
        site->peak_number = heap->peak_number;
        site->held_at_peak = site->held;
    }
    site->held += bytes;

    heap->now = (struct heap_level){time_ns, heap->now.held + bytes};
    if (heap->now.held > heap->highest.held)
        heap->highest = heap->now;
    if (heap->now.held > heap->peak_bytes) {
        heap->peak_bytes = heap->now.held;
        heap->peak_number++;
    }
    return site;
}

static inline struct heap_site *change_live(struct heap_accounting *heap, heap_block block, int64_t bytes,
                                            int64_t time_ns)
{
    struct heap_site *site = change_held(heap, block, bytes, time_ns);
    site->live += bytes;
    return site;
}

/* A block that is still at the address was freed in a way that we did not see. */
static inline struct heap_site *hold(struct heap_accounting *heap, struct u64_map *blocks, uint64_t address,
                                     heap_block block, int64_t bytes, int64_t time_ns)
{
    struct u64_entry *entry = u64_map_insert(blocks, address);
    if (UNLIKELY(entry->value))
        change_live(heap, entry->value, -weigh(heap, entry->value).bytes, time_ns);
    entry->value = block;
    return change_live(heap, block, bytes, time_ns);
}

/* No real program gets here, but damaged records can. */
static bool is_near_overflow(const struct heap_accounting *heap, const struct heap_site *site)
{
    return (heap->now.held | site->bytes | site->live | site->count) > INT64_MAX / 4;
}

void heap_accounting_allocate(struct heap_accounting *heap, struct u64_map *blocks, uint64_t address, heap_block block,
                              int64_t time_ns)
{
    if (UNLIKELY(is_near_overflow(heap, &heap->sites.items[block % SITE_LIMIT])))
        return;
    struct block_weight weight = weigh(heap, block);
    struct heap_site *site = hold(heap, blocks, address, block, weight.bytes, time_ns);
    site->bytes += weight.bytes;
    site->count += weight.count;
    site->samples++;
}

heap_block heap_accounting_free(struct heap_accounting *heap, struct u64_map *blocks, uint64_t address,
                                bool is_temporary, int64_t time_ns)
{
    const struct u64_entry *entry = u64_map_find(blocks, address);
    if (!entry)
        return 0;
    heap_block block = entry->value;
    u64_map_remove(blocks, address);
    struct block_weight weight = weigh(heap, block);
    struct heap_site *site = change_live(heap, block, -weight.bytes, time_ns);
    site->temporaries += is_temporary ? weight.count : 0;
    site->temporary_samples += is_temporary;
    return block;
}

void heap_accounting_restore(struct heap_accounting *heap, struct u64_map *blocks, uint64_t address, heap_block block,
                             bool was_temporary, int64_t time_ns)
{
    struct block_weight weight = weigh(heap, block);
    hold(heap, blocks, address, block, weight.bytes, time_ns)->temporaries -= was_temporary ? weight.count : 0;
}

void heap_accounting_end_process(struct heap_accounting *heap, struct u64_map *blocks, enum heap_ending ending,
                                 int64_t time_ns)
{
    u64_map_for_each (entry, blocks) {
        int64_t bytes = weigh(heap, entry->value).bytes;
        change_held(heap, entry->value, -bytes, time_ns)->live -= ending == HEAP_ENDED_BY_EXEC ? bytes : 0;
    }
    u64_map_deinit(blocks);
}
