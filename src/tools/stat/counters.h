/* The perf events behind one run's figures. */
#pragma once

#include "tools/stat/figures.h"

struct open_counter {
    struct figure *figure;
    uint32_t thread;
    int fd;
};

/* All zeros is an empty set. One thread's counters for one figure are adjacent. */
typedef VECTOR(struct open_counter) counter_set;

/* Counts each figure's event on `threads`, and on all that they start: from their next exec if `on_exec`, else at once.
 * A figure whose event is refused falls back on user mode, or on its account, or gets a `problem`. */
void counter_set_open(counter_set *counters, figure_list *figures, const u32_vector *threads, bool on_exec);

/* Adds this run's value to each figure that has counters. */
void counter_set_read(const counter_set *counters);

void counter_set_deinit(counter_set *counters);
