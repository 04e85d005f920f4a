/* A wide plateau: one function that takes much of the time itself. */
#include "query/findings/rule.h"

#define LEAST_SHARE 0.25
#define MOST_OF_IT 0.5

enum { MOST_HOTSPOTS = 2 };

static void report_own(const struct finding_context *context, function_id function)
{
    struct charge_sum sum = attribution_sum(&context->attribution, CAUSE_BIT(CAUSE_NONE), 0, function);
    struct draft draft = draft_for_share(context, FINDING_HOTSPOT, sum.weight.value, sum.top.site, " is in ");
    draft_say_site(&draft, &draft.text, sum.top.site);

    bool is_in_call = (double)sum.calls[0].value >= MOST_OF_IT * (double)sum.weight.value;
    if (is_in_call) {
        buffer_append_string(&draft.evidence, "That counts the templates that it calls: ");
        draft_say_calls(&draft, &draft.evidence, &sum);
    } else if ((double)sum.top.line_value >= NEARLY_ALL * (double)sum.weight.value) {
        buffer_append_string(&draft.evidence, "Nearly all of it is on that line");
    } else if (sum.top.site.line) {
        buffer_printf(&draft.evidence, "%s is on that line", draft_share(&draft, sum.top.line_value).text);
    }
    if (sum.top.site.line || is_in_call)
        draft_next_annotate(&draft);
    else
        draft_next_report(&draft, "--view callers", function);
    draft_submit(&draft, is_in_call ? "Call it less often, or choose another algorithm or container"
                                    : "Call it less often, or look at its algorithm and how it walks memory");
}

static void report_called(const struct finding_context *context, function_id function)
{
    struct charge_sum sum = attribution_sum(&context->attribution, CAUSE_BIT(CAUSE_LIBRARY), function, 0);
    struct draft draft = draft_for_share(context, FINDING_HOTSPOT, sum.weight.value, sum.top.site, " is in ");
    draft_say_call(&draft, &draft.text, function);
    const char *module = query_function_module(context->query, function);
    if (module[0] && !profile_function_is_unnamed(context->profile, function))
        buffer_printf(&draft.text, " (%s)", module);
    draft_say_top_site(&draft, &draft.text, sum.weight.value, sum.top);
    draft_next_report(&draft, "--view callers", function);
    draft_submit(&draft, "Call it less often, or on less data; keep results that are needed again");
}

void find_hotspots(const struct finding_context *context)
{
    const struct attribution *attribution = &context->attribution;
    CLEANUP(tally_deinit) struct tally functions = {0};
    vector_for_each (charge, &attribution->charges) {
        struct blame blame = charge->blame;
        function_id function = blame.cause ? blame.call : attribution_function(attribution, blame.site);
        if (blame.cause <= CAUSE_LIBRARY && query_function_kind(context->cpu, function) != FRAME_KIND_SYNTHETIC)
            tally_add(&functions, pack_ids(blame.cause, function), charge->weight.value);
    }
    struct tallied top[MOST_HOTSPOTS];
    tally_top(&functions, top, MOST_HOTSPOTS);
    for (size_t i = 0; i < MOST_HOTSPOTS && finding_is_large(context, top[i].value, LEAST_SHARE); i++)
        (top[i].key >> 32 ? report_called : report_own)(context, (function_id)top[i].key);
}
