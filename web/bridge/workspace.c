#include "workspace.h"

static void result_destroy(struct result *result)
{
    if (!result)
        return;
    for (size_t i = 0; i < KEPT_TREES; i++)
        call_tree_destroy(result->trees[i].tree);
    chart_destroy(result->chart);
    report_deinit(&result->report);
    function_set_deinit(&result->matches);
    vector_deinit(&result->instances);
    query_destroy(result->query);
    memory_free(result->search);
    memory_free(result->options);
    memory_free(result);
}

struct workspace *workspace_create(const struct profile *profile)
{
    struct workspace *workspace = memory_new(struct workspace);
    workspace->profile = profile;
    workspace->engine = query_engine_create(profile);
    return workspace;
}

void workspace_destroy(struct workspace *workspace)
{
    if (!workspace)
        return;
    for (size_t i = 0; i < KEPT_RESULTS; i++)
        result_destroy(workspace->results[i]);
    counter_list_deinit(&workspace->counters);
    query_engine_destroy(workspace->engine);
    memory_free(workspace);
}

static struct error *find_result(struct workspace *workspace, const struct selection *selection, struct result **result)
{
    CLEANUP(buffer_deinit) struct buffer options = {0};
    selection_append_options(selection, &options);

    struct result **kept = workspace->results;
    size_t at = 0;
    while (at < KEPT_RESULTS && !(kept[at] && slice_is(buffer_slice(&options), kept[at]->options)))
        at++;
    if (at == KEPT_RESULTS) {
        result_destroy(kept[--at]);
        kept[at] = NULL;
        struct query *query;
        TRY(query_create(workspace->engine, selection, &query));
        kept[at] = memory_new(struct result);
        *kept[at] = (struct result){.workspace = workspace,
                                    .options = buffer_take_string(&options),
                                    .query = query,
                                    .report = {query, REPORT_DEFAULTS}};
    }
    *result = kept[at];
    memmove(kept + 1, kept, at * sizeof(*kept));
    kept[0] = *result;
    return NULL;
}

struct error *workspace_select(struct workspace *workspace, const struct request *request, struct result **result)
{
    CLEANUP(selection_deinit) struct selection selection = {0};
    TRY(request_selection(request, &selection));
    return find_result(workspace, &selection, result);
}

struct error *result_for_metric(struct result *result, const char *metric, struct result **other)
{
    struct selection selection = result->query->selection;
    selection.metric = (char *)metric;
    return find_result(result->workspace, &selection, other);
}

function_id result_function(const struct result *result, const struct request *request, const char *key)
{
    function_id function = request_count(request, key, UINT32_MAX);
    return function < result->query->profile->functions.count ? query_function_id(result->query, function) : 0;
}

static enum call_tree_kind tree_kind(const char *name)
{
    if (strcmp(name, "callers") == 0)
        return CALL_TREE_CALLERS;
    if (strcmp(name, "callees") == 0)
        return CALL_TREE_CALLEES;
    return strcmp(name, "bottom-up") == 0 ? CALL_TREE_BOTTOM_UP : CALL_TREE_TOP_DOWN;
}

struct call_tree *result_tree(struct result *result, const struct request *request)
{
    struct kept_tree *kept = result->trees;
    struct kept_tree wanted = {
        .kind = tree_kind(request_text(request, "tree")),
        .root = result_function(result, request, "root"),
        .by_name = strcmp(request_text(request, "order"), "name") == 0,
    };
    size_t at = 0;
    while (at < KEPT_TREES && !(kept[at].tree && kept[at].kind == wanted.kind && kept[at].root == wanted.root &&
                                kept[at].by_name == wanted.by_name))
        at++;
    if (at < KEPT_TREES) {
        wanted.tree = kept[at].tree;
    } else {
        call_tree_destroy(kept[--at].tree);
        CLEANUP(function_set_deinit) struct function_set root = {0};
        function_set_add(&root, result->query, wanted.root);
        struct call_tree_options options = {wanted.kind, &root, .by_thread = true, .by_name = wanted.by_name};
        wanted.tree = call_tree_create(result->query, &options);
    }
    memmove(kept + 1, kept, at * sizeof(*kept));
    kept[0] = wanted;
    return wanted.tree;
}

struct chart *result_chart(struct result *result, thread_id thread)
{
    if (result->chart && result->chart_thread == thread)
        return result->chart;
    chart_destroy(result->chart);
    result->chart_thread = thread;
    return result->chart = chart_create(result->query, thread);
}

struct report *result_report(struct result *result, const struct request *request)
{
    struct report *report = &result->report;
    report->options.sort = request_text(request, "sort");
    report->options.full_names = request_flag(request, "fullNames");
    CLEANUP(vector_deinit) string_vector files = {0};
    struct request rest = *request;
    for (const char *value; !report->options.files && (value = request_next(&rest, "files"));)
        vector_push(&files, arena_copy(&report->arena, slice_from_string(value)));
    if (files.count) {
        report->options.files = report_copy(report, files.items, files.count * sizeof *files.items);
        report->options.file_count = files.count;
    }
    return report;
}

struct error *result_search(struct result *result, const struct request *request, const struct function_set **matches)
{
    const char *text = request_text(request, "search");
    *matches = NULL;
    if (!*text)
        return NULL;
    if (!result->search || strcmp(result->search, text) != 0) {
        memory_free(result->search);
        result->search = NULL;
        function_set_deinit(&result->matches);
        result->matches = (struct function_set){0};
        TRY(query_search_functions(result->query, text, &result->matches));
        result->search = memory_copy_string(text);
    }
    *matches = &result->matches;
    return NULL;
}
