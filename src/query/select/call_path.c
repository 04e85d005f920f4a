#include "query/select/call_path.h"

#include "query/select/pattern.h"

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const function_id *)left, *(const function_id *)right);
}

/* A regex may hold semicolons. */
static struct slice first_step(struct slice text)
{
    const char *end = slice_find(text, ";");
    if (slice_starts_with(text, "/")) {
        const char *slash = slice_find(slice_skip(text, 1), "/;");
        if (slash || slice_ends_with(text, "/"))
            end = slash ? slash + 1 : NULL;
    }
    return end ? slice_between(text.data, end) : text;
}

struct error *call_path_parse(struct call_path *path, const struct query *query, const char *text)
{
    path->anchored = text[0] == ';';
    for (struct slice rest = slice_from_string(text + path->anchored);;) {
        struct slice step = first_step(rest);
        size_t start = path->functions.count;
        TRY(query_resolve_pattern(query, step, &path->functions));
        qsort(path->functions.items + start, path->functions.count - start, sizeof(function_id), compare_ids);
        vector_push(&path->step_ends, (uint32_t)path->functions.count);
        if (step.size == rest.size)
            return NULL;
        rest = slice_skip(rest, step.size + 1);
    }
}

void call_path_deinit(struct call_path *path)
{
    vector_deinit(&path->functions);
    vector_deinit(&path->step_ends);
}

bool call_path_step_has(const struct call_path *path, size_t step, function_id function)
{
    uint32_t start = step ? path->step_ends.items[step - 1] : 0, count = path->step_ends.items[step] - start;
    if (count == 1)
        return path->functions.items[start] == function;
    return bsearch(&function, path->functions.items + start, count, sizeof function, compare_ids);
}
