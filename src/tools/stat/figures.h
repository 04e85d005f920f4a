/* What `sear stat` measures, and the arithmetic on it. No I/O. */
#pragma once

#include "linux/perf_event/events.h"

/* The kernel's account of a process, which needs no permission. */
enum account {
    ACCOUNT_ELAPSED,
    ACCOUNT_USER,
    ACCOUNT_SYSTEM,
    ACCOUNT_PEAK_MEMORY,
    ACCOUNT_CPU,
    ACCOUNT_FAULTS,
    ACCOUNT_MINOR_FAULTS,
    ACCOUNT_MAJOR_FAULTS,
    ACCOUNT_SWITCHES,
    ACCOUNT_COUNT
};

/* One quantity over all runs. */
struct figure {
    const char *name, *unit;
    const struct event *event; /* NULL for the times and the peak memory */
    enum account account;      /* what stands in if the event cannot be counted, or ACCOUNT_COUNT */
    bool from_account;
    bool user_only;        /* the kernel's share could not be counted */
    struct error *problem; /* why there is no value; or NULL */
    u64_vector values;     /* of each run that counted it */
    double running;        /* the lowest share of a run for which it had a counter */
};

typedef VECTOR(struct figure) figure_list;

/* The times and the peak memory, then one for each of `events`, which must outlast the list. */
void figure_list_init(figure_list *figures, const event_list *events);
void figure_list_deinit(figure_list *figures);

/* As read() gives it. */
struct counter_reading {
    uint64_t value, enabled_ns, running_ns;
};

/* One thread's count, scaled up for the time that it had no counter. On a hybrid CPU there is a reading for each type
 * of core: all are enabled throughout, and each runs only while the thread is on its type. */
struct counter_reading counter_reading_scale(const struct counter_reading *readings, size_t count);

struct spread {
    double mean, deviation; /* the sample standard deviation; 0 for one run */
    uint64_t minimum, maximum;
};

struct spread figure_spread(const struct figure *figure);

struct ratio {
    const char *name; /* for JSON */
    const char *text; /* what follows the value */
    bool is_share;
    double value;
};

/* The ratio that puts a figure in proportion, such as instructions per cycle. False if the other term is missing. */
bool figure_ratio(const figure_list *figures, const struct figure *figure, struct ratio *ratio);
