#include "query/select/transforms.h"

#include "query/select/pattern.h"

/* The argument of a transform: one pattern, or several joined by ';'. */
struct path_pattern {
    bool anchored;        /* it began with ';' */
    u32_vector functions; /* those of each step in turn, sorted */
    u32_vector step_ends;
};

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

static struct error *path_pattern_parse(struct path_pattern *path, const struct query *query, const char *text)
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

static void path_pattern_deinit(struct path_pattern *path)
{
    vector_deinit(&path->functions);
    vector_deinit(&path->step_ends);
}

static bool path_pattern_step_has(const struct path_pattern *path, size_t step, function_id function)
{
    uint32_t start = step ? path->step_ends.items[step - 1] : 0, count = path->step_ends.items[step] - start;
    if (count == 1)
        return path->functions.items[start] == function;
    return bsearch(&function, path->functions.items + start, count, sizeof function, compare_ids);
}

static void add_marks(uint8_t *marks, uint32_t from, uint32_t to, uint8_t added)
{
    for (uint32_t node = from; node < to; node++)
        marks[node] = (marks[node] | added) & ~MARK_SCRATCH;
}

/* Gives `mark` to each node that is not hidden and whose frame is wanted. */
static void mark_frames(const struct stack_trie *trie, const bool *wanted, uint8_t *marks, uint8_t mark)
{
    const uint32_t *frames = trie->frames;
    for (uint32_t node = 1, count = trie->count; node < count; node++)
        marks[node] |= (uint8_t)((wanted[frames[node]] & ~marks[node] & MARK_HIDDEN) * mark);
}

/* Applies a transform to the calls that have MARK_SCRATCH. */
static void apply(const struct stack_trie *trie, enum transform_kind kind, uint8_t *marks)
{
    static const struct {
        uint8_t outside, inside;
    } effects[TRANSFORM_KIND_COUNT] = {
        [TRANSFORM_FOCUS_SUBTREE] = {.outside = MARK_HIDDEN | MARK_DROPPED},
        [TRANSFORM_FOCUS_CALL] = {.outside = MARK_DROPPED},
        [TRANSFORM_EXCLUDE_SUBTREE] = {.inside = MARK_DROPPED},
    };
    const uint8_t outside = effects[kind].outside;
    for (uint32_t node = 1, count = trie->count; node < count;) {
        if (!(marks[node] & MARK_SCRATCH)) {
            marks[node++] |= outside;
        } else if (kind == TRANSFORM_EXCLUDE_CALL) {
            marks[node++] ^= MARK_SCRATCH | MARK_HIDDEN;
        } else {
            add_marks(marks, node, trie->ends[node], effects[kind].inside);
            node = trie->ends[node];
        }
    }
}

static struct error *keep_modules(const struct query *query, bool *wanted, uint8_t *marks)
{
    AUTO_FREE bool *modules = memory_new_array(bool, query->profile->modules.count);
    TRY(select_modules(query->profile, &query->selection, modules));
    for (uint32_t frame = 0; frame < query->frames->count; frame++) {
        const struct function *function =
            &query->profile->functions.items[frame_symbol(query->frames, frame)->function];
        wanted[frame] = modules[frame_location(query->frames, frame)->module] || modules[function->module];
    }
    mark_frames(query->whole_trie, wanted, marks, MARK_SCRATCH);
    apply(query->whole_trie, TRANSFORM_FOCUS_CALL, marks);
    return NULL;
}

/* Library code that none of the user's calls has nobody to be charged to, and stays. */
static void hide_library(const struct query *query, uint8_t *marks)
{
    AUTO_FREE uint8_t *kinds = memory_new_array(uint8_t, query->frames->count);
    for (uint32_t frame = 0; frame < query->frames->count; frame++)
        kinds[frame] = query->functions->kinds[query->trie.keys[frame]];
    const uint32_t *frames = query->whole_trie->frames;
    for (uint32_t node = 1; node < query->whole_trie->count;) {
        uint32_t end = node + 1;
        if (!(marks[node] & MARK_HIDDEN) && frame_kind_is_own(kinds[frames[node]]))
            end = query->whole_trie->ends[node];
        while (++node < end)
            marks[node] |= frame_kind_is_system(kinds[frames[node]]) * MARK_HIDDEN;
    }
}

static bool is_step(const struct query *query, const struct path_pattern *path, size_t step, uint32_t node)
{
    return path_pattern_step_has(path, step, query->trie.keys[query->whole_trie->frames[node]]);
}

static bool starts_at_root(const struct query *query, const struct path_pattern *path, const uint8_t *marks)
{
    const struct stack_trie *trie = query->whole_trie;
    for (uint32_t node = 1; node < trie->count; node = marks[node] & MARK_HIDDEN ? node + 1 : trie->ends[node])
        if (!(marks[node] & MARK_HIDDEN) && is_step(query, path, 0, node))
            return true;
    return false;
}

/* A path whose first function is nowhere a root starts at that function's outermost calls. False if nothing matches. */
static bool mark_path(const struct query *query, const struct path_pattern *path, uint8_t *marks)
{
    const struct stack_trie *trie = query->whole_trie;
    bool anchored = path->anchored || starts_at_root(query, path, marks), found = false;
    CLEANUP(vector_deinit) u32_vector matched_ends = {0};
    for (uint32_t node = 1; node < trie->count;) {
        while (matched_ends.count && *vector_last(&matched_ends) <= node)
            matched_ends.count--;
        size_t step = matched_ends.count;
        if (marks[node] & MARK_HIDDEN) {
            node++;
        } else if (!is_step(query, path, step, node)) {
            node = step || anchored ? trie->ends[node] : node + 1;
        } else if (step + 1 < path->step_ends.count) {
            vector_push(&matched_ends, trie->ends[node]);
            node++;
        } else {
            marks[node] |= MARK_SCRATCH;
            found = true;
            node = trie->ends[node];
        }
    }
    return found;
}

static struct error *transform(const struct query *query, const struct transform *step, bool *wanted, uint8_t *marks)
{
    CLEANUP(path_pattern_deinit) struct path_pattern path = {0};
    TRY(path_pattern_parse(&path, query, step->pattern));
    if (path.anchored || path.step_ends.count > 1) {
        if (!mark_path(query, &path, marks))
            return error_advise(error_create(ERROR_FAILED, "no stack has the call path '%.300s'", step->pattern),
                                "Each function of a path calls the next directly, as `sear report --view tree` shows.");
    } else {
        for (uint32_t frame = 0; frame < query->frames->count; frame++)
            wanted[frame] = path_pattern_step_has(&path, 0, query->trie.keys[frame]);
        mark_frames(query->whole_trie, wanted, marks, MARK_SCRATCH);
    }
    apply(query->whole_trie, step->kind, marks);
    return NULL;
}

struct error *transforms_mark(const struct query *query, uint8_t *marks)
{
    const struct selection *selection = &query->selection;
    AUTO_FREE bool *wanted = memory_new_array(bool, query->frames->count);
    if (selection->modules.count)
        TRY(keep_modules(query, wanted, marks));
    if (selection->no_inline)
        mark_frames(query->whole_trie, query->frames->inlined, marks, MARK_HIDDEN);
    if (selection->hide_library)
        hide_library(query, marks);
    vector_for_each (step, &selection->transforms)
        TRY(error_wrap(transform(query, step, wanted, marks), "--%s", transform_option_name(step->kind)));
    return NULL;
}
