/* Writes the heap's records. If the pool is full it waits, since a lost free spoils the figures; but not for a recorder
 * that has died or stalled. The record then counts as dropped. */
#pragma once

#include "base/macros.h"
#include "runtime/heap/layout.h"
#include "runtime/preload/process.h"

#pragma GCC visibility push(hidden)

extern __thread uint32_t writer_channel; /* the one that the thread took last */

/* All zeros at the start of a wait. */
struct writer_backoff {
    uint64_t progress;
    int64_t waited_ns, nap_ns;
};

/* Waits a little. False, and a record counts as dropped, once that is no use. */
bool writer_wait(struct writer_backoff *backoff);

void writer_count_drop(void);
void writer_introduce_thread(struct channel_writer *writer, uint64_t thread);
void writer_note_time(uint64_t *note);

#pragma GCC visibility pop

static inline __attribute__((always_inline)) bool writer_try(uint64_t thread, uint64_t head, const uint64_t *words,
                                                             size_t count)
{
    struct channel_writer writer;
    if (UNLIKELY(!channel_open(&writer, &heap_view, thread, &writer_channel)))
        return false;
    uint64_t time_ns = (uint64_t)process_stamp();
    uint64_t *note = pool_process_note(writer.pool, (uint32_t)(thread >> 32));
    if (UNLIKELY(__atomic_load_n(note, __ATOMIC_RELAXED) < time_ns))
        writer_note_time(note);
    struct pool_channel *channel = writer.channel;
    if (UNLIKELY(channel->last_thread != thread || channel->last_image != process_thread_known.image))
        writer_introduce_thread(&writer, thread);
    channel_add(&writer, time_ns);
    channel_add(&writer, head);
    for (size_t i = 0; i < count; i++)
        channel_add(&writer, words[i]);
    channel->last_thread = writer.has_failed ? 0 : thread;
    return channel_close(&writer);
}

/* `thread` is process_thread(). */
static inline __attribute__((always_inline)) bool writer_write(uint64_t thread, uint64_t head, const uint64_t *words,
                                                               size_t count)
{
    for (struct writer_backoff backoff = {0}; !writer_try(thread, head, words, count);)
        if (!writer_wait(&backoff))
            return false;
    return true;
}
