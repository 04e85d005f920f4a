/* Units as other tools spell them. */
#pragma once

#include "profile/profile.h"

struct foreign_unit {
    struct slice name; /* sear's: every time is UNIT_NANOSECONDS, and no unit is UNIT_COUNT */
    int places;        /* the power of 10 that converts a value */
};

#define FOREIGN_COUNT ((struct foreign_unit){SLICE(UNIT_COUNT)})

/* Also reads "1e-3 count", as sear writes a scaled metric. */
struct foreign_unit foreign_unit_find(struct slice spelling);

/* The metric of this name and unit, marked as CPU time if its name says so. Fails past LIMIT_METRICS. */
struct error *foreign_metric(struct profile *profile, struct slice name, struct foreign_unit unit, uint32_t flags,
                             struct metric **metric) MUST_CHECK;
