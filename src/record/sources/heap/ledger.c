#include "record/sources/heap/ledger.h"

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

struct site {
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

struct moment {
    int64_t time_ns, held;
};

struct heap_ledger {
    struct profile *profile;
    double bytes_per_sample;
    struct metric *bytes, *count, *temporaries, *peak, *live;
    string_id counter;

    VECTOR(struct site) sites;
    struct u64_map site_ids;
    u32_vector changed, awaiting_peak;

    struct moment now, highest; /* since the counter's last value */
    int64_t peak_bytes, written_held;
    uint64_t peak_number, written_peak_number;
    int64_t start_ns, next_value_ns, next_rows_ns;
};

static struct metric *add_metric(struct heap_ledger *ledger, const char *name, const char *unit, uint32_t flags)
{
    return profile_intern_metric(ledger->profile, slice_from_string(name), slice_from_string(unit),
                                 flags | (ledger->bytes_per_sample > 0 ? METRIC_ESTIMATED : 0));
}

struct heap_ledger *heap_ledger_create(struct profile *profile, uint64_t bytes_per_sample)
{
    struct heap_ledger *ledger = memory_new(struct heap_ledger);
    *ledger = (struct heap_ledger){profile, (double)bytes_per_sample};
    ledger->bytes = add_metric(ledger, METRIC_ALLOC_BYTES, UNIT_BYTES, METRIC_TIMED);
    ledger->peak = add_metric(ledger, METRIC_PEAK_BYTES, UNIT_BYTES, 0);
    ledger->live = add_metric(ledger, METRIC_LIVE_BYTES, UNIT_BYTES, 0);
    ledger->count = add_metric(ledger, METRIC_ALLOC_COUNT, UNIT_COUNT, METRIC_TIMED);
    ledger->temporaries = add_metric(ledger, METRIC_TEMPORARY_COUNT, UNIT_COUNT, METRIC_TIMED);
    ledger->counter = profile_intern_string(profile, COUNTER_HEAP_BYTES);
    vector_push(&ledger->sites, (struct site){0});
    return ledger;
}

void heap_ledger_destroy(struct heap_ledger *ledger)
{
    if (!ledger)
        return;
    vector_deinit(&ledger->sites);
    u64_map_deinit(&ledger->site_ids);
    vector_deinit(&ledger->changed);
    vector_deinit(&ledger->awaiting_peak);
    memory_free(ledger);
}

uint32_t heap_ledger_site(struct heap_ledger *ledger, thread_id thread, stack_id stack)
{
    struct u64_entry *known = u64_map_insert(&ledger->site_ids, pack_ids(thread, stack));
    if (!known->value && ledger->sites.count < SITE_LIMIT) {
        known->value = ledger->sites.count;
        vector_push(&ledger->sites, (struct site){.thread = thread, .stack = stack});
    }
    return (uint32_t)known->value;
}

/* Only a ring that was scribbled on makes a sum too large, and such a row is left out. */
static void add_row(struct metric *metric, const struct site *site, int64_t value, uint64_t samples)
{
    if (value)
        error_destroy(metric_append(metric, (struct row){site->time_ns, site->thread, site->stack, value, samples}));
}

static void write_peak(struct heap_ledger *ledger)
{
    size_t kept = 0;
    vector_for_each (id, &ledger->awaiting_peak) {
        struct site *site = &ledger->sites.items[*id];
        int64_t at_peak = site->peak_number == ledger->peak_number ? site->held_at_peak : site->held;
        add_row(ledger->peak, site, at_peak - site->written_peak, 0);
        site->written_peak = at_peak;
        site->awaits_peak = site->held != at_peak;
        if (site->awaits_peak)
            ledger->awaiting_peak.items[kept++] = *id;
    }
    ledger->awaiting_peak.count = kept;
    ledger->written_peak_number = ledger->peak_number;
}

static void write_rows(struct heap_ledger *ledger)
{
    vector_for_each (id, &ledger->changed) {
        struct site *site = &ledger->sites.items[*id];
        add_row(ledger->bytes, site, site->bytes, site->samples);
        add_row(ledger->count, site, site->count / ONE_BLOCK, site->samples);
        add_row(ledger->temporaries, site, site->temporaries / ONE_BLOCK, site->temporary_samples);
        add_row(ledger->live, site, site->live, 0);
        site->count %= ONE_BLOCK;
        site->temporaries %= ONE_BLOCK;
        site->bytes = site->live = site->samples = site->temporary_samples = 0;
        if (!site->awaits_peak)
            vector_push(&ledger->awaiting_peak, *id);
        site->has_changed = false;
        site->awaits_peak = true;
    }
    ledger->changed.count = 0;
    if (ledger->peak_number != ledger->written_peak_number)
        write_peak(ledger);
}

static void write_value(struct heap_ledger *ledger, struct moment moment)
{
    if (moment.held != ledger->written_held)
        vector_push(&ledger->profile->counter_values,
                    (struct counter_value){moment.time_ns, (double)moment.held, ledger->counter});
    ledger->written_held = moment.held;
}

static void write_values(struct heap_ledger *ledger)
{
    if (ledger->highest.held > ledger->written_held)
        write_value(ledger, ledger->highest);
    write_value(ledger, ledger->now);
    ledger->highest = ledger->now;
}

void heap_ledger_write(struct heap_ledger *ledger)
{
    write_values(ledger);
    write_rows(ledger);
}

static __attribute__((noinline)) void pass_time(struct heap_ledger *ledger, int64_t time_ns)
{
    if (!ledger->start_ns)
        ledger->start_ns = time_ns;
    int64_t elapsed_ns = time_ns - ledger->start_ns;
    write_values(ledger);
    ledger->next_value_ns =
        time_ns + MIN(MAX(elapsed_ns / VALUES_PER_RUN, MIN_VALUE_INTERVAL_NS), MAX_VALUE_INTERVAL_NS);
    if (time_ns < ledger->next_rows_ns)
        return;
    write_rows(ledger);
    ledger->next_rows_ns =
        time_ns + MIN(MAX(elapsed_ns / ROW_BATCHES_PER_RUN, MIN_ROW_INTERVAL_NS), MAX_ROW_INTERVAL_NS);
}

struct weight {
    int64_t bytes, count;
};

/* The library gives a block of N bytes N + 1 chances, so that empty ones are counted too. */
static inline struct weight weigh(const struct heap_ledger *ledger, heap_block block)
{
    int64_t size = (int64_t)(block >> HEAP_STACK_BITS);
    if (ledger->bytes_per_sample <= 0)
        return (struct weight){size, ONE_BLOCK};
    double blocks = -1 / expm1(-(double)(size + 1) / ledger->bytes_per_sample);
    return (struct weight){llround((double)size * blocks), llround(ONE_BLOCK * blocks)};
}

static inline struct site *change_held(struct heap_ledger *ledger, heap_block block, int64_t bytes, int64_t time_ns)
{
    if (UNLIKELY(time_ns >= ledger->next_value_ns))
        pass_time(ledger, time_ns);
    struct site *site = &ledger->sites.items[block % SITE_LIMIT];
    if (UNLIKELY(!site->has_changed))
        vector_push(&ledger->changed, block % SITE_LIMIT);
    site->has_changed = true;
    site->time_ns = time_ns;
    if (site->peak_number != ledger->peak_number) {
        site->peak_number = ledger->peak_number;
        site->held_at_peak = site->held;
    }
    site->held += bytes;

    ledger->now = (struct moment){time_ns, ledger->now.held + bytes};
    if (ledger->now.held > ledger->highest.held)
        ledger->highest = ledger->now;
    if (ledger->now.held > ledger->peak_bytes) {
        ledger->peak_bytes = ledger->now.held;
        ledger->peak_number++;
    }
    return site;
}

static inline struct site *change_live(struct heap_ledger *ledger, heap_block block, int64_t bytes, int64_t time_ns)
{
    struct site *site = change_held(ledger, block, bytes, time_ns);
    site->live += bytes;
    return site;
}

/* A block that is still at the address was freed in a way that we did not see. */
static inline struct site *hold(struct heap_ledger *ledger, struct u64_map *blocks, uint64_t address, heap_block block,
                                int64_t bytes, int64_t time_ns)
{
    struct u64_entry *entry = u64_map_insert(blocks, address);
    if (UNLIKELY(entry->value))
        change_live(ledger, entry->value, -weigh(ledger, entry->value).bytes, time_ns);
    entry->value = block;
    return change_live(ledger, block, bytes, time_ns);
}

/* No real program comes near it, and it keeps the sums from overflowing. */
static bool is_beyond_belief(const struct heap_ledger *ledger, const struct site *site)
{
    return (ledger->now.held | site->bytes | site->live | site->count) > INT64_MAX / 4;
}

void heap_ledger_allocate(struct heap_ledger *ledger, struct u64_map *blocks, uint64_t address, heap_block block,
                          int64_t time_ns)
{
    if (UNLIKELY(is_beyond_belief(ledger, &ledger->sites.items[block % SITE_LIMIT])))
        return;
    struct weight weight = weigh(ledger, block);
    struct site *site = hold(ledger, blocks, address, block, weight.bytes, time_ns);
    site->bytes += weight.bytes;
    site->count += weight.count;
    site->samples++;
}

heap_block heap_ledger_free(struct heap_ledger *ledger, struct u64_map *blocks, uint64_t address, bool is_temporary,
                            int64_t time_ns)
{
    const struct u64_entry *entry = u64_map_find(blocks, address);
    if (!entry)
        return 0;
    heap_block block = entry->value;
    u64_map_remove(blocks, address);
    struct weight weight = weigh(ledger, block);
    struct site *site = change_live(ledger, block, -weight.bytes, time_ns);
    site->temporaries += is_temporary ? weight.count : 0;
    site->temporary_samples += is_temporary;
    return block;
}

void heap_ledger_restore(struct heap_ledger *ledger, struct u64_map *blocks, uint64_t address, heap_block block,
                         bool was_temporary, int64_t time_ns)
{
    struct weight weight = weigh(ledger, block);
    hold(ledger, blocks, address, block, weight.bytes, time_ns)->temporaries -= was_temporary ? weight.count : 0;
}

void heap_ledger_end_process(struct heap_ledger *ledger, struct u64_map *blocks, enum heap_ending ending,
                             int64_t time_ns)
{
    u64_map_for_each (entry, blocks) {
        int64_t bytes = weigh(ledger, entry->value).bytes;
        change_held(ledger, entry->value, -bytes, time_ns)->live -= ending == HEAP_ENDED_BY_EXEC ? bytes : 0;
    }
    u64_map_deinit(blocks);
}
