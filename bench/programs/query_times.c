/* Times further queries on one engine, as an interactive view makes them: query_times FILE, for a large_profile.
 * Prints "SECONDS NAME" for each: the median of a few runs, by the CPU clock. No run finds its filtered rows cached. */
#include <stdio.h>

#include "base/clock.h"
#include "formats/import/load.h"
#include "query/trees/call_tree.h"
#include "query/trees/costs.h"

enum { REPEATS = 5, PIXELS = 2000 };

#define HOT_FUNCTION "service::Part0::step_0"

struct task {
    const char *option, *value; /* NULL for none */
    int view;                   /* an enum call_tree_kind, or FUNCTION_TABLE */
};

enum { FUNCTION_TABLE = -1 };

static const struct task tasks[] = {
    {NULL, NULL, FUNCTION_TABLE},
    {NULL, NULL, CALL_TREE_TOP_DOWN},
    {NULL, NULL, CALL_TREE_BOTTOM_UP},
    {NULL, NULL, CALL_TREE_CALLERS},
    {NULL, NULL, CALL_TREE_CALLEES},
    {"thread", "worker-*", FUNCTION_TABLE},
    {"time", "1s-", FUNCTION_TABLE},
    {"module", "libsystem.so", FUNCTION_TABLE},
    {"no-inline", NULL, FUNCTION_TABLE},
    {"merge-templates", NULL, FUNCTION_TABLE},
    {"hide-library", NULL, CALL_TREE_TOP_DOWN},
    {"focus-subtree", HOT_FUNCTION, CALL_TREE_TOP_DOWN},
    {"exclude-call", "/step_1/", FUNCTION_TABLE},
    {"exclude-subtree", HOT_FUNCTION, FUNCTION_TABLE},
    {"collapse-recursion", NULL, CALL_TREE_TOP_DOWN},
};

/* As much of a tree as a flame graph shows. */
static struct error *draw_tree(const struct query *query, enum call_tree_kind kind)
{
    CLEANUP(function_set_deinit) struct function_set functions = {0};
    TRY(query_find_functions(query, HOT_FUNCTION, &functions));
    CLEANUP(call_tree_destroy_at)
    struct call_tree *tree = call_tree_create(query, &(struct call_tree_options){kind, &functions});
    int64_t least = tree->nodes.items[0].total / PIXELS;
    for (uint32_t id = call_tree_next(tree, 0, 0, true); id;)
        id = call_tree_next(tree, 0, id, tree->nodes.items[id].total > least);
    return NULL;
}

static struct error *run(struct query_engine *engine, const struct task *task)
{
    CLEANUP(selection_deinit) struct selection selection = {0};
    if (task->option)
        TRY(selection_set(&selection, task->option, task->value));
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &selection, &query));
    if (task->view != FUNCTION_TABLE)
        return draw_tree(query, task->view);
    CLEANUP(vector_deinit) cost_table costs = {0};
    query_function_costs(query, &costs);
    cost_table_sort(&costs, query, COST_BY_SELF);
    return NULL;
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static struct error *time_tasks(const char *path)
{
    static const char *const view_names[] = {"functions", "", "top-down", "bottom-up", "callers", "callees"};
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    CLEANUP(load_warnings_deinit) struct load_warnings warnings = {0};
    TRY(profile_load(&path, 1, &(struct load_options){0}, &warnings, &profile));
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    TRY(run(engine, &tasks[0]));
    int64_t times_ns[ARRAY_COUNT(tasks)][REPEATS];
    for (size_t repeat = 0; repeat < REPEATS; repeat++) {
        for (size_t i = 0; i < ARRAY_COUNT(tasks); i++) {
            int64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
            TRY(run(engine, &tasks[i]));
            times_ns[i][repeat] = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns;
        }
    }
    for (size_t i = 0; i < ARRAY_COUNT(tasks); i++) {
        qsort(times_ns[i], REPEATS, sizeof(int64_t), compare_times);
        int64_t median_ns = times_ns[i][REPEATS / 2];
        printf("%.4f %s%s%s\n", (double)median_ns / NS_PER_SECOND, view_names[tasks[i].view + 1],
               tasks[i].option ? " --" : "", tasks[i].option ? tasks[i].option : "");
    }
    return NULL;
}

int main(int count, char **arguments)
{
    struct error *error = count == 2 ? time_tasks(arguments[1]) : error_create(ERROR_USAGE, "give one .sear file");
    if (error)
        fprintf(stderr, "query_times: %s\n", error->message);
    return error != NULL;
}
