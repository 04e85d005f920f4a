/* What makes the profile itself hard to trust. */
#include "base/shell.h"
#include "query/findings/rule.h"

#define LEAST_LOST 0.01
#define LEAST_TRUNCATED 0.05
#define LEAST_UNNAMED 0.2
#define LEAST_UNSAMPLED 0.1

/* Of the elapsed time. A program that mostly waits has few samples, and needs no more. */
#define LEAST_BUSY 0.1

/* The time in doubt is not time to be saved, so it ranks below a problem of the same size. */
#define DOUBT_WEIGHT 0.25

/* With this many, a share of a half is good to about 10 points either way, 19 times in 20. With half as many, the
 * doubt comes before all that they show. */
enum { ENOUGH_SAMPLES = 100 };

static struct draft begin(const struct finding_context *context, double share)
{
    int64_t total = context->cpu->total;
    struct draft draft = draft_for_cpu(context, FINDING_QUALITY, share < 1 ? (int64_t)(share * (double)total) : total,
                                       (struct code_site){0});
    draft.finding.stake *= DOUBT_WEIGHT;
    return draft;
}

static void next_rerun(struct draft *draft, const char *words)
{
    if (!draft_next_rerun(draft, words))
        draft_next_report(draft, "--view threads", 0);
}

static void check_sample_count(const struct finding_context *context)
{
    const struct query *cpu = context->cpu;
    bool counts_samples = context->profile->quality.engine || strcmp(cpu->metric->name, "samples") == 0 ||
                          (cpu->metric->flags & METRIC_TIMED);
    if (!counts_samples || cpu->samples >= ENOUGH_SAMPLES || !cpu->total || cpu->metric->scale ||
        (!cpu->samples && !context->profile->quality.engine) ||
        (query_metric_is_time(cpu->metric) && context->elapsed_ns > NS_PER_SECOND / 4 &&
         (double)cpu->total + (double)context->waits.active_ns[WAIT_PREEMPTED] <
             LEAST_BUSY * (double)context->elapsed_ns))
        return;
    struct draft draft = begin(context, 1);
    if (cpu->samples < ENOUGH_SAMPLES / 2)
        draft.finding.stake /= DOUBT_WEIGHT;
    buffer_printf(&draft.text, "Only %s sample%s, so every share is rough", format_count(cpu->samples).text,
                  cpu->samples == 1 ? "" : "s");
    next_rerun(&draft, "-F 9999");
    draft_submit(&draft, "Give the program more work, or sample more often");
}

static void check_loss(const struct finding_context *context, double samples)
{
    const struct quality *quality = &context->profile->quality;
    double share = (double)quality->lost / (samples + (double)quality->lost);
    if (share < LEAST_LOST)
        return;
    struct draft draft = begin(context, share);
    buffer_printf(&draft.text, "%s samples were lost, %.0f%% of all", format_count(quality->lost).text, 100 * share);
    AUTO_FREE char *words = string_printf("-F %u", MAX((quality->rate_hz ? quality->rate_hz : 999) / 4, 1));
    next_rerun(&draft, words);
    draft_submit(&draft, "The recorder fell behind: sample less often, or leave it a core");
}

static void next_doctor(struct draft *draft)
{
    if (draft->context->profile->run.origin) {
        draft_next_report(draft, "--view modules", 0);
        return;
    }
    buffer_append_string(&draft->next, "sear doctor");
    draft_append_ssh(draft);
}

static void check_truncation(const struct finding_context *context)
{
    static const char *const remedies[TRUNCATION_COUNT] = {
        [TRUNCATION_STACK_COPY] = "The stacks were deeper than the copy; the bpf engine, as root, copies all of them",
        [TRUNCATION_NO_RULE] = "Some code has no unwind tables: build it with -fasynchronous-unwind-tables",
        [TRUNCATION_NO_MAPPING] = "They lead into code made at run time: have the JIT keep frame pointers",
        [TRUNCATION_BAD_RULE] = "Some unwind tables are wrong, as those of hand-written assembly often are",
        [TRUNCATION_DEPTH_LIMIT] = "The stacks have more frames than sear keeps",
        [TRUNCATION_NO_USER_STATE] = "Processes were starting or ending, and had no stack to read",
    };
    const struct quality *quality = &context->profile->quality;
    double truncated = (double)quality_truncated(quality), share = truncated / (truncated + (double)quality->complete);
    if (truncated < 10 || share < LEAST_TRUNCATED)
        return;
    size_t reason = 0;
    for (size_t other = 1; other < TRUNCATION_COUNT; other++)
        reason = quality->truncated[other] > quality->truncated[reason] ? other : reason;
    struct draft draft = begin(context, share);
    buffer_printf(&draft.text, "%.0f%% of stacks do not reach their root, so their callers' totals are too low",
                  100 * share);
    next_doctor(&draft);
    draft_submit(&draft, remedies[reason] ? remedies[reason] : "Record with sear, which needs no frame pointers");
}

static void check_names(const struct finding_context *context)
{
    const struct profile *profile = context->profile;
    CLEANUP(tally_deinit) struct tally modules = {0};
    int64_t unnamed = 0;
    vector_for_each (charge, &context->attribution.charges) {
        struct blame blame = charge->blame;
        function_id leaf = blame.call ? blame.call : attribution_function(&context->attribution, blame.site);
        const struct function *function = &profile->functions.items[leaf];
        if (blame.cause > CAUSE_LIBRARY || !(function->flags & FUNCTION_UNNAMED))
            continue;
        unnamed += charge->weight.value;
        tally_add(&modules, function->module, charge->weight.value);
    }
    if (!finding_is_large(context, unnamed, LEAST_UNNAMED))
        return;
    const struct module *module = &profile->modules.items[tally_largest(&modules).key];
    struct draft draft = begin(context, (double)unnamed / (double)context->cpu->total);
    draft_say_share(&draft, &draft.text, unnamed);
    buffer_append_string(&draft.text, " is in code without symbols");
    if (module->name)
        buffer_printf(&draft.text, ", mostly in %s", profile_text(profile, module->name));
    if (profile->run.origin || context->files.count > 1) {
        draft_next_report(&draft, "--view modules", 0);
    } else {
        const char *file = context->files.count ? context->files.names[0] : "profile.sear";
        buffer_append_string(&draft.next, file[0] == '-' ? "sear symbolize ./" : "sear symbolize ");
        shell_append_word(&draft.next, slice_from_string(file));
        buffer_append_string(&draft.next, " --debuginfod");
    }
    draft_submit(&draft, module->kind == MODULE_JIT
                             ? "Have the runtime write a perf map or a jitdump file"
                             : "Install its debug package or build it unstripped; there is no need to record again");
}

/* Returns whether it has told the user to sample more often. */
static bool check_unsampled(const struct finding_context *context)
{
    const struct profile *profile = context->profile;
    int64_t unsampled = context->attribution.by_cause[CAUSE_UNSAMPLED].value;
    if (unsampled < 20 * NS_PER_MS || (double)unsampled < LEAST_UNSAMPLED * (double)context->cpu->total)
        return false;
    bool is_kernel = !profile->quality.kernel_stacks && profile->run.system_ns >= unsampled / 2;
    vector_for_each (finding, &context->findings->list)
        if (is_kernel && (finding->kind == FINDING_SYSCALL || finding->kind == FINDING_PAGE_FAULT))
            return false;
    struct draft draft = begin(context, (double)unsampled / (double)context->cpu->total);
    draft_say_share(&draft, &draft.text, unsampled);
    if (is_kernel) {
        buffer_append_string(&draft.text, " has no stacks: it is in the kernel, which sear was not allowed to sample");
        next_doctor(&draft);
        draft_submit(&draft, "Record as root; or see without it, with -e page-faults, whether faults are the cause");
    } else {
        buffer_append_string(&draft.text, " has no stacks: threads ended between samples, or samples were lost");
        next_rerun(&draft, "-F 9999");
        draft_submit(&draft, "Sample more often. Where threads or processes are that short, a pool saves time too");
    }
    return !is_kernel;
}

void find_poor_quality(const struct finding_context *context)
{
    if (!context->cpu)
        return;
    if (!check_unsampled(context))
        check_sample_count(context);
    if (context->profile->quality.lost)
        check_loss(context, (double)context->cpu->metric->samples);
    check_truncation(context);
    check_names(context);
}
