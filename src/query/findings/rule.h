/* What rules are made of. A new rule is a function in this folder, a row in rules.inc (with another for its kind, if
 * that is new), and a row in docs/findings.md. It reads the context, and for each problem that it sees fills in a
 * draft:
 *
 *     struct draft draft = draft_for_share(context, FINDING_COPY, value, site, " is copying");
 *     draft_next_report(&draft, "--view callers", function);
 *     draft_submit(&draft, "What usually helps");
 */
#pragma once

#include "query/causes/attribution.h"
#include "query/findings/findings.h"
#include "query/select/metric_format.h"
#include "query/waits/waits.h"

/* From this share on, the words say that a part is the whole. */
#define NEARLY_ALL 0.9

struct finding_context {
    const struct query *query; /* as the user made it */
    const struct profile *profile;
    struct file_names files;
    struct findings *findings;

    /* Of CPU time, or of what stands for it in an import, such as samples or cycles; NULL if there is none. */
    const struct query *cpu;
    struct attribution attribution; /* of `cpu` */

    const struct query_metric *wait; /* NULL if there is none */
    struct wait_summary waits;

    int64_t elapsed_ns; /* of the selected time; 0 if unknown */
    double whole;       /* what stakes are shares of: the total of `cpu`, and the waits that are not idle */
};

#define KIND(constant, name, tag)
#define RULE(function) void function(const struct finding_context *context);
#include "query/findings/rules.inc"

/* The user's selection on another metric. NULL if the profile lacks it, or the selection does not apply to it. */
struct query *finding_query(const struct finding_context *context, const char *metric);

/* Whether this much of `cpu` is at least that share of it, and more than a few stray samples. */
bool finding_is_large(const struct finding_context *context, int64_t value, double least_share);

/* Whether one place's waits are this share of the elapsed time, and are small neither alone nor beside CPU time. */
bool finding_is_long(const struct finding_context *context, int64_t wait_ns, double least_of_elapsed);

#define ALLOCATION_ADVICE "Reuse objects and buffers, reserve capacity, or allocate from an arena"

struct draft {
    const struct finding_context *context;
    struct finding finding; /* its strings are set by draft_submit() */
    struct buffer text, evidence, next;
};

struct draft draft_for_cpu(const struct finding_context *context, enum finding_kind kind, int64_t value,
                           struct code_site site);
struct draft draft_for_wait(const struct finding_context *context, enum finding_kind kind, int64_t wait_ns,
                            struct wait_place place);

/* As draft_for_cpu(), with a text that begins "45% of CPU" and goes on with `words`. */
struct draft draft_for_share(const struct finding_context *context, enum finding_kind kind, int64_t value,
                             struct code_site site, const char *words);

/* Every draft ends in one of these two, which free it. */
void draft_deinit(struct draft *draft);
void draft_submit(struct draft *draft, const char *advice);

/* These append a phrase to `out`, which is the draft's text or evidence. */

/* "45% of CPU", or "45% of samples". */
void draft_say_share(const struct draft *draft, struct buffer *out, int64_t value);

/* "works 1.20 s", or for what is not time, "has 45% of samples". */
void draft_say_work(const struct draft *draft, struct buffer *out, int64_t value);

/* "rank_request svc.cpp:35". A very long name is cut. */
void draft_say_site(const struct draft *draft, struct buffer *out, struct code_site site);

/* The formatted `lead`, and then the site; nothing if that is unknown. */
void draft_say_known_site(const struct draft *draft, struct buffer *out, struct code_site site, const char *lead, ...)
    PRINTF_LIKE(4, 5);

/* A library's function, as plain_call_name() has it. */
void draft_say_call(const struct draft *draft, struct buffer *out, function_id function);

/* "; 37% is under rank_request svc.cpp:35", ", under ..." if that is nearly all of `value`, or nothing. */
void draft_say_top_site(const struct draft *draft, struct buffer *out, int64_t value, struct top_site top);

/* "write 20%, read 9%": the sum's calls that matter, as shares of `cpu`. Returns how many. */
size_t draft_say_calls(const struct draft *draft, struct buffer *out, const struct charge_sum *sum);

/* "worker-* (4 threads)", or "main". */
void draft_say_threads(struct buffer *out, const char *pool, uint32_t count);

/* "45%", of `cpu`. */
struct formatted draft_share(const struct draft *draft, int64_t value);

/* These set the next command. */

/* `sear report WORDS`, with `--function F` unless that is 0. */
void draft_next_report(struct draft *draft, const char *words, function_id function);

/* The source of the draft's site, or where it has no lines, what it calls. */
void draft_next_annotate(struct draft *draft);

/* Adds --ssh HOST to the next command, if the recording was made so. */
void draft_append_ssh(struct draft *draft);

/* `sear WORDS COMMAND`, to run the recorded command again. False, with nothing set, if the profile is not of one. */
bool draft_next_rerun(struct draft *draft, const char *words);
