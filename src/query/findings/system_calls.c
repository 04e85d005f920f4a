/* CPU time in system calls. */
#include "query/findings/rule.h"

#define LEAST_SHARE 0.2

/* Of the time in system calls: past this, it is the data that costs, and not the calls. */
#define LEAST_COPY_SHARE 0.3

/* Of the same: with less than this on the way in and out, the calls are few and long. */
#define LEAST_OVERHEAD_SHARE 0.02

/* Of the kernel's time. A wrapper is a few instructions, so it gets this much only if the calls are many and small. */
#define LEAST_WRAPPER_SHARE 0.025
enum { LEAST_WRAPPER_SAMPLES = 5 };

#define CALL_CAUSES (CAUSE_BIT(CAUSE_SYSCALL) | CAUSE_BIT(CAUSE_KERNEL_COPY))

#define TRANSFERS "read* write* pread* pwrite* send* recv* lseek*"
#define POLLS "poll ppoll select pselect* epoll_*"

static bool has_call(const struct query *query, const struct charge_sum *sum, const char *names)
{
    for (size_t i = 0; i < CHARGED_CALLS; i++)
        if (sum->calls[i].value > sum->weight.value / 10 &&
            name_is_among(plain_call_name(query, (function_id)sum->calls[i].key), names))
            return true;
    return false;
}

static const char *advice_for(const struct finding_context *context, const struct charge_sum *sum)
{
    const struct query *query = context->query;
    static const struct {
        const char *calls, *advice;
    } table[] = {
        {TRANSFERS, "Make fewer, larger calls: buffer or batch the data"},
        {"futex* pthread_cond_* sched_yield",
         "Threads wake each other often: hand over work in batches, and share fewer locks"},
        {POLLS, "Do more work for each wake-up, and wait instead of polling"},
        {"mmap* munmap mprotect madvise brk", "Keep mappings and reuse them"},
        {"open* close stat* fstat* lstat* newfstatat access readlink", "Keep files open, and remember what was found"},
        {"clone* fork vfork execve exit_group wait4", "Keep threads and processes in a pool"},
    };
    if (has_call(query, sum, TRANSFERS) && has_call(query, sum, POLLS))
        return "An event loop pays this for each message: pipeline or batch the requests";
    struct slice call = plain_call_name(query, (function_id)sum->calls[0].key);
    if (name_is_among(call, TRANSFERS) &&
        (double)context->attribution.call_overhead < LEAST_OVERHEAD_SHARE * (double)sum->weight.value)
        return "The cost is the kernel's work on the data, more than the number of calls: move less of it";
    for (size_t i = 0; i < ARRAY_COUNT(table); i++)
        if (name_is_among(call, table[i].calls))
            return table[i].advice;
    return "Make fewer calls: batch them, or keep their results";
}

static void report_sampled(const struct finding_context *context, const struct charge_sum *all)
{
    function_id call = (function_id)all->calls[0].key;
    struct charge_sum first = attribution_sum(&context->attribution, CALL_CAUSES, call, 0);
    struct draft draft =
        draft_for_share(context, FINDING_SYSCALL, all->weight.value, first.top.site, " is system calls");
    if (call && first.top.site.function) {
        if ((double)first.top.value >= NEARLY_ALL * (double)all->weight.value)
            buffer_append_string(&draft.text, ": ");
        else
            buffer_printf(&draft.text, "; %s is ", draft_share(&draft, first.top.value).text);
        draft_say_call(&draft, &draft.text, call);
        draft_say_known_site(&draft, &draft.text, first.top.site, ", under ");
    } else {
        draft_say_top_site(&draft, &draft.text, all->weight.value, first.top);
    }

    buffer_append_string(&draft.evidence, "By call: ");
    if (draft_say_calls(&draft, &draft.evidence, all) < (first.top.site.function ? 2 : 1))
        draft.evidence.size = 0;
    int64_t copying = context->attribution.by_cause[CAUSE_KERNEL_COPY].value;
    bool copies = (double)copying >= LEAST_COPY_SHARE * (double)all->weight.value;
    if (copies)
        buffer_printf(&draft.evidence, "%sThe kernel copies data for %s", draft.evidence.size ? ". " : "",
                      draft_share(&draft, copying).text);
    draft_next_report(&draft, call ? "--view callers" : "--view tree --invert", call);
    draft_submit(&draft,
                 copies ? "Move less data, or avoid the copy with mmap, sendfile or splice" : advice_for(context, all));
}

/* Where the kernel cannot be sampled, its time is known, and the wrappers' few samples tell whose it is. */
static void report_inferred(const struct finding_context *context, const struct charge_sum *all, int64_t kernel_ns)
{
    function_id call = (function_id)all->calls[0].key;
    struct charge_sum first = attribution_sum(&context->attribution, CALL_CAUSES, call, 0);
    struct draft draft = draft_for_share(context, FINDING_SYSCALL, kernel_ns + all->weight.value, first.top.site,
                                         " is the kernel and system calls, most likely ");
    draft_say_call(&draft, &draft.text, call);
    draft_say_known_site(&draft, &draft.text, first.top.site, ", under ");
    buffer_printf(&draft.evidence, "The kernel was not sampled, but %s of the samples are on the way into it or out",
                  format_share((int64_t)all->weight.samples, (int64_t)context->cpu->samples, 0).text);
    draft_next_report(&draft, "--view callers", call);
    draft_submit(&draft, advice_for(context, all));
}

void find_system_calls(const struct finding_context *context)
{
    const struct query *cpu = context->cpu;
    /* These tools sample threads that wait as well, and each of those is in a system call. */
    if (!cpu || name_is_among(profile_slice(context->profile, context->profile->run.origin), "gdb-bt macos-sample"))
        return;
    struct charge_sum all = attribution_sum(&context->attribution, CALL_CAUSES, 0, 0);
    int64_t kernel_ns = MIN(context->attribution.by_cause[CAUSE_UNSAMPLED].value, context->profile->run.system_ns);
    bool can_infer = !context->profile->quality.kernel_stacks && all.calls[0].key &&
                     all.weight.samples >= LEAST_WRAPPER_SAMPLES &&
                     (double)all.weight.value >= LEAST_WRAPPER_SHARE * (double)kernel_ns;
    if (can_infer && kernel_ns > all.weight.value / 4 &&
        finding_is_large(context, kernel_ns + all.weight.value, LEAST_SHARE))
        report_inferred(context, &all, kernel_ns);
    else if (finding_is_large(context, all.weight.value, LEAST_SHARE))
        report_sampled(context, &all);
}
