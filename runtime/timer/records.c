#include "runtime/timer/records.h"

#include "runtime/preload/process.h"

bool timer_records_are_wanted(void)
{
    return timer_view.pool && process_image && runtime_state_of(&timer_view.pool->header) != RUNTIME_STOPPED &&
           calls_are_allowed(CALL_BIT(CALL_READ_CLOCK)) && process_thread();
}

static bool count_drop(void)
{
    __atomic_fetch_add(&timer_view.pool->dropped, 1, __ATOMIC_RELAXED);
    return false;
}

bool timer_record_open(struct timer_writer *writer, enum timer_record_type type, uint64_t thread, int64_t time_ns)
{
    static __thread uint32_t preferred;
    if (!channel_open(&writer->channel, &timer_view, process_thread(), &preferred))
        return count_drop();

    /* Room is kept for threads and mappings, without which later samples would be of no use. */
    if (type == TIMER_SAMPLE)
        writer->channel.cell_limit -= writer->channel.cell_limit / 8;
    writer->head = channel_add(&writer->channel, type);
    channel_add(&writer->channel, (uint64_t)time_ns);
    channel_add(&writer->channel, thread);
    writer->start = writer->channel.position;
    return true;
}

bool timer_record_close(struct timer_writer *writer, size_t padding)
{
    *writer->head |= (writer->channel.position - writer->start - padding) << 32;
    return channel_close(&writer->channel) || count_drop();
}

void timer_record_write(enum timer_record_type type, uint64_t thread, int64_t time_ns, const void *payload, size_t size)
{
    struct timer_writer writer;
    if (!timer_record_open(&writer, type, thread, time_ns))
        return;
    channel_add_from(&writer.channel, channel_copy, (uint64_t)payload, size);
    timer_record_close(&writer, 0);
}
