#include "linux/perf_event/ring_merge.h"

#include <unistd.h>

enum { WORD = sizeof(uint64_t), HEADER_SIZE = sizeof(struct perf_event_header), SUFFIX_SIZE = 2 * WORD };

/* A ring with less room than this may have refused a record. */
enum { LARGE_RECORD = 128 };

struct ring_cursor {
    struct perf_event_mmap_page *control;
    uint64_t tail, head;
    struct ring_record record; /* at the tail */
    int64_t time_ns;           /* its time; INT64_MAX at the head */
};

void ring_merge_deinit(struct ring_merge *merge)
{
    memory_free(merge->cursors);
    time_queue_deinit(&merge->order);
}

static void peek(struct ring_cursor *cursor)
{
    struct ring_record *record = &cursor->record;
    cursor->time_ns = INT64_MAX;
    if (cursor->tail == cursor->head)
        return;
    record->start = cursor->tail & (record->ring_size - 1);
    memcpy(&record->header, record->data + record->start, HEADER_SIZE);
    size_t size = record->header.size;
    if (size < HEADER_SIZE + SUFFIX_SIZE || size % WORD || size > cursor->head - cursor->tail)
        cursor->tail = cursor->head;
    else
        cursor->time_ns = (int64_t)ring_record_word(record, size - WORD);
}

/* A thread's record is in its ring before the thread can cause another on any CPU. The time was read before the
 * heads, so no record from before it lacks its predecessor. Later ones may, and stay in their rings. */
bool ring_merge_read(struct ring_merge *merge, int64_t now_ns,
                     void (*take)(void *context, const struct ring_record *record, int64_t time_ns), void *context)
{
    size_t count = merge->rings->each.count;
    if (!merge->cursors)
        merge->cursors = memory_new_array(struct ring_cursor, count);
    bool was_full = false;
    for (size_t i = 0; i < count; i++) {
        struct perf_event_mmap_page *control = merge->rings->each.items[i].control;
        struct ring_cursor *cursor = &merge->cursors[i];
        *cursor = (struct ring_cursor){
            control,
            control->data_tail,
            __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE),
            {.data = (const char *)control + getpagesize(), .ring_size = merge->rings->size},
        };
        was_full |= cursor->head - cursor->tail + LARGE_RECORD > merge->rings->size;
        peek(cursor);
        if (cursor->time_ns <= now_ns)
            time_queue_push(&merge->order, cursor->time_ns, cursor);
    }
    for (struct ring_cursor *cursor; (cursor = time_queue_pop(&merge->order, now_ns));) {
        /* Records come in runs, as a switch out and the switch in do, which need not pass through the queue. */
        do {
            take(context, &cursor->record, cursor->time_ns);
            cursor->tail += cursor->record.header.size;
            peek(cursor);
        } while (cursor->time_ns <= now_ns && cursor->time_ns < time_queue_earliest(&merge->order));
        if (cursor->time_ns <= now_ns)
            time_queue_push(&merge->order, cursor->time_ns, cursor);
        else
            __atomic_store_n(&cursor->control->data_tail, cursor->tail, __ATOMIC_RELEASE);
    }
    return !was_full;
}
