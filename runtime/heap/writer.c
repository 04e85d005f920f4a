#include "runtime/heap/writer.h"

/* The timeout is counted in naps, so that the time for which Ctrl-Z stops both sides is not held against the recorder.
 * They grow long, or a thousand threads that wait would leave it no CPU. */
#define FIRST_NAP_NS (250 * NS_PER_US)
#define LONGEST_NAP_NS (128 * NS_PER_MS)
#define TIMEOUT_NS (2 * NS_PER_SECOND)

/* Less than it takes to end one process and start the next, and enough that threads seldom write their shared note. */
#define NOTE_LEAD_NS (20 * NS_PER_US)

__thread uint32_t writer_channel;

void writer_count_drop(void)
{
    __atomic_fetch_add(&heap_view.pool->dropped, 1, __ATOMIC_RELAXED);
}

static void nap(int64_t nap_ns)
{
    if (calls_are_allowed(CALL_BIT(CALL_NAP))) {
        call_nap(nap_ns);
        return;
    }
    for (int64_t end_ns = process_now_ns() + nap_ns; process_now_ns() < end_ns;)
        continue;
}

bool writer_wait(struct writer_backoff *backoff)
{
    /* A recorder for which one thread has timed out is not waited for again until it has moved on. */
    static uint64_t stalled_at = UINT64_MAX;
    uint64_t progress = __atomic_load_n(&heap_view.pool->progress, __ATOMIC_RELAXED);
    if (progress != backoff->progress)
        backoff->waited_ns = 0;
    backoff->progress = progress;
    if (backoff->waited_ns > TIMEOUT_NS || runtime_state_of(&heap_view.pool->header) == RUNTIME_STOPPED)
        __atomic_store_n(&stalled_at, progress, __ATOMIC_RELAXED);
    if (progress == __atomic_load_n(&stalled_at, __ATOMIC_RELAXED)) {
        __atomic_store_n(&heap_view.pool->is_stalled, 1, __ATOMIC_RELAXED);
        writer_count_drop();
        return false;
    }
    backoff->nap_ns = MIN(MAX(2 * backoff->nap_ns, FIRST_NAP_NS), LONGEST_NAP_NS);
    backoff->waited_ns += backoff->nap_ns;
    nap(backoff->nap_ns);
    return true;
}

void writer_introduce_thread(struct channel_writer *writer, uint64_t thread)
{
    channel_add(writer, (uint64_t)process_stamp_ns);
    channel_add(writer, heap_head(HEAP_THREAD, 0, 0));
    channel_add(writer, thread);
    channel_add(writer, writer->channel->last_image = process_thread_known.image);
}

void writer_note_time(uint64_t *note)
{
    uint64_t noted = __atomic_load_n(note, __ATOMIC_RELAXED), now = (uint64_t)process_stamp_ns;
    while (noted < now &&
           !__atomic_compare_exchange_n(note, &noted, now + NOTE_LEAD_NS, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}
