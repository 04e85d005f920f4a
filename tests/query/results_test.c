#include "profile/builder.h"
#include "query/extract/extract.h"
#include "query/names/short_name.h"
#include "query/timeline/threads.h"
#include "query/timeline/timeline.h"
#include "query/trees/call_tree.h"
#include "query/trees/costs.h"
#include "query/trees/own_code.h"
#include "support/check.h"
#include "support/full_profile.h"
#include "support/sketch.h"

struct fixture {
    struct profile *profile;
    struct sketch_query result;
    struct buffer text;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = memory_new(struct fixture);
    fixture->profile = profile_create();
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    sketch_query_deinit(&fixture->result);
    profile_destroy(fixture->profile);
    buffer_deinit(&fixture->text);
    memory_free(fixture);
    return 0;
}

static void add(struct fixture *fixture, const char *thread, const char *stack, int64_t time_ns, int64_t value)
{
    sketch_row(fixture->profile, "cpu", thread, stack, (struct row){time_ns, .value = value, .samples = 1});
}

static const struct query *ask(struct fixture *fixture, const char *options)
{
    sketch_query_deinit(&fixture->result);
    assert_ok(sketch_query_init(&fixture->result, fixture->profile, options));
    return fixture->result.query;
}

/* Checks what has been printed to `text`, and empties it. */
#define assert_printed(fixture, expected)                                                                              \
    do {                                                                                                               \
        assert_string_equal(buffer_string(&(fixture)->text), expected);                                                \
        (fixture)->text.size = 0;                                                                                      \
    } while (0)

static void print_costs(struct fixture *fixture, const cost_table *costs)
{
    vector_for_each (cost, costs)
        buffer_printf(&fixture->text, "%s:%u %d/%d%s, ", query_function_name(fixture->result.query, cost->function),
                      cost->line, (int)cost->self, (int)cost->total, cost->inlined ? " inlined" : "");
}

static void lines_and_addresses_cover_inlined_functions(void **state)
{
    struct fixture *fixture = *state;
    add(fixture, NULL, "main:1+inner:10", 0, 1);
    add(fixture, NULL, "main:1+inner:11+deepest:20", 0, 2);
    add(fixture, NULL, "main:2+inner:11;leaf:30;main:2+inner:11;leaf:30", 0, 4);
    const struct query *query = ask(fixture, "");
    CLEANUP(function_set_deinit) struct function_set inner = {0};
    assert_ok(query_find_functions(query, "inner", &inner));
    CLEANUP(vector_deinit) cost_table costs = {0};
    query_line_costs(query, &inner, &costs);
    print_costs(fixture, &costs);
    assert_printed(fixture, "inner:10 1/1 inlined, inner:11 0/6 inlined, ");
    query_address_costs(query, &inner, &costs);
    print_costs(fixture, &costs);
    assert_printed(fixture, "main:10 1/1 inlined, main:11 2/2 inlined, main:11 0/4 inlined, ");
    struct cost all = query_set_cost(query, &inner);
    assert_true(all.self == 1 && all.total == 7);
}

static void own_code_takes_the_cost_of_its_library_calls(void **state)
{
    struct fixture *fixture = *state;
    add(fixture, NULL, "main:1;rank:5+std::sort<int>:900;less:9", 0, 2);
    add(fixture, NULL, "main:1;rank:5+std::sort<int>:901", 0, 8);
    add(fixture, NULL, "main:1;rank:5+std::sort<long>:901", 0, 8);
    add(fixture, NULL, "main:1;rank:6;libc.so!malloc;libc.so!sbrk", 0, 10);
    add(fixture, NULL, "main:1;rank:7", 0, 1);
    add(fixture, NULL, "ld.so!start;ld.so!relocate", 0, 4);
    const struct query *query = ask(fixture, "");
    CLEANUP(vector_deinit) own_cost_table costs = {0};
    query_own_costs(query, SIZE_MAX, SIZE_MAX, &costs);
    vector_for_each (cost, &costs) {
        buffer_printf(&fixture->text, "%s:%u %d", query_function_name(query, cost->function), cost->line,
                      (int)cost->value);
        for (size_t i = 0; i < cost->callee_count; i++)
            buffer_printf(&fixture->text, " %s=%d", query_function_short_name(query, cost->callees[i].function),
                          (int)cost->callees[i].value);
        buffer_append_string(&fixture->text, ", ");
    }
    assert_printed(fixture, "rank:5 27 std::sort<>=16 malloc=10, [no stack]:0 4 relocate=4, less:9 2, ");
}

static void trees_count_folded_recursion_and_give_paths(void **state)
{
    struct fixture *fixture = *state;
    add(fixture, "t", "main;f:1;f:2;h", 0, 1);
    add(fixture, "t", "main;f:1;f:3;h", 0, 1);
    add(fixture, "t", "main;f:1;g;f:2", 0, 1);
    add(fixture, "t", "main+k;libc.so!read", 0, 9);
    CLEANUP(call_tree_destroy_at)
    struct call_tree *tree =
        call_tree_create(ask(fixture, "collapse-recursion"), &(struct call_tree_options){.by_thread = true});
    for (uint32_t id = 0; (id = call_tree_next(tree, 0, id, true));) {
        const struct call_node *node = &tree->nodes.items[id];
        buffer_printf(&fixture->text, "%s %d %u %s%s (", call_tree_name(tree, id, false), (int)node->total,
                      node->merged_stacks, frame_kind_names[node->kind], node->inlined ? " inlined" : "");
        call_tree_append_path(tree, id, &fixture->text);
        buffer_append_string(&fixture->text, ") ");
    }
    assert_printed(fixture, "t 12 0 synthetic () main 12 0 user (;main) k 9 0 user inlined (main;k) "
                            "read 9 0 library (main;k;read) f 3 2 user () h 2 0 user () ");
}

static void threads_form_pools(void **state)
{
    struct fixture *fixture = *state;
    add(fixture, "main", "a", 0, 5);
    add(fixture, "worker-1", "a", 0, 2);
    add(fixture, "worker-12", "a", 0, 4);
    add(fixture, "h264", "a", 0, 1);
    CLEANUP(thread_table_deinit) struct thread_table table;
    query_thread_costs(ask(fixture, ""), &table);
    vector_for_each (thread, &table.threads) {
        const struct thread_cost *pool = &table.pools.items[thread->group];
        buffer_printf(&fixture->text, "%s in %s %d, ", thread->name, pool->name, (int)pool->total);
    }
    assert_printed(fixture, "main in main 5, worker-12 in worker-* 6, worker-1 in worker-* 6, h264 in h264 1, ");
}

static void time_is_kept_in_timelines_and_charts(void **state)
{
    struct fixture *fixture = *state;
    add(fixture, "t", "main;b", 1011, 10);
    add(fixture, "t", "main;a", 1000, 10);
    add(fixture, "t", "main;b", 1090, 10);
    sketch_row(fixture->profile, "wait", "t", "main;sleep", (struct row){1020, .value = 40});
    const struct query *query = ask(fixture, "metric=wall");
    double values[2][4] = {0};
    query_timeline(query, 0, 100, 4, values[0]);
    for (size_t bucket = 0; bucket < 4; bucket++)
        buffer_printf(&fixture->text, "%.1f ", values[1][bucket]);
    assert_printed(fixture, "25.0 25.0 10.0 10.0 ");

    struct chart *chart = chart_create(query, 1);
    CLEANUP(vector_deinit) chart_boxes boxes = {0};
    chart_draw(chart, 0, 100, 1, &boxes);
    chart_destroy(chart);
    vector_for_each (box, &boxes)
        buffer_printf(&fixture->text, "%s %d-%d, ", query_function_name(query, box->function), (int)box->start,
                      (int)box->end);
    assert_printed(fixture, "main 0-60, a 0-11, b 11-20, sleep 20-60, main 90-100, b 90-100, ");
}

static void an_extract_keeps_inlining_and_leaves_out_the_rest(void **state)
{
    struct fixture *fixture = *state;
    add(fixture, "t", "secret;main:1+a:2+b:3;c", 0, 1);
    add(fixture, "t", "secret;other", 0, 1);
    sketch_row(fixture->profile, "wait", "t", "secret;main:4", (struct row){.value = 5});
    CLEANUP(profile_destroy_at) struct profile *extracted = NULL;
    assert_ok(query_extract(ask(fixture, "focus-subtree=main exclude-call=a"), &extracted));
    assert_folded(extracted, "metric=wall", "t;main 5\nt;main;b;c 1\n");
    assert_folded(extracted, "no-inline", "t;main;c 1\n");
    string_id id;
    assert_false(string_table_find(&extracted->strings, SLICE("secret"), &id));
}

static void an_extract_has_no_note_on_what_it_leaves_out(void **state)
{
    struct fixture *fixture = *state;
    add(fixture, "shown", "main;libc.so!write", 0, 1);
    add(fixture, "hid", "main;libsecret.so!mix", 0, 1);
    profile_add_note(fixture->profile, NOTE_INFO, "cannot read /opt/libsecret.so: gone", NULL);
    profile_add_note(fixture->profile, NOTE_INFO, "A zone was left open", "Look at the thread hid.");
    profile_add_note(fixture->profile, NOTE_INFO, "libc.so hides its names", NULL);
    CLEANUP(profile_destroy_at) struct profile *extracted = NULL;
    assert_ok(query_extract(ask(fixture, "thread=shown"), &extracted));
    assert_int_equal(extracted->notes.count, 1);
    assert_string_equal(profile_text(extracted, extracted->notes.items[0].text), "libc.so hides its names");
}

static void an_extract_of_everything_keeps_every_table(void **state)
{
    struct fixture *fixture = *state;
    const struct profile *profile = fixture->profile;
    full_profile_grow(fixture->profile, &(uint64_t){1}, 300);
    CLEANUP(profile_destroy_at) struct profile *extracted = NULL;
    assert_ok(query_extract(ask(fixture, ""), &extracted));
    vector_for_each (metric, &profile->metrics)
        assert_int_equal(profile_find_metric(extracted, profile_text(profile, (*metric)->name))->total,
                         (*metric)->total);
    assert_int_equal(extracted->spans.count, profile->spans.count);
    assert_int_equal(extracted->markers.count, profile->markers.count);
    assert_int_equal(extracted->counter_values.count, profile->counter_values.count);
    assert_int_equal(extracted->notes.count, profile->notes.count);
}

static void names_are_shortened(void **state)
{
    static const char *const cases[][2] = {
        {"std::vector<std::pair<int, int>, A<B> >::push_back", "std::vector<>::push_back"},
        {"std::__cxx11::basic_string<char>::size[abi:cxx11]", "std::basic_string<>::size"},
        {"(anonymous namespace)::run(int) const::{lambda(A<int>&)#1}::operator()", "run::{lambda#1}::operator()"},
        {"std::operator<< <std::char_traits<char> >", "std::operator<<<>"},
        {"A<int>::operator<", "A<>::operator<"},
        {"A<int>::operator->", "A<>::operator->"},
        {"operator< <int>", "operator<<>"},
        {"A<&B::operator>, (1>2)>::operator==<int>", "A<>::operator==<>"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop", "<alloc::vec::Vec<> as core::ops::Drop>::drop"},
        {"core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place::<>"},
        {"Ljava/io/File;.length(I)J", "Ljava/io/File;.length"},
        {"main.(*Server).Run", NULL},
        {"run (app.py:12)", NULL},
        {"Foo.<init>", NULL},
        {"my__1::operator_table", NULL},
        {"cut<std::pair<int", NULL},
        {"(anonymous namespace)::", NULL},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        short_name_append(&fixture->text, slice_from_string(cases[i][0]));
        assert_printed(fixture, cases[i][cases[i][1] != NULL]);
    }
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(lines_and_addresses_cover_inlined_functions),
        TEST(own_code_takes_the_cost_of_its_library_calls),
        TEST(trees_count_folded_recursion_and_give_paths),
        TEST(threads_form_pools),
        TEST(time_is_kept_in_timelines_and_charts),
        TEST(an_extract_keeps_inlining_and_leaves_out_the_rest),
        TEST(an_extract_has_no_note_on_what_it_leaves_out),
        TEST(an_extract_of_everything_keeps_every_table),
        TEST(names_are_shortened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
