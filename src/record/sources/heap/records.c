#include "record/sources/heap/records.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "process/time_queue.h"
#include "query/numeric/arrays.h"
#include "runtime/heap/layout.h"
#include "unwind/walk.h"

enum { WORD = sizeof(uint64_t), HEADER_SIZE = HEAP_HEADER_WORDS * WORD };

/* Threads that wait for room are shown progress after some runs of records, since each time costs them a cache line. */
enum { LONGEST_RUN = 1 << 10, RUNS_FOR_PROGRESS = 16 };

/* A stack that a lane has numbered, with the site that it was for the thread that used it last. */
struct known_stack {
    stack_id stack;
    thread_id thread;
    uint32_t site;
};

typedef VECTOR(struct known_stack) stack_numbering;

struct undoable_free {
    uint64_t address;
    heap_block block;
    bool was_temporary;
};

/* A process, and the program that it runs now. */
struct heap_process {
    uint32_t pid;
    uint64_t image;
    bool is_ending;
    struct u64_map blocks;
    VECTOR(stack_numbering) lanes;
    VECTOR(struct undoable_free) reallocs; /* each thread's latest */
    struct u64_map realloc_by_tid;         /* its index there, plus 1 */
};

struct channel_reader {
    struct pool_reader channel;
    int64_t time_ns; /* of the next record */
    bool is_queued;

    /* Whose records these are. */
    struct heap_process *process;
    uint32_t tid;
    thread_id thread; /* 0 until it is needed */
};

struct heap_records {
    struct pool *pool;
    struct tracker *tracker;
    struct heap_accounting *accounting;
    struct heap_tally tally;
    struct time_queue order;   /* the readers that have a record */
    struct time_queue endings; /* the processes that are gone, by the time of their last record */
    int64_t polled_ns;         /* every record up to here has been found */
    int64_t latest_ns;         /* and none is later than this */
    uint64_t runs;
    int64_t start_ns;
    int64_t fallback_ns; /* for a time that cannot be right */
    struct u64_map processes;
    uint64_t addresses[WALK_MAX_FRAMES];
    struct channel_reader readers[POOL_CHANNELS];
};

struct heap_records *heap_records_create(struct pool *pool, struct tracker *tracker, struct heap_accounting *accounting)
{
    struct heap_records *records = memory_new(struct heap_records);
    records->pool = pool;
    records->tracker = tracker;
    records->accounting = accounting;
    records->start_ns = records->polled_ns = clock_now_ns();
    for (size_t i = 0; i < POOL_CHANNELS; i++)
        records->readers[i].channel = (struct pool_reader){pool, &pool->channels[i]};
    return records;
}

static void clear_program(struct heap_process *process)
{
    u64_map_deinit(&process->blocks);
    vector_for_each (lane, &process->lanes)
        vector_deinit(lane);
    vector_deinit(&process->lanes);
    vector_deinit(&process->reallocs);
    u64_map_deinit(&process->realloc_by_tid);
}

void heap_records_destroy(struct heap_records *records)
{
    if (!records)
        return;
    u64_map_for_each (entry, &records->processes) {
        clear_program(entry->pointer);
        memory_free(entry->pointer);
    }
    u64_map_deinit(&records->processes);
    time_queue_deinit(&records->order);
    time_queue_deinit(&records->endings);
    memory_free(records);
}

struct heap_tally heap_records_tally(const struct heap_records *records)
{
    return records->tally;
}

static void end_program(struct heap_records *records, struct heap_process *process, enum heap_ending ending,
                        int64_t time_ns)
{
    heap_accounting_end_process(records->accounting, &process->blocks, ending, time_ns);
    clear_program(process);
    for (struct channel_reader *reader = records->readers; reader < records->readers + POOL_CHANNELS; reader++)
        if (reader->process == process)
            reader->process = NULL;
}

static void skip_damaged(struct heap_records *records, struct channel_reader *reader)
{
    records->tally.lost++;
    pool_reader_skip(&reader->channel);
}

/* A time from another clock, as in a time namespace, must not hold the channel up. */
static inline bool peek_time(const struct heap_records *records, struct channel_reader *reader)
{
    if (pool_reader_left(&reader->channel) < HEADER_SIZE)
        return false;
    int64_t time_ns = (int64_t)pool_reader_peek(&reader->channel);
    if (UNLIKELY(time_ns < records->start_ns || time_ns > records->latest_ns))
        time_ns = records->fallback_ns;
    reader->time_ns = MAX(reader->time_ns, time_ns);
    return true;
}

static void requeue(struct heap_records *records, struct channel_reader *reader)
{
    reader->is_queued = peek_time(records, reader);
    if (reader->is_queued)
        time_queue_push(&records->order, reader->time_ns, reader);
    else if (pool_reader_left(&reader->channel))
        skip_damaged(records, reader);
}

static void poll_channels(struct heap_records *records)
{
    const struct channel_reader *end = records->readers + pool_used_channels(records->pool);
    for (struct channel_reader *reader = records->readers; reader < end; reader++)
        records->tally.lost += !pool_reader_refresh(&reader->channel);
    records->latest_ns = clock_now_ns();
    for (struct channel_reader *reader = records->readers; reader < end; reader++)
        if (!reader->is_queued)
            requeue(records, reader);
}

/* What a process held adds to no peak after its last record, however much later we hear that it is gone. */
static void check_for_exit(struct heap_records *records, struct heap_process *process)
{
    if (process->is_ending || kill((pid_t)process->pid, 0) == 0 || errno != ESRCH)
        return;
    int64_t last_ns = (int64_t)__atomic_load_n(pool_process_note(records->pool, process->pid), __ATOMIC_RELAXED);
    int64_t now_ns = clock_now_ns();
    process->is_ending = true;
    time_queue_push(&records->endings, last_ns < records->start_ns || last_ns > now_ns ? now_ns : last_ns, process);
}

static void end_process(struct heap_records *records)
{
    int64_t time_ns = time_queue_earliest(&records->endings);
    struct heap_process *process = time_queue_pop(&records->endings, time_ns);
    end_program(records, process, HEAP_ENDED_BY_EXIT, time_ns);
    u64_map_remove(&records->processes, process->pid);
    memory_free(process);
}

static bool take_thread(struct heap_records *records, struct channel_reader *reader)
{
    if (pool_reader_left(&reader->channel) < 2 * WORD)
        return false;
    uint64_t thread = pool_reader_take(&reader->channel), image = pool_reader_take(&reader->channel);
    uint32_t pid = (uint32_t)(thread >> 32);
    if ((pid_t)pid <= 0)
        return false;
    struct u64_entry *entry = u64_map_insert(&records->processes, pid);
    struct heap_process *process = entry->pointer;
    if (!process) {
        entry->pointer = process = memory_new(struct heap_process);
        process->pid = pid;
        check_for_exit(records, process);
        if (process->is_ending)
            poll_channels(records);
    } else if (process->image != image) {
        end_program(records, process, HEAP_ENDED_BY_EXEC, reader->time_ns);
    }
    records->tally.programs += process->image != image;
    process->image = image;
    reader->process = process;
    reader->tid = (uint32_t)thread;
    reader->thread = 0;
    return true;
}

static struct task_moment moment_of(const struct channel_reader *reader)
{
    return (struct task_moment){reader->process->pid, reader->tid, reader->time_ns};
}

static bool take_stack(struct heap_records *records, struct channel_reader *reader, uint32_t lane, uint64_t argument,
                       bool is_truncated)
{
    uint64_t count = argument >> HEAP_STACK_BITS, number = argument % (1 << HEAP_STACK_BITS);
    struct heap_process *process = reader->process;
    if (lane >= process->lanes.count)
        vector_resize(&process->lanes, lane + 1);
    stack_numbering *stacks = &process->lanes.items[lane];
    if (count > WALK_MAX_FRAMES || count * WORD > pool_reader_left(&reader->channel) || number > stacks->count)
        return false;
    pool_reader_copy(&reader->channel, records->addresses, count * WORD);
    struct sample sample = {.user_chain = {records->addresses, count}, .user_state_missing = is_truncated};
    stacks->count = number;
    vector_push(stacks, (struct known_stack){tracker_stack(records->tracker, moment_of(reader), &sample).stack});
    return true;
}

static inline bool take_allocation(struct heap_records *records, struct channel_reader *reader, uint32_t lane,
                                   uint64_t address)
{
    struct heap_process *process = reader->process;
    if (!pool_reader_left(&reader->channel) || lane >= process->lanes.count)
        return false;
    uint64_t word = pool_reader_take(&reader->channel), number = word % (1 << HEAP_STACK_BITS);
    if (number >= process->lanes.items[lane].count)
        return false;
    if (UNLIKELY(!reader->thread))
        reader->thread = tracker_thread(records->tracker, moment_of(reader));
    struct known_stack *known = &process->lanes.items[lane].items[number];
    if (UNLIKELY(known->thread != reader->thread))
        *known = (struct known_stack){known->stack, reader->thread,
                                      heap_accounting_site(records->accounting, reader->thread, known->stack)};
    if (!known->site)
        return false;
    heap_accounting_allocate(records->accounting, &process->blocks, address, word - number + known->site,
                             reader->time_ns);
    records->tally.allocations++;
    return true;
}

static struct undoable_free *latest_realloc(const struct channel_reader *reader)
{
    struct heap_process *process = reader->process;
    return vector_intern(&process->reallocs, &process->realloc_by_tid, reader->tid, (struct undoable_free){0});
}

static inline void take_free(struct heap_records *records, const struct channel_reader *reader, enum heap_free kind,
                             uint64_t address, bool is_temporary)
{
    heap_block block =
        heap_accounting_free(records->accounting, &reader->process->blocks, address, is_temporary, reader->time_ns);
    if (kind == HEAP_FREE_BY_REALLOC)
        *latest_realloc(reader) = (struct undoable_free){address, block, is_temporary};
}

static void take_back_free(struct heap_records *records, const struct channel_reader *reader)
{
    struct undoable_free *undone = latest_realloc(reader);
    if (undone->block)
        heap_accounting_restore(records->accounting, &reader->process->blocks, undone->address, undone->block,
                                undone->was_temporary, reader->time_ns);
    undone->block = 0;
}

/* False if the record is damaged. */
static inline bool take_record(struct heap_records *records, struct channel_reader *reader)
{
    pool_reader_take(&reader->channel);
    uint64_t head = pool_reader_take(&reader->channel), argument = head >> (HEAP_TYPE_BITS + HEAP_DETAIL_BITS);
    uint32_t type = head % (1 << HEAP_TYPE_BITS), detail = (head >> HEAP_TYPE_BITS) % (1 << HEAP_DETAIL_BITS);
    if (!reader->process && type != HEAP_THREAD)
        return false;
    switch (type) {
    case HEAP_ALLOCATION:
        return take_allocation(records, reader, detail, argument);
    case HEAP_FREE:
    case HEAP_TEMPORARY_FREE:
        take_free(records, reader, detail, argument, type == HEAP_TEMPORARY_FREE);
        return true;
    case HEAP_NOT_FREED:
        take_back_free(records, reader);
        return true;
    case HEAP_STACK:
    case HEAP_TRUNCATED_STACK:
        return take_stack(records, reader, detail, argument, type == HEAP_TRUNCATED_STACK);
    case HEAP_THREAD:
        return take_thread(records, reader);
    default:
        return type == HEAP_NOTHING;
    }
}

/* Who is gone is asked first, so that all that they wrote is then found. */
static void poll_pool(struct heap_records *records)
{
    u64_map_for_each (entry, &records->processes)
        check_for_exit(records, entry->pointer);
    records->fallback_ns = records->polled_ns;
    records->polled_ns = clock_now_ns();
    if (__atomic_load_n(&records->pool->is_stalled, __ATOMIC_RELAXED))
        __atomic_store_n(&records->pool->is_stalled, 0, __ATOMIC_RELAXED);
    records->tally.lost += pool_take_dropped(records->pool);
    poll_channels(records);
}

static inline int64_t next_time(const struct heap_records *records)
{
    int64_t record_ns = time_queue_earliest(&records->order), ending_ns = time_queue_earliest(&records->endings);
    return MIN(record_ns, ending_ns);
}

/* Up to the next record of another channel, or the next end of a process. */
static void read_run(struct heap_records *records, struct channel_reader *reader, int64_t time_ns)
{
    for (size_t left = LONGEST_RUN;
         left && peek_time(records, reader) && reader->time_ns <= time_ns && reader->time_ns <= next_time(records);
         left--)
        if (!take_record(records, reader))
            skip_damaged(records, reader);
    requeue(records, reader);
}

void heap_records_read(struct heap_records *records, int64_t time_ns)
{
    if (time_ns > records->polled_ns)
        poll_pool(records);
    while (next_time(records) <= time_ns) {
        if (next_time(records) < time_queue_earliest(&records->order))
            end_process(records);
        else
            read_run(records, time_queue_pop(&records->order, time_ns), time_ns);
        if (++records->runs % RUNS_FOR_PROGRESS == 0)
            __atomic_store_n(&records->pool->progress, records->runs, __ATOMIC_RELAXED);
    }
}
