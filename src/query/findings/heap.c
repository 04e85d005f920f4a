/* What a heap profile adds: memory that is never freed, and where the allocations come from. */
#include "profile/heap.h"

#include "query/findings/rule.h"

enum { LEAST_LEAK_BYTES = 256 << 10, LEAST_ALLOCATIONS = 100000 };
#define LEAST_LEAK_SHARE 0.05
#define LEAST_GROWTH 1.25
#define LEAST_TEMPORARY_SHARE 0.1

/* About the least that an allocation and its free cost, and the share of CPU time from which that matters. */
#define ALLOCATION_NS 20
#define LEAST_CPU_SHARE 0.1

/* Memory cannot be weighed against time. A leak of the whole peak ranks like half of the run. */
#define LEAK_STAKE 0.5

static int64_t selected_total(const struct finding_context *context, const char *metric)
{
    CLEANUP(query_destroy_at) struct query *query = finding_query(context, metric);
    return query ? query->total : 0;
}

/* Whether the heap ends well above the most that it held in the first half of the run. */
static bool keeps_growing(const struct profile *profile)
{
    int64_t middle_ns = profile->run.start_ns / 2 + profile->run.end_ns / 2;
    double early = 0, last = 0;
    vector_for_each (point, &profile->counter_values) {
        if (!slice_is(profile_slice(profile, point->name), COUNTER_HEAP_BYTES))
            continue;
        early = point->time_ns <= middle_ns ? MAX(early, point->value) : early;
        last = point->value;
    }
    return last > LEAST_GROWTH * early;
}

void find_leaks(const struct finding_context *context)
{
    CLEANUP(query_destroy_at) struct query *live = finding_query(context, METRIC_LIVE_BYTES);
    /* A program that is stopped from outside rightly holds its working set. */
    bool has_exited = context->profile->run.ending == RUN_EXITED;
    if (!live || !(has_exited || keeps_growing(context->profile)))
        return;
    struct top_site top = query_top_site(live);
    double share = (double)top.value / (double)MAX(selected_total(context, METRIC_PEAK_BYTES), MAX(live->total, 1));
    if (!top.site.function || top.value < LEAST_LEAK_BYTES || share < LEAST_LEAK_SHARE)
        return;
    struct draft draft = {context, {FINDING_LEAK, top.site, query_whole_metric(live), top.value, LEAK_STAKE * share}};
    draft_say_known_site(&draft, &draft.text, top.site, "%s from ", format_bytes(top.value).text);
    buffer_append_string(&draft.text, has_exited ? " was never freed" : " is still held, and the heap keeps growing");
    if (top.function_count > 1)
        buffer_printf(&draft.evidence, "%s in all is held at the end", format_bytes(live->total).text);
    draft_next_report(&draft, "--view callers", top.site.function);
    draft_submit(&draft, "Free it or give it an owner; if it is a cache, bound it. Data that lasts until exit is fine");
}

static void say_allocations(struct draft *draft, const struct query *count, struct top_site top)
{
    const struct finding_context *context = draft->context;
    struct buffer *out = &draft->text;
    int64_t temporaries = selected_total(context, METRIC_TEMPORARY_COUNT);
    buffer_printf(out, "%s allocations of %s on average", format_count((uint64_t)count->total).text,
                  format_bytes(selected_total(context, METRIC_ALLOC_BYTES) / count->total).text);
    if ((double)temporaries >= LEAST_TEMPORARY_SHARE * (double)count->total)
        buffer_printf(out, ", %s freed at once", format_share(temporaries, count->total, 0).text);
    draft_say_known_site(draft, out, top.site, "; %s come from ", format_share(top.value, count->total, 0).text);
}

static struct finding *allocation_finding(const struct finding_context *context)
{
    vector_for_each (finding, &context->findings->list)
        if (finding->kind == FINDING_ALLOCATION)
            return finding;
    return NULL;
}

/* Adds the counts to the finding that CPU time gave, or makes one from them alone. */
void find_many_allocations(const struct finding_context *context)
{
    CLEANUP(query_destroy_at) struct query *count = finding_query(context, METRIC_ALLOC_COUNT);
    if (!count || count->total <= 0)
        return;
    struct finding *timed = allocation_finding(context);
    double cost_ns = (double)count->total * ALLOCATION_NS;
    bool is_large = context->cpu && query_metric_is_time(context->cpu->metric) && count->total >= LEAST_ALLOCATIONS &&
                    cost_ns >= LEAST_CPU_SHARE * (double)context->cpu->total;
    if (!timed && !is_large)
        return;

    struct top_site top = query_top_site(count);
    double stake = MIN(cost_ns / context->whole, 1);
    struct draft draft = {context, {FINDING_ALLOCATION, top.site, query_whole_metric(count), top.value, stake}};
    say_allocations(&draft, count, top);
    draft_next_annotate(&draft);
    if (timed) {
        timed->evidence = arena_copy(&context->findings->text, buffer_slice(&draft.text));
        timed->next = arena_copy(&context->findings->text, buffer_slice(&draft.next));
        draft_deinit(&draft);
    } else {
        draft_submit(&draft, ALLOCATION_ADVICE);
    }
}
