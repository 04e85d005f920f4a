/* A profile, its engine, and the results of the last few selections. Requests carry all their own state; what is kept
 * here only makes the next one quick. */
#pragma once

#include "query/timeline/counters.h"
#include "query/timeline/timeline.h"
#include "query/trees/call_tree.h"
#include "request.h"
#include "views/model/report.h"

enum { KEPT_RESULTS = 6, KEPT_TREES = 4 };

/* One selection's query, and what was derived from it. */
struct result {
    struct workspace *workspace;
    char *options; /* its identity */
    struct query *query;

    struct kept_tree {
        struct call_tree *tree;
        enum call_tree_kind kind;
        function_id root;
        bool by_name;
    } trees[KEPT_TREES]; /* the last used first */

    struct chart *chart;
    thread_id chart_thread;

    struct report report;

    span_kind_id zone; /* whose `instances` these are */
    u32_vector instances;

    char *search; /* the text that gave `matches`, or NULL */
    struct function_set matches;
};

struct workspace {
    const struct profile *profile;
    struct query_engine *engine;
    counter_list counters;                /* made when first needed */
    struct result *results[KEPT_RESULTS]; /* the last used first */
};

/* `profile` is finished, and must not change while the workspace lives. */
struct workspace *workspace_create(const struct profile *profile);
void workspace_destroy(struct workspace *workspace);

/* The result of the request's selecting options. Valid until the next request. */
struct error *workspace_select(struct workspace *workspace, const struct request *request, struct result **result)
    MUST_CHECK;

/* The same selection on another metric. `result` stays valid. */
struct error *result_for_metric(struct result *result, const char *metric, struct result **other) MUST_CHECK;

/* The function that the request names in `key`, under the id that this result lists it by; 0 if there is none. */
function_id result_function(const struct result *result, const struct request *request, const char *key);

/* The tree that the request describes with "tree", "root" and "order". */
struct call_tree *result_tree(struct result *result, const struct request *request);

struct chart *result_chart(struct result *result, thread_id thread);

/* With the request's "sort", "fullNames" and "files". */
struct report *result_report(struct result *result, const struct request *request);

/* The functions that match the request's "search"; NULL if it has none. */
struct error *result_search(struct result *result, const struct request *request, const struct function_set **matches)
    MUST_CHECK;
