/* What a perf.data file says about its events, its binaries and its run. A file has that in tables, and a stream in
 * records of perf's own. A cursor is left failed by damage. */
#pragma once

#include "base/cursor.h"
#include "process/perf_record.h"

/* The records that perf adds to the kernel's. */
enum {
    PERF_DATA_ATTRIBUTES = 64,
    PERF_DATA_TRACING_DATA = 66,
    PERF_DATA_BUILD_ID = 67,
    PERF_DATA_FINISHED_ROUND = 68,
    PERF_DATA_AUXILIARY_TRACE = 71,
    PERF_DATA_EVENT_UPDATE = 78,
    PERF_DATA_FEATURE = 80,
    PERF_DATA_COMPRESSED = 81,
    PERF_DATA_COMPRESSED_2 = 83,
};

struct perf_data_event {
    struct perf_layout layout;
    string_id name;
    bool inherited;        /* each thread counts for itself */
    struct metric *metric; /* NULL until its first sample */
};

/* Start with the first field set. */
struct perf_data_header {
    struct profile *profile; /* gets the facts of the run */
    VECTOR(struct perf_data_event) events;
    struct u64_map event_of_id;
    struct u64_map build_ids; /* raw, as strings of the profile, by the hash of a path */
};

void perf_data_header_deinit(struct perf_data_header *header);

void perf_data_header_add_event(struct perf_data_header *header, struct slice attributes, struct cursor ids);
void perf_data_header_read_feature(struct perf_data_header *header, uint64_t feature, struct cursor *cursor);

/* Takes a record of perf's own, and ignores one that describes nothing. False if it is damaged. */
bool perf_data_header_read_record(struct perf_data_header *header, struct slice record);

/* The event with this id, else the first; NULL if there is none. */
struct perf_data_event *perf_data_header_event(const struct perf_data_header *header, uint64_t id);

/* The same for one of the kernel's records. */
struct perf_data_event *perf_data_header_event_of(const struct perf_data_header *header, struct slice record);

/* Raw; empty if the file lists none. */
struct slice perf_data_header_build_id(const struct perf_data_header *header, struct slice path);

/* The CPU that recorded; NULL for one that cannot be unwound. */
const struct unwind_cpu *perf_data_header_cpu(const struct perf_data_header *header);
