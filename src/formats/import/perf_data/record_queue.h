/* Unpacks records and puts them in order of time. perf empties each CPU's ring in turn, and marks the end of a round:
 * no later record is older than the newest of the round before. */
#pragma once

#include "base/buffer.h"
#include "formats/import/perf_data/samples.h"
#include "process/time_queue.h"

struct perf_data_queue {
    struct perf_data_header *header;   /* gets perf's records, at once */
    struct perf_data_samples *samples; /* gets the kernel's, in order */

    struct time_queue waiting;
    size_t queued_bytes;
    int64_t latest_ns, round_end_ns;

    struct ZSTD_DCtx_s *decompressor;
    struct buffer inflated; /* the start of a record, between calls */
    uint64_t inflated_bytes;
};

/* Start with the first two fields set. */
void perf_data_queue_deinit(struct perf_data_queue *queue);

/* Takes one whole record of any type. `lasting` says that its bytes outlive the queue. */
struct error *perf_data_queue_add(struct perf_data_queue *queue, struct slice record, uint64_t offset, bool lasting)
    MUST_CHECK;
struct error *perf_data_queue_flush(struct perf_data_queue *queue) MUST_CHECK;
