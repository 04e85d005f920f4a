#include "formats/import/perf_data/record_queue.h"

#include <inttypes.h>
#include <zstd.h>

enum { MAX_QUEUED_BYTES = 512 << 20, INFLATE_STEP_BYTES = 128 << 10, HEADER_BYTES = sizeof(struct perf_event_header) };

struct waiting_record {
    struct slice bytes;
    uint64_t offset;
    size_t cost;
    char copy[];
};

void perf_data_queue_deinit(struct perf_data_queue *queue)
{
    vector_for_each (queued, &queue->waiting.heap)
        memory_free(queued->item);
    time_queue_deinit(&queue->waiting);
    ZSTD_freeDCtx(queue->decompressor);
    buffer_deinit(&queue->inflated);
}

static struct error *at_offset(struct error *error, uint64_t offset)
{
    return error_wrap(error, "offset %" PRIu64, offset);
}

/* Up to a time, and beyond it while the queue is too large, as it gets in files without rounds. */
static struct error *apply_until(struct perf_data_queue *queue, int64_t limit_ns)
{
    for (;;) {
        AUTO_FREE struct waiting_record *record =
            time_queue_pop(&queue->waiting, queue->queued_bytes > MAX_QUEUED_BYTES ? INT64_MAX : limit_ns);
        if (!record)
            return NULL;
        queue->queued_bytes -= record->cost;
        TRY(at_offset(perf_data_samples_add(queue->samples, record->bytes), record->offset));
    }
}

struct error *perf_data_queue_flush(struct perf_data_queue *queue)
{
    return apply_until(queue, INT64_MAX);
}

static struct error *enqueue(struct perf_data_queue *queue, struct slice bytes, uint64_t offset, bool lasting)
{
    const struct perf_data_event *event = perf_data_header_event_of(queue->header, bytes);
    if (!event)
        return at_offset(error_create(ERROR_BAD_INPUT, "a record comes before any event is described"), offset);
    const struct perf_layout *layout = &event->layout;
    int64_t time_ns = layout->sample_id_all ? perf_record_time(layout, bytes) : 0;
    if (time_ns <= 0)
        return at_offset(perf_data_samples_add(queue->samples, bytes), offset);

    size_t cost = sizeof(struct waiting_record) + (lasting ? 0 : bytes.size);
    struct waiting_record *record = memory_alloc(cost);
    *record = (struct waiting_record){bytes, offset, cost};
    if (!lasting)
        record->bytes.data = memcpy(record->copy, bytes.data, bytes.size);
    time_queue_push(&queue->waiting, time_ns, record);
    queue->queued_bytes += cost;
    queue->latest_ns = MAX(queue->latest_ns, time_ns);
    return apply_until(queue, 0);
}

static struct error *accept_plain(struct perf_data_queue *queue, struct slice record, uint64_t offset, bool lasting)
{
    struct cursor body = cursor_over(record.data, record.size);
    uint32_t type = (uint32_t)cursor_u64(&body);
    if (type < PERF_DATA_ATTRIBUTES)
        return enqueue(queue, record, offset, lasting);

    if (type == PERF_DATA_FINISHED_ROUND) {
        TRY(apply_until(queue, queue->round_end_ns));
        queue->round_end_ns = queue->latest_ns;
    } else if (!perf_data_header_read_record(queue->header, record)) {
        return at_offset(error_create(ERROR_BAD_INPUT, "a record of type %u is damaged", type), offset);
    }
    return NULL;
}

/* A record may be split between two compressed ones, so the last few bytes can stay behind. */
static struct error *accept_inflated(struct perf_data_queue *queue, uint64_t offset)
{
    struct slice rest = buffer_slice(&queue->inflated);
    while (rest.size >= HEADER_BYTES) {
        struct perf_event_header header;
        memcpy(&header, rest.data, sizeof header);
        if (header.size < HEADER_BYTES)
            return at_offset(error_create(ERROR_BAD_INPUT, "a compressed record is too short"), offset);
        if (header.size > rest.size)
            break;
        TRY(accept_plain(queue, slice_take(rest, header.size), offset, false));
        rest = slice_skip(rest, header.size);
    }
    buffer_consume(&queue->inflated, queue->inflated.size - rest.size);
    return NULL;
}

/* All the compressed records of a file are one zstd stream. */
static struct error *inflate(struct perf_data_queue *queue, struct slice compressed, uint64_t offset)
{
    if (!queue->decompressor && !(queue->decompressor = ZSTD_createDCtx()))
        return error_create(ERROR_FAILED, "cannot start zstd");
    ZSTD_inBuffer in = {compressed.data, compressed.size};
    for (bool full = true; full || in.pos < in.size;) {
        ZSTD_outBuffer out = {buffer_reserve(&queue->inflated, INFLATE_STEP_BYTES), INFLATE_STEP_BYTES};
        size_t result = ZSTD_decompressStream(queue->decompressor, &out, &in);
        if (ZSTD_isError(result))
            return at_offset(error_create(ERROR_BAD_INPUT, "damaged zstd data: %s", ZSTD_getErrorName(result)), offset);
        queue->inflated.size += out.pos;
        queue->inflated_bytes += out.pos;
        full = out.pos == out.size;

        /* Copies of a stack are alike and mostly empty, so they shrink far more than text does. */
        if (queue->inflated_bytes > LIMIT_EXPANSION_FLOOR && queue->inflated_bytes / (10 * LIMIT_EXPANSION) > offset)
            return at_offset(
                error_create(ERROR_BAD_INPUT, "compressed records grow more than %d times", 10 * LIMIT_EXPANSION),
                offset);
        TRY(accept_inflated(queue, offset));
    }
    return NULL;
}

struct error *perf_data_queue_add(struct perf_data_queue *queue, struct slice record, uint64_t offset, bool lasting)
{
    struct cursor body = cursor_over(record.data, record.size);
    uint32_t type = (uint32_t)cursor_u64(&body);
    if (type != PERF_DATA_COMPRESSED && type != PERF_DATA_COMPRESSED_2)
        return accept_plain(queue, record, offset, lasting);
    struct slice compressed =
        cursor_slice(&body, type == PERF_DATA_COMPRESSED ? cursor_remaining(&body) : cursor_u64(&body));
    if (body.failed)
        return at_offset(error_create(ERROR_BAD_INPUT, "a compressed record is too short"), offset);
    return inflate(queue, compressed, offset);
}
