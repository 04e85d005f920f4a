/* Student's t distribution, for any positive number of degrees of freedom. */
#pragma once

#include "base/vector.h"

/* The chance of a value at least as far from 0 as `t`. */
double student_p(double t, double degrees);

/* The positive `t` for which student_p() gives `p`. */
double student_critical(double p, double degrees);

/* The density at `t`, as a fraction of that at 0. */
double student_likelihood(double t, double degrees);

/* Critical values for one `p`. Finding one is slow, and a tree may ask for a million. Start with `{p}`. */
struct student_table {
    double p;
    VECTOR(double) by_eighths; /* of a degree of freedom; 0 until needed */
};

/* The degrees are rounded down, which raises the value a little. Memory grows with them. */
double student_table_critical(struct student_table *table, double degrees);
