#include "compared.h"

#include "profile/builder.h"
#include "profile/encoding.h"

static struct {
    struct diff_runs runs;
    bool has_own_profile;
    struct buffer options; /* of `comparison` */
    struct comparison *comparison;
    struct diff_tree *trees[2]; /* top-down and bottom-up */
} compared;

/* The profile lasts as long as the instance. */
struct error *compared_add_run(enum diff_side side, struct slice file)
{
    struct profile *profile = profile_create();
    struct error *error = profile_decode(profile, NULL, file);
    if (error) {
        profile_destroy(profile);
        return error;
    }
    profile_finish(profile);
    diff_runs_add(&compared.runs, side, profile);
    return NULL;
}

bool compared_has_runs(void)
{
    return compared.runs.engines[DIFF_BASE].count;
}

static struct error *read_selection(const struct request *request, struct selection *selection)
{
    struct request rest = *request;
    for (const char *option, *value;
         (option = request_next(&rest, "select")) && (value = request_next(&rest, "select"));)
        TRY(selection_set(selection, option, *value ? value : NULL));
    return NULL;
}

static struct error *compare(const struct selection *selection)
{
    CLEANUP(buffer_deinit) struct buffer options = {0};
    selection_append_options(selection, &options);
    if (compared.comparison && slice_equals(buffer_slice(&options), buffer_slice(&compared.options)))
        return NULL;
    for (size_t i = 0; i < ARRAY_COUNT(compared.trees); i++)
        diff_tree_destroy_at(&compared.trees[i]);
    comparison_destroy_at(&compared.comparison);
    compared.options.size = 0;
    buffer_append_slice(&compared.options, buffer_slice(&options));
    return comparison_create(&compared.runs, selection, &compared.comparison);
}

struct error *compared_tree(const struct result *result, const struct request *request, struct diff_tree **tree)
{
    /* Such a page's profile has ended, so its engine lasts. */
    if (compared_has_runs() && !compared.has_own_profile)
        vector_push(&compared.runs.engines[DIFF_NEW], result->workspace->engine);
    compared.has_own_profile = true;
    CLEANUP(selection_deinit) struct selection selection = {0};
    TRY(read_selection(request, &selection));
    TRY(compare(&selection));
    bool upward = request_flag(request, "upward");
    if (!compared.trees[upward])
        compared.trees[upward] =
            diff_tree_create(compared.comparison, upward ? CALL_TREE_BOTTOM_UP : CALL_TREE_TOP_DOWN);
    *tree = compared.trees[upward];
    return NULL;
}
