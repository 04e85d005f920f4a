/* Turns the kernel's records into rows, through the tracker that a recording uses too. */
#pragma once

#include "formats/import/importer.h"
#include "formats/import/perf_data/header.h"

struct perf_data_samples {
    struct perf_data_header *header;
    struct debug_search search;
    struct tracker *tracker; /* made at the first record, by when a stream has named its CPU */
    const struct unwind_cpu *cpu;
    struct u64_map counter_values; /* the last of each counter that samples read */
    uint64_t count, lost_records, lost_samples;
};

/* Start with the first two fields set. */
void perf_data_samples_deinit(struct perf_data_samples *samples);

/* Takes one of the kernel's records, in order of time. The header must have an event. */
struct error *perf_data_samples_add(struct perf_data_samples *samples, struct slice bytes) MUST_CHECK;

/* Waits for the names, and completes the profile's quality. */
void perf_data_samples_finish(struct perf_data_samples *samples);
