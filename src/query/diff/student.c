#include "query/diff/student.h"

#include <math.h>

enum { MAX_TERMS = 400, MAX_STEPS = 100 };

static double log_beta(double a, double b)
{
    int sign;
    return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

static double away_from_zero(double value)
{
    return fabs(value) < 1e-300 ? 1e-300 : value;
}

/* The regularized incomplete beta function as a continued fraction, by Lentz's method. It converges quickly for `x`
 * below (a + 1) / (a + b + 2). */
static double incomplete_beta(double a, double b, double x)
{
    double fraction = 1, upper = 1, lower = 0;
    for (int term = 1; term < MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double numerator = (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + term - 1) * (a + term));
        lower = 1 / away_from_zero(1 + numerator * lower);
        upper = away_from_zero(1 + numerator / upper);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-12)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) - log_beta(a, b)) / (a * fraction);
}

double student_p(double t, double degrees)
{
    double a = degrees / 2, x = degrees / (degrees + t * t);
    if (x <= 0 || x >= 1)
        return x >= 1;
    return x < (a + 1) / (a + 2.5) ? incomplete_beta(a, 0.5, x) : 1 - incomplete_beta(0.5, a, 1 - x);
}

double student_likelihood(double t, double degrees)
{
    return pow(1 + t * t / degrees, -(degrees + 1) / 2);
}

/* Newton's method. The tail is convex, so from 0 it never overshoots. */
double student_critical(double p, double degrees)
{
    double peak = exp(-log_beta(degrees / 2, 0.5)) / sqrt(degrees), t = 0;
    for (int i = 0; i < MAX_STEPS; i++) {
        double step = (student_p(t, degrees) - p) / (2 * peak * student_likelihood(t, degrees));
        t += step;
        if (step < 1e-6 * t)
            break;
    }
    return t;
}

double student_table_critical(struct student_table *table, double degrees)
{
    size_t eighths = (size_t)(degrees * 8 + 1e-6);
    if (eighths >= table->by_eighths.count)
        vector_resize(&table->by_eighths, eighths + 1);
    double *critical = &table->by_eighths.items[eighths];
    if (!*critical)
        *critical = student_critical(table->p, (double)eighths / 8);
    return *critical;
}
