#include "query/findings/rule.h"

static const struct {
    const char *name, *tag;
} kinds[FINDING_KIND_COUNT] = {
#define KIND(constant, name, tag) {name, tag},
#define RULE(function)
#include "query/findings/rules.inc"
};

static void (*const rules[])(const struct finding_context *) = {
#define KIND(constant, name, tag)
#define RULE(function) function,
#include "query/findings/rules.inc"
};

const char *finding_kind_name(enum finding_kind kind)
{
    return kinds[kind].name;
}

const char *finding_kind_tag(enum finding_kind kind)
{
    return kinds[kind].tag;
}

/* Rules need the library's frames. But a transform's call path may count on their being hidden. */
static bool must_show_library(const struct selection *selection)
{
    return selection->hide_library && !selection->transforms.count;
}

struct query *finding_query(const struct finding_context *context, const char *metric)
{
    if (!query_engine_find_metric(context->query->engine, metric))
        return NULL;
    struct query whole = *context->query;
    whole.selection.hide_library &= !must_show_library(&whole.selection);
    whole.selection.collapse_recursion = whole.selection.invert = false;
    return query_for_metric(&whole, metric);
}

/* CPU time; or in a profile without it, the selected metric if that is a measure of work. */
static const struct query_metric *find_cpu_metric(const struct query *query)
{
    const struct query_metric *metric = query_engine_find_metric(query->engine, "cpu");
    if (!metric && name_is_among(slice_from_string(query->metric->name),
                                 "samples cycles* cpu* instructions* Ir time weight ticks"))
        metric = query_whole_metric(query);
    /* Shares of a difference between profiles mean nothing. */
    return metric && metric->part_count && metric->parts[0]->magnitude == (uint64_t)metric->total ? metric : NULL;
}

void query_findings(const struct query *query, struct file_names files, struct findings *findings)
{
    *findings = (struct findings){0};
    struct finding_context context = {query, query->profile, files, findings};
    context.elapsed_ns = query->selection.zone ? 0 : query_duration_ns(query);
    const struct query_metric *metric = find_cpu_metric(query);
    const struct selection *selection = &query->selection;
    bool serves = metric && query_has_metric(query, metric->name) && !must_show_library(selection) &&
                  !selection->collapse_recursion && !selection->invert;
    CLEANUP(query_destroy_at) struct query *own = metric && !serves ? finding_query(&context, metric->name) : NULL;
    context.cpu = serves ? query : own;
    if (context.cpu) {
        attribution_init(&context.attribution, context.cpu);
        context.whole = (double)context.cpu->total;
    }
    if (query_has_waits(query)) {
        context.wait = query_engine_find_metric(query->engine, METRIC_NAME_WAIT);
        query_wait_summary(query, &context.waits);
        for (enum wait_class class = 0; class < WAIT_CLASS_COUNT; class ++)
            context.whole += (double)context.waits.active_ns[class];
    }
    context.whole = MAX(context.whole, 1);

    for (size_t i = 0; i < ARRAY_COUNT(rules); i++)
        rules[i](&context);
    attribution_deinit(&context.attribution);
    wait_summary_deinit(&context.waits);
}

void findings_deinit(struct findings *findings)
{
    vector_deinit(&findings->list);
    arena_deinit(&findings->text);
}
