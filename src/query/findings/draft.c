#include "base/shell.h"
#include "query/findings/rule.h"

enum { LEAST_SAMPLES = 10, MOST_NAME_BYTES = 100, MOST_COMMAND_BYTES = 200 };
#define LEAST_CALL_SHARE 0.1
#define LEAST_WAIT_OF_CPU 0.05
#define LEAST_WAIT_NS (20 * NS_PER_MS)

bool finding_is_large(const struct finding_context *context, int64_t value, double least_share)
{
    const struct query *cpu = context->cpu;
    if (!cpu || value <= 0 || (double)value < least_share * (double)cpu->total)
        return false;
    return !cpu->samples || (double)value / (double)cpu->total * (double)cpu->samples >= LEAST_SAMPLES ||
           !(cpu->metric->flags & METRIC_TIMED);
}

bool finding_is_long(const struct finding_context *context, int64_t wait_ns, double least_of_elapsed)
{
    return wait_ns >= LEAST_WAIT_NS && (double)wait_ns >= least_of_elapsed * (double)context->elapsed_ns &&
           (!context->cpu || (double)wait_ns >= LEAST_WAIT_OF_CPU * (double)context->cpu->total);
}

struct draft draft_for_cpu(const struct finding_context *context, enum finding_kind kind, int64_t value,
                           struct code_site site)
{
    return (struct draft){context,
                          {kind, site, query_whole_metric(context->cpu), value, (double)value / context->whole}};
}

struct draft draft_for_share(const struct finding_context *context, enum finding_kind kind, int64_t value,
                             struct code_site site, const char *words)
{
    struct draft draft = draft_for_cpu(context, kind, value, site);
    draft_say_share(&draft, &draft.text, value);
    buffer_append_string(&draft.text, words);
    return draft;
}

struct draft draft_for_wait(const struct finding_context *context, enum finding_kind kind, int64_t wait_ns,
                            struct wait_place place)
{
    struct code_site site = {place.function, place.file, place.line};
    return (struct draft){context, {kind, site, context->wait, wait_ns, (double)wait_ns / context->whole}};
}

void draft_deinit(struct draft *draft)
{
    buffer_deinit(&draft->text);
    buffer_deinit(&draft->evidence);
    buffer_deinit(&draft->next);
}

void draft_submit(struct draft *draft, const char *advice)
{
    struct findings *findings = draft->context->findings;
    struct finding finding = draft->finding;
    finding.text = arena_copy(&findings->text, buffer_slice(&draft->text));
    finding.evidence = arena_copy(&findings->text, buffer_slice(&draft->evidence));
    finding.advice = arena_copy(&findings->text, slice_from_string(advice));
    finding.next = arena_copy(&findings->text, buffer_slice(&draft->next));
    size_t place = findings->list.count;
    vector_resize(&findings->list, place + 1);
    for (; place && findings->list.items[place - 1].stake < finding.stake; place--)
        findings->list.items[place] = findings->list.items[place - 1];
    findings->list.items[place] = finding;
    draft_deinit(draft);
}

struct formatted draft_share(const struct draft *draft, int64_t value)
{
    return format_share(value, draft->context->cpu->total, 0);
}

void draft_say_share(const struct draft *draft, struct buffer *out, int64_t value)
{
    const struct query_metric *metric = draft->context->cpu->metric;
    buffer_printf(out, "%s of %s", draft_share(draft, value).text, query_metric_is_cpu(metric) ? "CPU" : metric->name);
}

void draft_say_work(const struct draft *draft, struct buffer *out, int64_t value)
{
    const struct query_metric *metric = draft->context->cpu->metric;
    if (query_metric_is_time(metric)) {
        buffer_printf(out, "works %s", format_metric(metric, value).text);
    } else {
        buffer_append_string(out, "has ");
        draft_say_share(draft, out, value);
    }
}

static void append_name(struct buffer *out, struct slice name)
{
    size_t size = MIN(name.size, (size_t)MOST_NAME_BYTES);
    while (size && size < name.size && (name.data[size] & 0xc0) == 0x80)
        size--;
    buffer_append(out, name.data, size);
    buffer_append_string(out, size < name.size ? "…" : "");
}

void draft_say_site(const struct draft *draft, struct buffer *out, struct code_site site)
{
    const struct finding_context *context = draft->context;
    append_name(out, slice_from_string(query_function_short_name(context->query, site.function)));
    if (!site.file || !site.line)
        return;
    buffer_append_char(out, ' ');
    append_name(out, slice_basename(profile_slice(context->profile, site.file)));
    buffer_printf(out, ":%u", site.line);
}

void draft_say_known_site(const struct draft *draft, struct buffer *out, struct code_site site, const char *lead, ...)
{
    if (!site.function)
        return;
    BUFFER_PRINT_ARGUMENTS(out, lead);
    draft_say_site(draft, out, site);
}

void draft_say_call(const struct draft *draft, struct buffer *out, function_id function)
{
    append_name(out, plain_call_name(draft->context->query, function));
}

void draft_say_top_site(const struct draft *draft, struct buffer *out, int64_t value, struct top_site top)
{
    if ((double)top.value >= NEARLY_ALL * (double)value)
        draft_say_known_site(draft, out, top.site, ", under ");
    else if (top.value < value / 3)
        draft_say_known_site(draft, out, top.site, ", from %zu functions; the most, %s, is under ", top.function_count,
                             draft_share(draft, top.value).text);
    else
        draft_say_known_site(draft, out, top.site, "; %s is under ", draft_share(draft, top.value).text);
}

void draft_say_threads(struct buffer *out, const char *pool, uint32_t count)
{
    if (pool[0])
        append_name(out, slice_from_string(pool));
    if (count > 1)
        buffer_printf(out, pool[0] ? " (%s threads)" : "%s threads", format_count(count).text);
    else if (!pool[0])
        buffer_append_string(out, "A thread");
}

size_t draft_say_calls(const struct draft *draft, struct buffer *out, const struct charge_sum *sum)
{
    size_t count = 0;
    for (; count < CHARGED_CALLS && (double)sum->calls[count].value > LEAST_CALL_SHARE * (double)sum->weight.value;
         count++) {
        buffer_append_string(out, count ? ", " : "");
        draft_say_call(draft, out, (function_id)sum->calls[count].key);
        buffer_printf(out, " %s", draft_share(draft, sum->calls[count].value).text);
    }
    return count;
}

/* With the user's selection, on the finding's metric. */
static void set_next(struct draft *draft, const char *words)
{
    const struct finding_context *context = draft->context;
    struct selection selection = context->cpu ? context->cpu->selection : context->query->selection;
    bool is_default = draft->finding.metric == context->query->engine->default_metric;
    selection.metric = is_default || strstr(words, "--view locks") ? NULL : (char *)draft->finding.metric->name;
    draft->next.size = 0;
    command_line_append(&draft->next, words, context->files, &selection);
}

static void set_next_for_function(struct draft *draft, const char *words, function_id function)
{
    CLEANUP(buffer_deinit) struct buffer all = {0};
    buffer_append_string(&all, words);
    command_line_append_function(&all, draft->context->query, function);
    set_next(draft, all.size <= MOST_COMMAND_BYTES ? buffer_string(&all) : "report --view tree");
}

void draft_next_report(struct draft *draft, const char *words, function_id function)
{
    AUTO_FREE char *all = string_printf("report %s%s", words, function ? " --function" : "");
    if (function)
        set_next_for_function(draft, all, function);
    else
        set_next(draft, all);
}

void draft_next_annotate(struct draft *draft)
{
    struct code_site site = draft->finding.site;
    if (!site.function)
        draft_next_report(draft, "--view tree --invert", 0);
    else if (!site.line)
        draft_next_report(draft, "--view callees", site.function);
    else if (draft->context->files.count > 1)
        draft_next_report(draft, "--view lines", site.function);
    else
        set_next_for_function(draft, "annotate", site.function);
}

void draft_append_ssh(struct draft *draft)
{
    const struct profile *profile = draft->context->profile;
    string_id host = profile_label_text(profile, profile->run.labels, LABEL_SSH);
    if (!host)
        return;
    buffer_append_string(&draft->next, " --ssh ");
    shell_append_word(&draft->next, profile_slice(profile, host));
}

bool draft_next_rerun(struct draft *draft, const char *words)
{
    const struct profile *profile = draft->context->profile;
    const struct run *run = &profile->run;
    struct slice command = profile_slice(profile, run->command);
    if (run->origin || (run->ending != RUN_EXITED && run->ending != RUN_SIGNALLED) || !command.size ||
        command.size > MOST_COMMAND_BYTES || draft->context->files.count > 1 ||
        profile_find_label(profile, run->labels, "rank"))
        return false;
    draft->next.size = 0;
    buffer_append_string(&draft->next, "sear");
    draft_append_ssh(draft);
    buffer_printf(&draft->next, " %s %s%.*s", words, command.data[0] == '-' ? "-- " : "", SLICE_ARGUMENTS(command));
    return true;
}
