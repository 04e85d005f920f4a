#include "runtime/heap/tracing.h"

#include <errno.h>
#include <unistd.h>

#include "base/hash.h"
#include "runtime/preload/libc.h"

__thread struct tracing_thread tracing_thread;
struct tracing tracing;

static bool is_set_up;
static uint64_t bytes_per_sample;

/* The first time, the process has one thread. */
static __attribute__((noinline)) bool set_up(void)
{
    int saved_errno = errno;
    is_set_up = process_begin() && heap_view.pool;
    errno = saved_errno;
    if (!is_set_up)
        return false;
    struct library loader;
    const ElfW(Phdr) *code = libraries_find(libraries_state->r_brk, &loader)
                                 ? library_segment_at(&loader, libraries_state->r_brk - loader.bias)
                                 : NULL;
    if (code)
        tracing = (struct tracing){.loader_start = loader.bias + code->p_vaddr, .loader_size = code->p_memsz};
    bytes_per_sample = heap_view.pool->bytes_per_sample;
    tracing.is_exact = tracing.records_every_free = !bytes_per_sample;
    return true;
}

/* The calling thread; or 0 if there is nothing to record, now or later. */
static inline uint64_t recorded_thread(void)
{
    if (UNLIKELY(runtime_state_of(&heap_view.pool->header) == RUNTIME_STOPPED))
        return 0;
    if (LIKELY(calls_are_allowed(CALL_BIT(CALL_READ_CLOCK))))
        return process_thread();
    process_omit(OMITTED_SANDBOX);
    return 0;
}

/* Of a number in (0, 1], to nine places. libm is not at hand. */
static double logarithm(double x)
{
    double sum = 0;
    while (x < 0.75) {
        x *= 2;
        sum -= 0.6931471805599453;
    }
    double z = (x - 1) / (x + 1), power = 2 * z;
    for (int n = 1; n < 14; n += 2, power *= z * z)
        sum += power / n;
    return sum;
}

/* Exponential gaps give each byte the same chance, whatever the pattern of the allocations. */
static int64_t draw_gap(void)
{
    uint64_t *state = &tracing_thread.random;
    if (!*state)
        *state = hash_u64(process_thread()) ^ (uint64_t)process_now_ns();
    *state += UINT64_C(0x9e3779b97f4a7c15);
    double uniform = (double)((hash_u64(*state) >> 11) + 1) / (double)(UINT64_C(1) << 53);
    return (int64_t)(-logarithm(uniform) * (double)bytes_per_sample);
}

/* The recorder may have been killed, and then no later program should wait for it, or walk its stack in vain. */
static inline bool is_dropped(void)
{
    if (LIKELY(!__atomic_load_n(&heap_view.pool->is_stalled, __ATOMIC_RELAXED)))
        return false;
    if (!__atomic_load_n(&heap_view.pool->dropped, __ATOMIC_RELAXED))
        writer_count_drop();
    return true;
}

static void note_sampled(const void *block)
{
    if (!__atomic_load_n(&tracing.records_every_free, __ATOMIC_RELAXED) && !sampled_set_add((uint64_t)block))
        __atomic_store_n(&tracing.records_every_free, true, __ATOMIC_RELAXED);
}

/* Returns the bytes until the next sample. */
static int64_t sample(const void *block, size_t size, const struct heap_caller *caller)
{
    /* The loader allocates before libc has the environment. */
    if (UNLIKELY(!is_set_up) && !set_up())
        return __environ ? INT64_MAX : 0;
    uint64_t thread = recorded_thread();
    if (!thread)
        return INT64_MAX;
    if (bytes_per_sample && !tracing_thread.random) {
        int64_t left = draw_gap() - (int64_t)size - 1;
        if (left >= 0)
            return left;
    }
    if (block && !libc_allocates_for_us && runtime_state_of(&heap_view.pool->header) == RUNTIME_RECORDING &&
        !is_dropped()) {
        note_sampled(block);
        stacks_write_allocation(thread, caller, (uint64_t)block, size);
    }
    return tracing.is_exact ? 0 : draw_gap();
}

void tracing_record_allocation(const void *block, size_t size, struct heap_caller caller)
{
    if (tracing_thread.is_inside)
        return;
    tracing_thread.is_inside = true;
    tracing_thread.bytes_to_sample = sample(block, size, &caller);
    tracing_thread.is_inside = false;
}

static bool write_short_record(uint64_t head)
{
    if (tracing_thread.is_inside)
        return false;
    tracing_thread.is_inside = true;
    uint64_t thread = recorded_thread();
    bool is_written = thread && !is_dropped() && writer_write(thread, head, NULL, 0);
    tracing_thread.is_inside = false;
    return is_written;
}

bool tracing_record_free(const void *block, enum heap_free kind)
{
    if (!__atomic_load_n(&tracing.records_every_free, __ATOMIC_RELAXED))
        sampled_set_remove((uint64_t)block);
    return write_short_record(
        heap_head(block == tracing_thread.latest ? HEAP_TEMPORARY_FREE : HEAP_FREE, kind, (uint64_t)block));
}

void tracing_take_back_free(const void *block)
{
    note_sampled(block);
    write_short_record(heap_head(HEAP_NOT_FREED, 0, 0));
}

/* Else every child would sample the very same bytes. */
static void in_forked_child(void)
{
    tracing_thread = (struct tracing_thread){0};
}

/* The recorder must hear of a new program even if none of its allocations is sampled. */
__attribute__((constructor)) static void begin_process(void)
{
    tracing_record_allocation(NULL, 0, (struct heap_caller){0});
    if (is_set_up)
        write_short_record(heap_head(HEAP_NOTHING, 0, 0));
    process_call_in_children(in_forked_child);
}
