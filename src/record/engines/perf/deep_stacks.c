#include "record/engines/perf/deep_stacks.h"

#include "base/clock.h"
#include "linux/procfs/procfs.h"
#include "record/core/cpu_accounting.h"
#include "record/runtime/timer_feed.h"

enum {
    /* A record has at most 64 KiB, so the kernel copies this much less for the registers and its own frames. */
    OTHER_FIELDS_SIZE = 2 << 10,
    /* When so much time is owed, and no fewer periods, chance does not explain the timer's silence. */
    MOST_OWED_MILLISECONDS = 100,
    MOST_OWED_PERIODS = 16,
    HANDLER_DEPTH = 64,      /* of a stack in the timer's handler, at most, the kernel's frames included */
    FRAMES_PAST_HANDLER = 4, /* the trampoline, what was interrupted, and [truncated] */
};

struct held_sample {
    struct task_moment at;
    struct tracked_stack found;
    int64_t period_ns;
};

/* One that has a timer. */
struct deep_thread {
    VECTOR(struct held_sample) held; /* perf's, which were cut */
    int64_t owed_ns;                 /* their sum */
    size_t cut_size;                 /* of the latest one's copy */
    struct row last;                 /* of the timer's stacks that were taken; its stack is 0 for none */
};

struct deep_stacks {
    struct recording *recording;
    struct timer_feed timer;
    struct u64_map threads; /* by tid */
    size_t full_size;
    int64_t most_owed_ns;
    bool is_paused;
};

static const struct sample_meaning cpu_time = {.is_cpu_time = true};

static struct deep_thread *find_thread(const struct deep_stacks *deep, uint32_t tid)
{
    const struct u64_entry *entry = u64_map_find(&deep->threads, tid);
    return entry ? entry->pointer : NULL;
}

static void clear_debt(struct deep_thread *thread)
{
    thread->held.count = 0;
    thread->owed_ns = 0;
}

/* No more of the timer's stacks will come for now. Its last one stands for the rest, as it does for those before. */
static void settle(struct deep_stacks *deep, struct deep_thread *thread)
{
    struct row last = thread->last;
    if (last.stack && thread->owed_ns)
        cpu_accounting_add_time(deep->recording->accounting,
                                (struct row){last.time_ns, last.thread, last.stack, thread->owed_ns, .samples = 0});
    else
        vector_for_each (held, &thread->held)
            sink_add_stack(&deep->recording->sink, held->at, held->found, held->period_ns, cpu_time);
    clear_debt(thread);
    thread->last.stack = 0;
}

static void free_thread(struct deep_thread *thread)
{
    vector_deinit(&thread->held);
    memory_free(thread);
}

static void end_thread(struct deep_stacks *deep, uint32_t tid)
{
    struct deep_thread *thread = find_thread(deep, tid);
    if (!thread)
        return;
    settle(deep, thread);
    u64_map_remove(&deep->threads, tid);
    free_thread(thread);
}

static void take_thread_event(void *deep, const struct thread_event *event)
{
    if (event->type == THREAD_EXIT || event->type == THREAD_EXEC)
        end_thread(deep, event->at.tid);
}

static bool is_cut(struct tracked_stack found)
{
    return found.truncated && found.reason == TRUNCATION_STACK_COPY;
}

/* The timer's handler runs on a stack of its own, which perf's copy does not lead out of. The library's other frames
 * lie amid the program's. */
static bool is_in_handler(const struct profile *profile, stack_id stack)
{
    int past_library = HANDLER_DEPTH;
    for (int depth = 0; stack && depth < HANDLER_DEPTH; depth++, stack = profile->stacks.items[stack].parent) {
        module_id module = profile->locations.items[profile->stacks.items[stack].location].module;
        bool is_library = slice_find(profile_slice(profile, profile->modules.items[module].path), TIMER_LIBRARY);
        past_library = is_library ? 0 : past_library + 1;
    }
    return !stack && past_library <= FRAMES_PAST_HANDLER;
}

void deep_stacks_add_sample(struct deep_stacks *deep, struct task_moment at, const struct sample *sample,
                            int64_t period_ns)
{
    struct sink *sink = &deep->recording->sink;
    struct tracked_stack found = sink_unwind(sink, at, sample);
    struct deep_thread *thread = is_cut(found) ? find_thread(deep, at.tid) : NULL;
    if (thread && is_in_handler(deep->recording->profile, found.stack))
        return;
    if (!thread || !sample->segment_count || sample->segments[0].size < deep->full_size) {
        sink_add_stack(sink, at, found, period_ns, cpu_time);
        return;
    }
    vector_push(&thread->held, (struct held_sample){at, found, period_ns});
    thread->owed_ns += period_ns;
    thread->cut_size = sample->segments[0].size;
    if (thread->owed_ns > deep->most_owed_ns) {
        thread->last.stack = 0;
        end_thread(deep, at.tid);
    }
}

static bool would_be_cut(struct deep_stacks *deep, struct task_moment at, const struct sample *whole, size_t size)
{
    struct stack_segment segment = whole->segments[0];
    uint64_t below_sp = whole->registers.values[NATIVE_CPU->sp] - segment.address;
    if (whole->segments[1].size || below_sp > segment.size || segment.size - below_sp <= size)
        return false;
    segment.size = below_sp + size;
    return is_cut(sink_unwind(&deep->recording->sink, at,
                              &(struct sample){.registers = whole->registers, .segments = &segment, 1}));
}

static void take_timer_record(void *context, uint32_t type, struct task_moment at, struct slice payload)
{
    struct deep_stacks *deep = context;
    if (type != TIMER_THREAD_START && type != TIMER_SAMPLE)
        return;
    struct u64_entry *entry = u64_map_insert(&deep->threads, at.tid);
    struct deep_thread *thread = entry->pointer = entry->pointer ?: memory_new(struct deep_thread);
    struct timer_copy copy;
    if (type != TIMER_SAMPLE || !thread->owed_ns || !timer_copy_parse(&copy, payload) ||
        !would_be_cut(deep, at, &copy.sample, thread->cut_size))
        return;
    struct tracked_stack found = sink_add_sample(&deep->recording->sink, at, &copy.sample, thread->owed_ns, cpu_time);
    thread->last = (struct row){at.time_ns, found.thread, found.stack};
    clear_debt(thread);
}

/* From this release on, a CPU timer's signal waits until its thread leaves the kernel, and so cuts no call short. */
#if defined(__aarch64__)
#define KERNEL_FOR_QUIET_TIMERS "5.16"
#else
#define KERNEL_FOR_QUIET_TIMERS "5.9"
#endif

/* With --heap, the library could not be taken out for one program. */
static bool is_welcome(const struct recording *recording)
{
    const struct record_options *options = recording->options;
    if (recording->target.kind != TARGET_COMMAND || record_options_engine(options) || options->events.count ||
        options->heap || !kernel_is_at_least(KERNEL_FOR_QUIET_TIMERS))
        return false;
    AUTO_FREE char *path = launch_find_program(options->command[0]);
    return path && !frail_check(path, (uint64_t[FRAIL_VERDICTS]){0});
}

struct deep_stacks *deep_stacks_create(struct recording *recording, struct sample_budget budget, bool samples_kernel)
{
    if (!is_welcome(recording))
        return NULL;
    struct deep_stacks *deep = memory_new(struct deep_stacks);
    deep->recording = recording;
    deep->timer.take = take_timer_record;
    deep->timer.context = deep;
    deep->full_size = MIN(budget.stack_bytes, (64 << 10) - OTHER_FIELDS_SIZE);
    deep->most_owed_ns = MAX(MOST_OWED_MILLISECONDS * NS_PER_MS, MOST_OWED_PERIODS * NS_PER_SECOND / budget.rate_hz);
    struct error *error = timer_feed_init(&deep->timer, recording, budget.rate_hz);
    if (error) {
        error_destroy(error);
        deep_stacks_destroy(deep);
        return NULL;
    }
    struct pool *pool = pool_of(&deep->timer.memory);
    pool->is_optional = true;
    pool->counts_user_time = !samples_kernel;
    pool->seccomp_filters = frail_count_filters();
    vector_push(&recording->sink.subscribers, {deep, NULL, take_thread_event});
    return deep;
}

void deep_stacks_destroy(struct deep_stacks *deep)
{
    u64_map_for_each (entry, &deep->threads)
        free_thread(entry->pointer);
    u64_map_deinit(&deep->threads);
    timer_feed_deinit(&deep->timer);
    memory_free(deep);
}

void deep_stacks_start(struct deep_stacks *deep)
{
    timer_feed_start(&deep->timer, deep->recording->collector);
}

void deep_stacks_set_paused(struct deep_stacks *deep, bool paused)
{
    deep->is_paused = paused;
    runtime_memory_set_paused(&deep->timer.memory, paused);
}

void deep_stacks_tick(struct deep_stacks *deep)
{
    if (deep->is_paused)
        u64_map_for_each (entry, &deep->threads)
            settle(deep, entry->pointer);
}
