#include "render/diff/parts.h"

#include <math.h>
#include <stdio.h>

enum { SHOWN_LINES = 5, SHOWN_CALLS = 4 };

/* Of the total: a call that one side lacks is worth a look from this size, even if chance could explain it. */
#define NOTABLE_SHARE 0.03

size_t diff_listed_functions(const struct comparison *comparison, const struct diff_report_options *options,
                             size_t default_limit, u32_vector *indexes)
{
    comparison_order(comparison, options->sorted ? options->order : DIFF_BY_RANK, indexes);
    size_t count = indexes->count;
    if (options->limit != DIFF_ALL_ROWS)
        indexes->count = (size_t)MIN(count, options->limit ? (uint64_t)options->limit : default_limit);
    return count;
}

struct error *diff_annotated_functions(const struct comparison *comparison, const struct diff_report_options *options,
                                       u32_vector *indexes)
{
    if (options->function)
        return comparison_find_functions(comparison, options->function, indexes);
    if (!comparison->causes.count)
        return NULL;
    const struct diff_cause *cause = comparison->causes.items;
    const struct diff_function *function = &comparison->functions.items[cause->function];
    bool on_both = function->total.value[DIFF_BASE] && function->total.value[DIFF_NEW];
    uint32_t shown = on_both && function->kind == FRAME_KIND_USER ? cause->function : cause->caller;
    if (shown != DIFF_NO_FUNCTION)
        vector_push(indexes, shown);
    return NULL;
}

static size_t count_larger(const diff_lines *lines, const struct diff_line *line)
{
    size_t count = 0;
    vector_for_each (other, lines)
        count += other->total.significant && fabs(other->total.delta) > fabs(line->total.delta);
    return count;
}

void diff_listed_lines(const struct comparison *comparison, uint32_t function, bool whole, diff_lines *lines)
{
    CLEANUP(vector_deinit) diff_lines all = {0};
    diff_function_lines(comparison, function, &all);
    lines->count = 0;
    if (!all.count || (!all.items->line[DIFF_BASE] && !all.items->line[DIFF_NEW]))
        return;
    vector_for_each (line, &all)
        if (whole || (line->total.significant && count_larger(&all, line) < SHOWN_LINES))
            vector_push(lines, *line);
}

void diff_listed_paths(struct diff_tree *tree, u32_vector *nodes)
{
    diff_tree_lone_calls(tree, nodes);
    const double *totals = tree->comparison->total.value;
    size_t kept = 0;
    vector_for_each (node, nodes) {
        const struct diff_change *change = &tree->nodes.items[*node].total;
        bool is_large = fabs(change->delta) >= NOTABLE_SHARE * fmax(totals[DIFF_BASE], totals[DIFF_NEW]);
        if (kept < DIFF_SHOWN_PATHS && (change->significant || is_large))
            nodes->items[kept++] = *node;
    }
    nodes->count = kept;
}

void diff_append_path(const struct diff_tree *tree, uint32_t node, bool full_names, struct buffer *out)
{
    CLEANUP(vector_deinit) u32_vector path = {0};
    diff_tree_path(tree, node, &path);
    size_t first = path.count > SHOWN_CALLS ? path.count - SHOWN_CALLS : 0;
    /* What starts a thread tells nothing. */
    while (first + 2 < path.count &&
           tree->comparison->functions.items[tree->nodes.items[path.items[first]].function].kind == FRAME_KIND_LIBRARY)
        first++;
    buffer_append_string(out, first ? "…" : "");
    for (size_t i = first; i < path.count; i++)
        buffer_printf(out, "%s%s", i ? " > " : "", diff_tree_name(tree, path.items[i], full_names));
}

struct formatted diff_format_shares(const struct comparison *comparison, const struct diff_change *change)
{
    struct formatted out = {""};
    if (diff_has_cost(change))
        snprintf(out.text, sizeof out.text, "%.12s → %5.12s", diff_format_share(comparison, change, DIFF_BASE).text,
                 diff_format_share(comparison, change, DIFF_NEW).text);
    return out;
}

struct formatted diff_format_judged(const struct comparison *comparison, const struct diff_change *change)
{
    struct formatted out = {""};
    if (diff_has_cost(change))
        snprintf(out.text, sizeof out.text, "%s%.37s", change->significant || !change->delta ? "" : "~",
                 diff_format_delta(comparison, change->delta).text);
    return out;
}

void diff_append_runs(const struct diff_side_facts *side, struct buffer *out)
{
    buffer_printf(out, "%zu run%s", side->run_count, side->run_count == 1 ? "" : "s");
    if (side->samples)
        buffer_printf(out, " of %s samples", format_count((uint64_t)round(side->samples)).text);
}

void diff_append_gate(const struct comparison *comparison, const struct diff_report_options *options,
                      struct buffer *out)
{
    const struct formatted relative = diff_format_relative(&comparison->total);
    const char *growth = relative.text;
    if (comparison_grew_past(comparison, options->gate))
        buffer_printf(out, "Failed: the total's change (%s) is above the limit of %g%%.", growth, options->gate * 100);
    else if (diff_relative(&comparison->total) > options->gate && comparison->basis == DIFF_BY_REPEATS)
        buffer_printf(out, "Passed: the total's change (%s) is above the limit of %g%%, but within noise. Add runs.",
                      growth, options->gate * 100);
    else
        buffer_printf(out, "Passed: the total's change (%s) is within the limit of %g%%.", growth, options->gate * 100);
}
