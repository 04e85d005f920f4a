/* CPU time that the system spends on the program's behalf: allocating, throwing, copying and faulting. */
#include "query/findings/rule.h"

#define LEAST_SHARE 0.15
#define LEAST_EXCEPTION_SHARE 0.05

/* For faults that were counted but not timed: about the least that one costs. */
#define FAULT_NS 500

static struct draft begin(const struct finding_context *context, enum finding_kind kind, const struct charge_sum *sum,
                          const char *words)
{
    struct draft draft = draft_for_share(context, kind, sum->weight.value, sum->top.site, words);
    draft_say_top_site(&draft, &draft.text, sum->weight.value, sum->top);
    return draft;
}

static void find_cause(const struct finding_context *context, enum finding_kind kind, enum cause cause,
                       double least_share, const char *words, const char *advice)
{
    if (!finding_is_large(context, context->attribution.by_cause[cause].value, least_share))
        return;
    struct charge_sum sum = attribution_sum(&context->attribution, CAUSE_BIT(cause), 0, 0);
    struct draft draft = begin(context, kind, &sum, words);
    if (cause != CAUSE_ALLOCATION || !draft_next_rerun(&draft, "--heap"))
        draft_next_report(&draft, "--view callers", (function_id)sum.calls[0].key);
    draft_submit(&draft, advice);
}

void find_allocation(const struct finding_context *context)
{
    find_cause(context, FINDING_ALLOCATION, CAUSE_ALLOCATION, LEAST_SHARE, " is malloc and free", ALLOCATION_ADVICE);
}

void find_exceptions(const struct finding_context *context)
{
    find_cause(context, FINDING_EXCEPTION, CAUSE_EXCEPTION, LEAST_EXCEPTION_SHARE, " is throwing exceptions",
               "Return a value for failures that are expected");
}

void find_copies(const struct finding_context *context)
{
    find_cause(context, FINDING_COPY, CAUSE_COPY, LEAST_SHARE, " is memcpy and memmove",
               "Pass a reference or a view, move instead of copying, or work in place");
}

static const char fault_advice[] = "Keep memory and reuse it, instead of mapping it afresh; or use huge pages";

/* An ordinary user cannot sample the kernel's work on a fault, but can sample the event. */
static void find_counted_faults(const struct finding_context *context)
{
    const struct query *cpu = context->cpu;
    CLEANUP(query_destroy_at) struct query *faults = finding_query(context, "page-faults");
    if (!faults || !cpu || cpu->total <= 0 || !query_metric_is_time(cpu->metric) || faults->metric->scale ||
        (double)faults->total * FAULT_NS < LEAST_SHARE / 3 * (double)cpu->total)
        return;
    int64_t cost_ns = MIN(context->attribution.by_cause[CAUSE_UNSAMPLED].value, context->profile->run.system_ns);
    if ((double)cost_ns < LEAST_SHARE * (double)cpu->total || cost_ns < 20 * NS_PER_MS)
        return;
    struct top_site top = query_top_site(faults);
    struct draft draft = draft_for_cpu(context, FINDING_PAGE_FAULT, cost_ns, top.site);
    draft.finding.metric = query_whole_metric(faults);
    draft.finding.value = faults->total;
    buffer_printf(&draft.text, "%s page faults", format_metric(faults->metric, faults->total).text);
    draft_say_known_site(&draft, &draft.text, top.site, "; %s are under ",
                         format_share(top.value, faults->total, 0).text);
    draft_say_share(&draft, &draft.evidence, cost_ns);
    buffer_append_string(&draft.evidence, " is in the kernel");
    draft_next_annotate(&draft);
    draft_submit(&draft, fault_advice);
}

void find_page_faults(const struct finding_context *context)
{
    if (!finding_is_large(context, context->attribution.by_cause[CAUSE_PAGE_FAULT].value, LEAST_SHARE)) {
        if (!context->profile->quality.kernel_stacks)
            find_counted_faults(context);
        return;
    }
    struct charge_sum sum = attribution_sum(&context->attribution, CAUSE_BIT(CAUSE_PAGE_FAULT), 0, 0);
    struct draft draft = begin(context, FINDING_PAGE_FAULT, &sum, " is page faults");
    if (context->profile->run.peak_memory_bytes)
        buffer_printf(&draft.evidence, "Memory peaked at %s",
                      format_bytes((int64_t)context->profile->run.peak_memory_bytes).text);
    draft_next_annotate(&draft);
    draft_submit(&draft, fault_advice);
}
