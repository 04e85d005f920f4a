#include "query/diff/words.h"

#include <math.h>
#include <stdio.h>

#include "query/select/metric_format.h"

enum { LISTED_INLINED = 5 };

static struct formatted format_percent(double fraction, bool with_sign)
{
    struct formatted out;
    double percent = fmin(fabs(fraction) * 100, 1e12);
    const char *sign = !with_sign || percent < 0.05 ? "" : fraction < 0 ? "-" : "+";
    snprintf(out.text, sizeof out.text, "%s%.*f%%", sign,
             (percent < 9.95 && percent >= 0.05) || (percent >= 99.5 && percent < 99.95), percent);
    return out;
}

static int64_t to_integer(double value)
{
    return (int64_t)fmax(fmin(round(value), 9e18), -9e18);
}

struct formatted diff_format_value(const struct comparison *comparison, double value)
{
    if (comparison->scaling == DIFF_AS_SHARES)
        return format_percent(value ? value / comparison->total.value[DIFF_BASE] : 0, false);
    return format_metric(comparison->sides[DIFF_BASE].metric, to_integer(value));
}

struct formatted diff_format_delta(const struct comparison *comparison, double delta)
{
    struct formatted out;
    bool is_zero = comparison->scaling == DIFF_AS_SHARES ? !delta : !to_integer(delta);
    const char *sign = is_zero ? "" : delta < 0 ? "-" : "+";
    snprintf(out.text, sizeof out.text, "%s%.38s", sign, diff_format_value(comparison, fabs(delta)).text);
    return out;
}

struct formatted diff_format_relative(const struct diff_change *change)
{
    if (!change->value[DIFF_BASE] != !change->value[DIFF_NEW])
        return change->value[DIFF_NEW] ? (struct formatted){"new"} : (struct formatted){"gone"};
    return format_percent(diff_relative(change), true);
}

struct formatted diff_format_share(const struct comparison *comparison, const struct diff_change *change,
                                   enum diff_side side)
{
    double total = comparison->total.value[side];
    return format_share(total ? to_integer(change->value[side] / total * 1e9) : 0, total ? 1000000000 : 0, 1);
}

static bool total_changed(const struct comparison *comparison)
{
    return comparison->total.significant && comparison->scaling != DIFF_AS_SHARES;
}

const char *diff_outcome(const struct comparison *comparison)
{
    if (total_changed(comparison) && (comparison->basis == DIFF_BY_REPEATS || !comparison->drift_removed))
        return comparison->total.delta > 0 ? "up" : "down";
    double net = 0, gross = 0;
    vector_for_each (cause, &comparison->causes) {
        net += cause->change.delta;
        gross += fabs(cause->change.delta);
    }
    return !gross ? "same" : fabs(net) < gross / 3 ? "mixed" : net > 0 ? "up" : "down";
}

static const char *metric_title(const struct query_metric *metric)
{
    static const char *const titles[][2] = {
        {"cpu", "CPU time"},
        {"wall", "Wall-clock time"},
        {"wait", "Waiting time"},
        {"zone", "Time in zones"},
        {"alloc-bytes", "Allocated memory"},
        {"alloc-count", "The number of allocations"},
        {"peak-bytes", "Peak memory"},
        {"live-bytes", "Memory still held"},
        {"samples", "The number of samples"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(titles); i++)
        if (strcmp(metric->name, titles[i][0]) == 0)
            return titles[i][1];
    return metric->flags & METRIC_CPU_TIME ? "CPU time" : metric->name;
}

static void append_total(const struct comparison *comparison, struct buffer *out)
{
    const struct diff_change *total = &comparison->total;
    const char *title = metric_title(comparison->sides[DIFF_BASE].metric);
    double base = fabs(total->value[DIFF_BASE]);
    if (!total_changed(comparison))
        buffer_printf(out, "%s %s: ", title, total->margin ? "shows no clear change" : "did not change");
    else if (base)
        buffer_printf(out, "%s %s %s: ", title, total->delta > 0 ? "rose" : "fell",
                      format_percent(diff_relative(total), false).text);
    else
        buffer_printf(out, "%s rose: ", title);
    buffer_printf(out, "%s to %s", diff_format_value(comparison, total->value[DIFF_BASE]).text,
                  diff_format_value(comparison, total->value[DIFF_NEW]).text);
    if (total->margin && base) {
        buffer_append_string(out, " (");
        if (!total_changed(comparison))
            buffer_printf(out, "%s, ", format_percent(diff_relative(total), true).text);
        buffer_printf(out, "%.0f%% interval %s to %s%s)", DIFF_CONFIDENCE * 100,
                      format_percent(fmax((total->delta - total->margin) / base, -1), true).text,
                      format_percent((total->delta + total->margin) / base, true).text,
                      comparison->basis == DIFF_BY_SAMPLING ? ", from sampling alone" : "");
    }
    buffer_append_char(out, '.');
}

void diff_append_verdict(const struct comparison *comparison, struct buffer *out)
{
    const struct diff_change *steady = &comparison->steady_total;
    size_t count = comparison->causes.count;
    if (comparison->scaling == DIFF_AS_SHARES)
        buffer_append_string(out, "The metrics differ, so only shares are compared.");
    else
        append_total(comparison, out);
    if (!count)
        buffer_append_string(out, !total_changed(comparison) ? " No function changed by more than noise."
                                  : comparison->exact        ? " No single function accounts for it."
                                                             : " No function stands out from the rest.");
    else if (steady->significant && comparison->scaling != DIFF_AS_SHARES &&
             (!total_changed(comparison) || steady->delta * comparison->total.delta < 0))
        buffer_printf(out, " But %s against the rest, which is worth %s of the total.",
                      count == 1 ? "one function changed" : "some functions changed",
                      format_percent(diff_relative(steady), true).text);
    else if (!total_changed(comparison))
        buffer_printf(out, " %s changed against the rest.", count == 1 ? "One function" : "Some functions");
}

void diff_append_cause(const struct comparison *comparison, const struct diff_cause *cause, struct buffer *out)
{
    const struct diff_change *change = &cause->change;
    bool on_both = change->value[DIFF_BASE] && change->value[DIFF_NEW];
    buffer_append_string(out, diff_format_relative(change).text);
    if (on_both && change->margin)
        buffer_printf(out, " ±%s", format_percent(change->margin / change->value[DIFF_BASE], false).text);
    buffer_printf(out, " (%s)", diff_format_delta(comparison, change->delta).text);
    if (cause->callee != DIFF_NO_FUNCTION)
        buffer_printf(out, ", mostly in %s", comparison->functions.items[cause->callee].short_name);
    else if (on_both && comparison->functions.items[cause->function].kind == FRAME_KIND_USER)
        buffer_append_string(out, cause->in_self ? " in its own code" : " with what it calls");
    if (cause->caller != DIFF_NO_FUNCTION && cause->callee == DIFF_NO_FUNCTION)
        buffer_printf(out, ", under %s", comparison->functions.items[cause->caller].short_name);
}

static char *describe_basis(const struct comparison *comparison)
{
    if (comparison->basis == DIFF_BY_REPEATS)
        return string_printf("Judged against the spread between runs: %zu base, %zu new.%s",
                             comparison->sides[DIFF_BASE].run_count, comparison->sides[DIFF_NEW].run_count,
                             comparison->sequential ? " They were not interleaved, so the total's interval is widened."
                                                    : "");
    return string_printf("One run a side, so run-to-run noise is unknown. %s",
                         comparison->exact   ? "The metric has no sampling error."
                         : comparison->timed ? "Shares are judged against sampling error, with correlation in time."
                                             : "Shares are judged against sampling error; without times, samples "
                                               "are taken as independent.");
}

/* NULL if nothing needed it. */
static char *describe_scaling(const struct comparison *comparison)
{
    const struct diff_side_facts *base = &comparison->sides[DIFF_BASE], *new = &comparison->sides[DIFF_NEW];
    if (comparison->scaling == DIFF_AS_SHARES)
        return string_printf("Normalized to shares: the base measures %s (%s), and the new side %s (%s).",
                             base->metric->name, base->metric->unit, new->metric->name, new->metric->unit);
    if (comparison->scaling == DIFF_PER_DURATION)
        return string_printf("Normalized for length: the recordings cover %s and %s of a program that ran on, so "
                             "figures are per %s.",
                             format_duration(to_integer(base->duration_ns)).text,
                             format_duration(to_integer(new->duration_ns)).text,
                             format_duration(to_integer(base->duration_ns)).text);
    if (base->rate_hz && new->rate_hz && fabs(new->rate_hz / base->rate_hz - 1) > 0.05 && !comparison->exact)
        return string_printf("Normalized for rate: the samples, at %.0f and %.0f Hz, are weighed by their periods.",
                             base->rate_hz, new->rate_hz);
    return NULL;
}

static char *describe_drift(const struct comparison *comparison)
{
    if (comparison->drift_significant)
        return string_printf("Most code changed alike, by %s, as it does with other input, compiler flags or hardware.",
                             format_percent(comparison->drift, true).text);
    if (!comparison->drift_removed || fabs(comparison->drift) < 0.005 || comparison->scaling == DIFF_AS_SHARES)
        return NULL;
    return string_printf("Normalized for drift: most code moved alike, by %s, as when the machine's speed or a run's "
                         "length varies. Functions' changes leave that out.",
                         format_percent(comparison->drift, true).text);
}

static char *describe_inlining(const struct comparison *comparison)
{
    size_t count = comparison->inlined.count;
    if (!count)
        return NULL;
    struct buffer text = {0};
    buffer_append_string(&text, "Inlined on one side, so charged to the caller on both: ");
    for (size_t i = 0; i < MIN(count, LISTED_INLINED); i++)
        buffer_printf(&text, "%s%s", i ? ", " : "", comparison->inlined.items[i]);
    if (count > LISTED_INLINED)
        buffer_printf(&text, " and %zu more", count - LISTED_INLINED);
    buffer_append_char(&text, '.');
    return buffer_take_string(&text);
}

void diff_list_notes(const struct comparison *comparison, owned_strings *notes)
{
    char *all[] = {describe_basis(comparison), describe_scaling(comparison), describe_drift(comparison),
                   describe_inlining(comparison)};
    for (size_t i = 0; i < ARRAY_COUNT(all); i++)
        if (all[i])
            vector_push(notes, all[i]);
}
