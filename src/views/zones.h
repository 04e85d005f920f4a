#pragma once

#include "query/zones/zones.h"
#include "views/model/report.h"

/* It starts with its cost. */
struct zone_row {
    struct zone_cost cost;
    string_id file;
    uint32_t line;
    uint32_t category, split;
    int64_t split_ns; /* CPU and wait together */
};

struct instance_row {
    struct span span; /* with its start from that of the run */
    string_id name, thread, text;
    uint32_t tid;
    bool is_unfinished;

    /* For the outliers of text alone. */
    uint32_t index; /* into the profile's spans */
    int64_t excess_ns, cpu_ns, wait_ns, split_ns;
};

extern const struct table_type zones_table;
extern const struct row_type instance_rows;

struct instance_row describe_instance(const struct profile *profile, const struct span *span);
