/* Random profiles and selections, against a plain reference that works on lists of names, one row at a time. */
#include "query/extract/extract.h"
#include "query/select/rows.h"
#include "query/timeline/threads.h"
#include "query/trees/call_tree.h"
#include "query/trees/costs.h"
#include "render/text/folded.h"
#include "support/check.h"
#include "support/sketch.h"

enum { PROFILES = 150, SELECTIONS = 40, ROWS = 30, MAX_FRAMES = 24, END_NS = 100 };

/* Their order as text differs from that of the lines that begin with them. */
static const char *const names[] = {"a", "a 1", "a::b", "b", "c", "t<int>", "t<long>", "lib1", "lib2"};
static const char *const thread_names[] = {NULL, "main", "worker-1", "worker-2"};

struct list {
    const char *names[MAX_FRAMES];
    bool inlined[MAX_FRAMES];
    size_t count;
};

struct sample {
    struct list stack;
    const char *thread;
    int64_t time_ns, value;
    bool kept;
};

static size_t below(uint64_t *seed, size_t limit)
{
    return random_next(seed) % limit;
}

static bool is_library(const char *name)
{
    return name[0] == 'l';
}

static size_t find(const struct list *list, const char *name)
{
    size_t at = 0;
    while (at < list->count && strcmp(list->names[at], name) != 0)
        at++;
    return at;
}

static void remove_frame(struct list *list, size_t at)
{
    for (list->count--; at < list->count; at++) {
        list->names[at] = list->names[at + 1];
        list->inlined[at] = list->inlined[at + 1];
    }
}

static void reverse(struct list *list)
{
    struct list forward = *list;
    for (size_t i = 0; i < list->count; i++)
        list->names[i] = forward.names[list->count - 1 - i];
}

static struct profile *make_profile(uint64_t *seed, struct sample *samples)
{
    struct profile *profile = profile_create();
    profile->run.end_ns = END_NS;
    for (size_t row = 0; row < ROWS; row++) {
        struct sample *sample = &samples[row];
        *sample = (struct sample){.thread = thread_names[row % 4], .time_ns = (int64_t)below(seed, END_NS)};
        sample->value = below(seed, 2) ? 7 : (int64_t)below(seed, 25) - 4;
        if (row)
            sample->stack = samples[below(seed, row)].stack;
        struct list *stack = &sample->stack;
        stack->count = below(seed, MIN(stack->count, MAX_FRAMES - 6) + 1);
        for (size_t more = below(seed, 6); more--; stack->count++) {
            const char *name = stack->names[stack->count] = names[below(seed, ARRAY_COUNT(names))];
            stack->inlined[stack->count] =
                stack->count && !below(seed, 3) && is_library(name) == is_library(stack->names[stack->count - 1]);
        }
        CLEANUP(buffer_deinit) struct buffer text = {0};
        for (size_t i = 0; i < stack->count; i++)
            buffer_printf(&text, "%s%s%s:%zu",
                          !i                  ? ""
                          : stack->inlined[i] ? "+"
                                              : ";",
                          is_library(stack->names[i]) && !stack->inlined[i] ? "libc.so!" : "", stack->names[i],
                          1 + below(seed, 2));
        sketch_row(profile, "cpu", sample->thread, buffer_string(&text),
                   (struct row){sample->time_ns, .value = sample->value, .samples = 1});
    }
    profile_finish(profile);
    return profile;
}

static void simplify(const struct selection *selection, struct list *stack)
{
    bool has_own_caller = false;
    for (size_t at = 0; at < stack->count;) {
        if ((selection->no_inline && stack->inlined[at]) ||
            (selection->hide_library && has_own_caller && is_library(stack->names[at]))) {
            remove_frame(stack, at);
            continue;
        }
        if (selection->merge_templates && stack->names[at][0] == 't')
            stack->names[at] = "t<>";
        has_own_caller |= !is_library(stack->names[at++]);
    }
}

/* `path` is anchored at the root if `is_path`; else it is one function. */
static void transform(struct sample *sample, enum transform_kind kind, const struct list *path, bool is_path)
{
    struct list *stack = &sample->stack;
    size_t at = is_path ? path->count - 1 : find(stack, path->names[0]);
    bool found = at < stack->count;
    for (size_t i = 0; is_path && found && i < path->count; i++)
        found = strcmp(stack->names[i], path->names[i]) == 0;
    if (kind != TRANSFORM_EXCLUDE_CALL)
        sample->kept &= found == (kind != TRANSFORM_EXCLUDE_SUBTREE);
    while (kind == TRANSFORM_FOCUS_SUBTREE && found && at--)
        remove_frame(stack, 0);
    while (kind == TRANSFORM_EXCLUDE_CALL && found) {
        remove_frame(stack, at);
        at = find(stack, path->names[0]);
        found = !is_path && at < stack->count;
    }
}

/* Adds a transform on a call that some remaining stack has, and applies it. */
static void add_transform(uint64_t *seed, struct selection *selection, struct sample *samples)
{
    const struct sample *model = &samples[below(seed, ROWS)];
    if (!model->kept || !model->stack.count)
        return;
    struct list path = model->stack;
    bool is_path = !below(seed, 3);
    path.count = 1 + below(seed, path.count);
    while (!is_path && path.count > 1)
        remove_frame(&path, 0);
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    for (size_t i = 0; i < path.count; i++)
        buffer_printf(&pattern, "%s%s", i || (is_path && path.count == 1) ? ";" : "", path.names[i]);
    enum transform_kind kind = below(seed, TRANSFORM_KIND_COUNT);
    selection_add_transform(selection, kind, buffer_string(&pattern));
    for (size_t row = 0; row < ROWS; row++)
        transform(&samples[row], kind, &path, is_path);
}

/* Makes a random selection, and applies to `samples` all of it but the last two steps. */
static void make_selection(uint64_t *seed, struct selection *selection, struct sample *samples)
{
    bool by_thread = !below(seed, 4), by_module = false;
    for (size_t row = 0; row < ROWS; row++)
        by_module |= find(&samples[row].stack, "lib1") < samples[row].stack.count && !below(seed, 40);
    *selection = (struct selection){.has_from = !below(seed, 5),
                                    .from_ns = (int64_t)below(seed, 40),
                                    .has_to = !below(seed, 5),
                                    .to_ns = 70,
                                    .no_inline = !below(seed, 3),
                                    .merge_templates = !below(seed, 3),
                                    .merge_threads = !below(seed, 3),
                                    .hide_library = !below(seed, 3),
                                    .collapse_recursion = !below(seed, 3),
                                    .invert = !below(seed, 3)};
    if (by_thread)
        assert_ok(selection_set(selection, "thread", "worker-*"));
    if (by_module)
        assert_ok(selection_set(selection, "module", "libc*"));
    for (struct sample *sample = samples; sample < samples + ROWS; sample++) {
        size_t library = MIN(find(&sample->stack, "lib1"), find(&sample->stack, "lib2"));
        sample->kept = (!by_thread || (sample->thread && sample->thread[0] == 'w')) &&
                       (!by_module || library < sample->stack.count) &&
                       (!selection->has_from || sample->time_ns >= selection->from_ns) &&
                       (!selection->has_to || sample->time_ns < selection->to_ns);
        simplify(selection, &sample->stack);
    }
    for (size_t count = below(seed, 4); count--;)
        add_transform(seed, selection, samples);
}

static void collapse(struct list *stack)
{
    struct list kept = {0};
    for (size_t i = 0; i < stack->count; i++) {
        kept.count = find(&kept, stack->names[i]);
        kept.names[kept.count++] = stack->names[i];
    }
    *stack = kept;
}

/* Stacks as text, with their sums. */
struct lines {
    struct string_table stacks;
    int64_t values[ROWS + 1];
};

static void lines_add(struct lines *lines, const char *thread, const struct list *stack, int64_t value)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, thread ? thread : stack->count ? "" : FRAME_NO_STACK);
    for (size_t i = 0; i < stack->count; i++)
        buffer_printf(&text, "%s%s", text.size ? ";" : "", stack->names[i]);
    if (!lines->stacks.entries.count)
        string_table_init(&lines->stacks);
    lines->values[string_table_intern(&lines->stacks, buffer_slice(&text))] += value;
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* As folded text. It frees the lines. */
static char *lines_finish(struct lines *lines)
{
    CLEANUP(owned_strings_clear) owned_strings sorted = {0};
    for (string_id id = 1; id < lines->stacks.entries.count; id++)
        vector_push(&sorted, string_printf("%s %d", string_table_get(&lines->stacks, id).data, (int)lines->values[id]));
    vector_sort(&sorted, compare_strings);
    struct buffer text = {0};
    vector_for_each (line, &sorted)
        buffer_printf(&text, "%s\n", *line);
    string_table_deinit(&lines->stacks);
    return buffer_take_string(&text);
}

static void check_functions(const struct query *query, const struct sample *samples)
{
    CLEANUP(vector_deinit) cost_table costs = {0};
    query_function_costs(query, &costs);
    int64_t self_sum = 0, total = 0, thread_sum = 0;
    vector_for_each (cost, &costs) {
        struct cost expected = {0};
        for (const struct sample *sample = samples; sample < samples + ROWS; sample++) {
            struct list stack = sample->stack.count ? sample->stack : (struct list){{FRAME_NO_STACK}, .count = 1};
            const char *name = query_function_name(query, cost->function);
            bool has = sample->kept && find(&stack, name) < stack.count;
            expected.total += has ? sample->value : 0;
            expected.total_samples += has;
            expected.self += has && strcmp(stack.names[stack.count - 1], name) == 0 ? sample->value : 0;
        }
        assert_int_equal(cost->self, expected.self);
        assert_int_equal(cost->total, expected.total);
        assert_int_equal(cost->total_samples, expected.total_samples);
        self_sum += cost->self;
    }
    for (const struct sample *sample = samples; sample < samples + ROWS; sample++)
        total += sample->kept ? sample->value : 0;
    CLEANUP(thread_table_deinit) struct thread_table threads;
    query_thread_costs(query, &threads);
    vector_for_each (pool, &threads.pools)
        thread_sum += pool->total;
    assert_int_equal(query->total, total);
    assert_int_equal(self_sum, total);
    assert_int_equal(thread_sum, total);
}

static void check_tree(const struct query *query, enum call_tree_kind kind, const struct sample *samples)
{
    CLEANUP(function_set_deinit) struct function_set focus = {0};
    CLEANUP(function_set_deinit) struct function_set searched = {0};
    assert_ok(query_search_functions(query, "/^b$/", &focus));
    assert_ok(query_search_functions(query, "/^c$/", &searched));
    struct lines expected = {0}, found = {0};
    int64_t matched = 0;
    for (const struct sample *sample = samples; sample < samples + ROWS; sample++) {
        struct list stack = sample->stack;
        size_t at = find(&stack, "b");
        if (!sample->kept || at == stack.count)
            continue;
        stack.count = kind == CALL_TREE_CALLERS ? at + 1 : stack.count;
        while (kind == CALL_TREE_CALLEES && at--)
            remove_frame(&stack, 0);
        if (kind == CALL_TREE_CALLERS)
            reverse(&stack);
        lines_add(&expected, NULL, &stack, sample->value);
        matched += find(&stack, "c") < stack.count ? sample->value : 0;
    }
    CLEANUP(call_tree_destroy_at)
    struct call_tree *tree = call_tree_create(query, &(struct call_tree_options){kind, &focus});
    struct list path = {0};
    for (uint32_t id = 0; (id = call_tree_next(tree, 0, id, true));) {
        const struct call_node *node = &tree->nodes.items[id];
        path.count = node->depth;
        path.names[path.count - 1] = call_tree_name(tree, id, true);
        if (node->self_samples)
            lines_add(&found, NULL, &path, node->self);
    }
    AUTO_FREE char *expected_text = lines_finish(&expected);
    AUTO_FREE char *found_text = lines_finish(&found);
    assert_string_equal(found_text, expected_text);
    assert_int_equal(call_tree_matched(tree, 0, &searched), matched);
}

static void add_rows(const struct query *query, thread_id id, struct lines *lines)
{
    CLEANUP(vector_deinit) frame_vector frames = {0};
    CLEANUP(vector_deinit) row_order order = query_order_thread(query, id);
    int64_t time_ns = 0;
    for (struct row_cursor row = {0}; query_next_ordered(query, &order, &row); time_ns = query_row_time(query, &row)) {
        assert_true(query_row_time(query, &row) >= time_ns);
        struct list stack = {0};
        query_stack_frames(query, query_row_stack(query, &row), &frames);
        vector_for_each (frame, &frames)
            stack.names[stack.count++] = query_function_name(query, frame->function);
        const char *thread = profile_text(query->profile, query->profile->threads.items[row.thread].name);
        lines_add(lines, row.thread && !query->selection.merge_threads ? thread : NULL, &stack, row.value);
    }
}

static void check_rows(const struct query *query, const char *expected)
{
    struct lines lines = {0};
    for (thread_id id = 0; id < query->profile->threads.count; id++)
        add_rows(query, id, &lines);
    AUTO_FREE char *text = lines_finish(&lines);
    assert_string_equal(text, expected);
}

static void check_stacks(const struct query *query, const struct sample *samples)
{
    struct lines lines = {0};
    for (const struct sample *sample = samples; sample < samples + ROWS; sample++) {
        struct list stack = sample->stack;
        if (query->selection.invert)
            reverse(&stack);
        if (sample->kept)
            lines_add(&lines, query->selection.merge_threads ? NULL : sample->thread, &stack, sample->value);
    }
    AUTO_FREE char *expected = lines_finish(&lines);
    CLEANUP(buffer_deinit) struct buffer folded = {0};
    folded_write(query, &folded);
    assert_string_equal(buffer_string(&folded), expected);
    check_rows(query, expected);
    CLEANUP(profile_destroy_at) struct profile *extracted = NULL;
    assert_ok(query_extract(query, &extracted));
    assert_folded(extracted, "", expected);
}

static void every_result_agrees_with_the_reference(UNUSED void **state)
{
    for (uint64_t first_seed = 1; first_seed <= PROFILES; first_seed++) {
        uint64_t seed = first_seed;
        struct sample recorded[ROWS], samples[ROWS];
        CLEANUP(profile_destroy_at) struct profile *profile = make_profile(&seed, recorded);
        CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
        for (size_t round = 0; round < SELECTIONS; round++) {
            memcpy(samples, recorded, sizeof samples);
            CLEANUP(selection_deinit) struct selection selection;
            make_selection(&seed, &selection, samples);
            CLEANUP(query_destroy_at) struct query *query = NULL;
            assert_ok(query_create(engine, &selection, &query));
            check_functions(query, samples);
            for (size_t row = 0; selection.collapse_recursion && row < ROWS; row++)
                collapse(&samples[row].stack);
            check_tree(query, CALL_TREE_CALLERS, samples);
            check_tree(query, CALL_TREE_CALLEES, samples);
            check_stacks(query, samples);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_result_agrees_with_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
