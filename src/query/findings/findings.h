/* The problems that a profile shows, in words. docs/findings.md gives the rules; query/findings/rule.h tells how to add
 * one.
 *
 *     CLEANUP(findings_deinit) struct findings findings;
 *     query_findings(query, (struct file_names){0}, &findings);
 *
 * Findings follow the query's selection, but not its metric: each rule reads the metric that it needs. */
#pragma once

#include "query/causes/causes.h"
#include "query/select/command_line.h"

enum finding_kind {
#define KIND(constant, name, tag) constant,
#define RULE(function)
#include "query/findings/rules.inc"
    FINDING_KIND_COUNT
};

/* As in JSON: "page-fault". */
const char *finding_kind_name(enum finding_kind kind);

/* For people, in capitals: "FAULTS". */
const char *finding_kind_tag(enum finding_kind kind);

/* The strings hold foreign text, have no final period, and are never NULL. */
struct finding {
    enum finding_kind kind;
    struct code_site site;
    const struct query_metric *metric; /* of `value`; the engine's */
    int64_t value;
    double stake; /* what it is ranked by: the share of all running and waiting that mending it could save */

    const char *text;     /* what is wrong, how much, and where */
    const char *evidence; /* more about it, or "" */
    const char *advice;   /* what usually helps */
    const char *next;     /* a command to run */
};

struct findings {
    VECTOR(struct finding) list; /* the most at stake first */
    struct arena text;
};

/* `findings` is overwritten, not freed. */
void query_findings(const struct query *query, struct file_names files, struct findings *findings);
void findings_deinit(struct findings *findings);
