/* What `sear trace` has counted: small transfers, calls that fail, slow files, and calls that are simply many. */
#include "base/shell.h"
#include "query/findings/rule.h"
#include "query/traced/calls.h"

enum { LEAST_SMALL_CALLS = 1000, SMALL_BYTES = 512, LEAST_FAILURES = 1000, LEAST_CALLS = 10000, MOST_FINDINGS = 4 };

/* Calls that take longer than this on average have waited. */
#define BUSY_MEAN_NS (50 * NS_PER_US)

/* Of the elapsed time. A call costs more than the time that is measured inside it, and tracing slows the program. */
#define LEAST_BUSY_SHARE 0.01
#define LEAST_WAIT_SHARE 0.15
#define LEAST_WAIT_NS (20 * NS_PER_MS)

/* A file or a caller is named alone if it has this share of the calls. */
#define MOST 0.9

#define WRITES "write* pwrite* send*"
#define READS "read readv pread* recv*"

struct traced_subject {
    const struct finding_context *context;
    const struct call_cost *call;
    const struct call_part *file; /* NULL for all */
    struct call_figures figures;
};

/* "writes", or "fsync calls". */
static void say_calls(struct buffer *out, const struct traced_subject *subject, int64_t count)
{
    const char *name = subject->call->name;
    bool is_noun = name_is_among(slice_from_string(name), "read write");
    buffer_printf(out, "%s %s%s%s", format_count((uint64_t)count).text, name, is_noun ? "" : " call",
                  count == 1 ? "" : "s");
}

static void say_file(struct buffer *out, const struct traced_subject *subject)
{
    const struct profile *profile = subject->context->profile;
    struct slice call = slice_from_string(subject->call->name);
    const char *relation = name_is_among(call, WRITES) ? "to" : name_is_among(call, READS) ? "from" : "on";
    if (subject->file) {
        struct slice name = profile_slice(profile, subject->file->name);
        bool is_plain = slice_is(profile_slice(profile, subject->file->file_kind), "file") && name.size > 1;
        buffer_printf(out, " %s %.*s", relation, SLICE_ARGUMENTS(is_plain ? slice_basename(name) : name));
    } else if (subject->call->files.count > 1) {
        buffer_printf(out, " %s %s files or sockets", relation, format_count(subject->call->files.count).text);
    }
}

static int compare_counts(const void *left, const void *right)
{
    const struct call_site *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: COMPARE(b->total_ns, a->total_ns);
}

static void say_caller(struct draft *draft, const struct traced_subject *subject)
{
    const struct finding_context *context = subject->context;
    CLEANUP(vector_deinit) call_sites sites = {0};
    query_call_sites(context->query, context->profile->span_kinds.items[subject->call->kind].name,
                     subject->file ? subject->file->name : 0, &sites);
    if (draft->finding.kind == FINDING_SYSCALL)
        vector_sort(&sites, compare_counts);
    if (!sites.count || !sites.items[0].place.function)
        return;
    struct wait_place place = sites.items[0].place;
    int64_t own = 0, all = 0;
    vector_for_each (site, &sites) {
        own += site->place.function == place.function ? site->count : 0;
        all += site->count;
    }
    draft->finding.site = (struct code_site){place.function, place.file, place.line};
    if ((double)own >= MOST * (double)all)
        draft_say_known_site(draft, &draft->text, draft->finding.site, ", from ");
    else
        draft_say_known_site(draft, &draft->text, draft->finding.site, "; %s from ", format_share(own, all, 0).text);
}

static struct draft draft_for_calls(const struct traced_subject *subject, enum finding_kind kind)
{
    const struct finding_context *context = subject->context;
    bool is_count = kind == FINDING_SYSCALL;
    const struct query_metric *metric =
        query_engine_find_metric(context->query->engine, is_count ? METRIC_NAME_CALLS : METRIC_NAME_CALL_TIME);
    double stake = (double)subject->figures.total_ns / MAX(context->whole, (double)context->elapsed_ns);
    return (struct draft){
        context, {kind, .metric = metric, is_count ? subject->figures.count : subject->figures.total_ns, stake}};
}

static void submit(struct draft *draft, const struct traced_subject *subject, const char *advice)
{
    say_caller(draft, subject);
    const struct call_figures *figures = &subject->figures;
    buffer_printf(&draft->evidence, "%s in the kernel, %s each", format_duration(figures->total_ns).text,
                  format_duration(figures->total_ns / figures->count).text);
    if (figures->bytes)
        buffer_printf(&draft->evidence, ", for %s in all", format_bytes(figures->bytes).text);
    CLEANUP(buffer_deinit) struct buffer words = {0};
    buffer_append_string(&words, "--view tree --where " LABEL_SYSCALL "=");
    shell_append_word(&words, slice_from_string(subject->call->name));
    draft_next_report(draft, buffer_string(&words), 0);
    draft_submit(draft, advice);
}

static bool is_busy(const struct traced_subject *subject)
{
    return (double)subject->figures.total_ns >= LEAST_BUSY_SHARE * (double)subject->context->elapsed_ns;
}

static bool report_small_transfers(const struct traced_subject *subject)
{
    int64_t size = call_mean_size(&subject->figures);
    if (subject->figures.sized < LEAST_SMALL_CALLS || size >= SMALL_BYTES || !is_busy(subject))
        return false;
    struct draft draft = draft_for_calls(subject, FINDING_SYSCALL);
    say_calls(&draft.text, subject, subject->figures.sized);
    buffer_printf(&draft.text, " of %lld byte%s on average", (long long)size, size == 1 ? "" : "s");
    say_file(&draft.text, subject);
    submit(&draft, subject, "Make fewer, larger calls: buffer or batch the data");
    return true;
}

static bool report_failures(const struct traced_subject *subject)
{
    const struct call_figures *figures = &subject->figures;
    if (subject->file || figures->errors < LEAST_FAILURES || figures->errors < figures->count / 2 || !is_busy(subject))
        return false;
    const struct call_part *error = &subject->call->errors.items[0];
    struct slice name = profile_slice(subject->context->profile, error->name);
    struct draft draft = draft_for_calls(subject, FINDING_SYSCALL);
    buffer_printf(&draft.text, "%s of ", format_count((uint64_t)error->figures.count).text);
    say_calls(&draft.text, subject, figures->count);
    buffer_printf(&draft.text, " fail with %.*s", SLICE_ARGUMENTS(name));
    submit(&draft, subject,
           name_is_among(name, "EAGAIN ETIMEDOUT") ? "Wait until there is something to do, instead of trying again"
                                                   : "Remember what was not there, or look in fewer places");
    return true;
}

/* A pipe, a socket or a terminal may just have had nothing to say. */
static bool report_slow_file(const struct traced_subject *subject)
{
    const struct call_figures *figures = &subject->figures;
    struct slice call = slice_from_string(subject->call->name);
    bool syncs = name_is_among(call, "fsync fdatasync sync* msync");
    bool is_on_disk =
        subject->file && name_is_among(profile_slice(subject->context->profile, subject->file->file_kind), "file");
    bool is_held_up =
        syncs || (is_on_disk && !name_is_among(call, "flock fcntl")) || name_is_among(call, WRITES " connect");
    if (!is_held_up || figures->total_ns / figures->count < BUSY_MEAN_NS || figures->total_ns < LEAST_WAIT_NS ||
        (double)figures->total_ns < LEAST_WAIT_SHARE * (double)subject->context->elapsed_ns)
        return false;
    struct draft draft = draft_for_calls(subject, FINDING_IO);
    say_calls(&draft.text, subject, figures->count);
    say_file(&draft.text, subject);
    buffer_printf(&draft.text, " took %s", format_duration(figures->total_ns).text);
    submit(&draft, subject,
           syncs ? "Sync once for many writes, or in a thread that nothing waits for"
                 : "Move less data, or do other work meanwhile");
    return true;
}

static bool report_many_calls(const struct traced_subject *subject)
{
    const struct call_figures *figures = &subject->figures;
    if (figures->count < LEAST_CALLS || figures->sized || figures->total_ns / figures->count >= BUSY_MEAN_NS ||
        !is_busy(subject))
        return false;
    struct draft draft = draft_for_calls(subject, FINDING_SYSCALL);
    say_calls(&draft.text, subject, figures->count);
    say_file(&draft.text, subject);
    submit(&draft, subject, "Make fewer calls: batch them, or keep their results");
    return true;
}

static bool report_subject(const struct traced_subject *subject)
{
    return report_failures(subject) || report_small_transfers(subject) || report_slow_file(subject) ||
           report_many_calls(subject);
}

void find_traced_calls(const struct finding_context *context)
{
    const struct query_engine *engine = context->query->engine;
    if (!query_engine_find_metric(engine, METRIC_NAME_CALLS) ||
        !query_engine_find_metric(engine, METRIC_NAME_CALL_TIME) || context->query->selection.zone)
        return;
    CLEANUP(call_table_deinit) call_table calls;
    query_call_costs(context->query, &calls);
    size_t count = 0;
    vector_for_each (call, &calls) {
        if (!call->is_syscall || count >= MOST_FINDINGS)
            continue;
        struct traced_subject whole = {context, call, NULL, call->figures};
        if (report_failures(&whole)) {
            count++;
            continue;
        }
        /* Each file that has a problem by itself; else all of them together. */
        size_t before = count;
        for (size_t i = 0; i < MIN(call->files.count, (size_t)MOST_FINDINGS) && count < MOST_FINDINGS; i++)
            if (call->files.items[i].figures.total_ns >= call->figures.total_ns / (2 * MOST_FINDINGS))
                count += report_subject(
                    &(struct traced_subject){context, call, &call->files.items[i], call->files.items[i].figures});
        count += count == before && report_subject(&whole);
    }
}
