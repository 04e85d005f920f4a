/* --heap: the allocations of a launched command, through a preloaded library. */
#include "profile/builder.h"
#include "record/sources/heap/records.h"
#include "runtime/heap/layout.h"

enum { URGENT_CELLS = (512 << 10) / POOL_CELL_SIZE };

#define EXACT_POLL_INTERVAL_NS (4 * NS_PER_MS)
#define SAMPLED_POLL_INTERVAL_NS (50 * NS_PER_MS)
#define WRITE_INTERVAL_NS (500 * NS_PER_MS)

struct heap {
    struct recording *recording;
    struct heap_accounting *accounting;
    struct heap_records *records;
    struct feed feed;
    int64_t next_write_ns;
    struct runtime_memory memory;
};

static bool is_wanted(const struct recording *recording)
{
    return recording->options->heap != 0;
}

static void destroy(void *state)
{
    struct heap *heap = state;
    heap_records_destroy(heap->records);
    heap_accounting_destroy(heap->accounting);
    runtime_memory_deinit(&heap->memory);
    memory_free(heap);
}

static void set_paused(void *state, bool paused)
{
    struct heap *heap = state;
    runtime_memory_set_paused(&heap->memory, paused);
}

static uint64_t bytes_per_sample(const struct record_options *options)
{
    return options->heap == HEAP_EXACT ? 0 : (uint64_t)options->heap;
}

static struct error *create(struct recording *recording, void **state)
{
    struct heap *heap = *state = memory_new(struct heap);
    heap->recording = recording;
    TRY(pool_init(&heap->memory, recording, "--heap", "libsear-heap.so", HEAP_VARIABLE));
    pool_of(&heap->memory)->bytes_per_sample = bytes_per_sample(recording->options);
    return NULL;
}

static void watch_pool(void *context, struct collector *collector)
{
    const struct heap *heap = context;
    if (!runtime_memory_timer_fired(&heap->memory))
        return;
    const struct pool *pool = pool_of(&heap->memory);
    uint32_t taken = 0;
    for (size_t i = 0; i < ARRAY_COUNT(pool->taken_cells); i++)
        taken += (uint32_t)__builtin_popcountll(__atomic_load_n(&pool->taken_cells[i], __ATOMIC_RELAXED));
    /* Each channel keeps the cell that it is in. */
    if (taken > pool_used_channels(pool) + URGENT_CELLS)
        collector_hurry(collector);
}

static void catch_up(void *context, int64_t time_ns)
{
    struct heap *heap = context;
    heap_records_read(heap->records, time_ns);
}

static struct error *attach(void *state)
{
    struct heap *heap = state;
    struct recording *recording = heap->recording;
    heap->accounting = heap_accounting_create(recording->profile, bytes_per_sample(recording->options));
    heap->records = heap_records_create(pool_of(&heap->memory), recording->tracker, heap->accounting);
    heap->feed = (struct feed){.drain = watch_pool, .context = heap, .catch_up = catch_up};
    collector_add_feed(recording->collector, &heap->feed);
    runtime_memory_start_timer(&heap->memory, recording->collector,
                               bytes_per_sample(recording->options) ? SAMPLED_POLL_INTERVAL_NS
                                                                    : EXACT_POLL_INTERVAL_NS);
    return NULL;
}

static void write_figures(struct heap *heap)
{
    heap_accounting_write(heap->accounting);
    if (heap_records_tally(heap->records).lost)
        profile_add_note(heap->recording->profile, NOTE_WARNING,
                         "Some allocations or frees were lost, so live-bytes and peak-bytes are unreliable.",
                         "sear stalled, or the program wrote over its records. Record again.");
}

static void tick(void *state, int64_t time_ns)
{
    struct heap *heap = state;
    if (time_ns < heap->next_write_ns)
        return;
    heap->next_write_ns = time_ns + WRITE_INTERVAL_NS;
    write_figures(heap);
}

static void finish(void *state)
{
    struct heap *heap = state;
    struct profile *profile = heap->recording->profile;
    write_figures(heap);
    struct heap_tally tally = heap_records_tally(heap->records);
    if (pool_note_omissions(pool_of(&heap->memory), profile, "--heap"))
        return;
    if (!tally.programs)
        profile_add_note(profile, NOTE_DENIED,
                         "The command did not load the heap library: it runs a static or setuid program, or one of a "
                         "glibc before 2.17.",
                         NULL);
    else if (!tally.allocations)
        profile_add_note(profile, NOTE_WARNING,
                         "No allocation was recorded: there were too few, or the program has its own malloc built in.",
                         "Try --heap=exact, or link the allocator as a shared library.");
}

const struct source_type heap_source = {
    .rank = 10,
    .is_wanted = is_wanted,
    .create = create,
    .attach = attach,
    .set_paused = set_paused,
    .tick = tick,
    .finish = finish,
    .destroy = destroy,
};
