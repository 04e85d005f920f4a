#include "query/names/portable_regex.h"
#include "query/select/pattern.h"
#include "support/check.h"
#include "support/sketch.h"

static void add(struct profile *profile, const char *stack, int64_t value)
{
    sketch_row(profile, "cpu", NULL, stack, (struct row){.value = value, .samples = 1});
}

/* The query fails, with `part` in the message or the advice. */
static void check_refused(struct profile *profile, const char *options, const char *part)
{
    CLEANUP(sketch_query_deinit) struct sketch_query result;
    struct error *error = sketch_query_init(&result, profile, options);
    assert_non_null(error);
    AUTO_FREE char *text = string_printf("%s\n%s", error->message, error->advice ? error->advice : "");
    error_destroy(error);
    if (!strstr(text, part))
        fail_msg("'%s' is not in: %s", part, text);
}

static struct profile *cpp_profile(void)
{
    struct profile *profile = profile_create();
    add(profile, "main;ns::Cache::get;std::vector<int>::push_back", 1);
    add(profile, "main;ns::Index::get;std::vector<long>::push_back", 2);
    add(profile, "main;ns::forget;std::sort<int*>", 4);
    return profile;
}

static void a_function_has_many_spellings(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = cpp_profile();
    const char *both = "std::vector<int>::push_back 1\nstd::vector<long>::push_back 2\n";
    assert_folded(profile, "focus-subtree=std::vector<int>::push_back", "std::vector<int>::push_back 1\n");
    assert_folded(profile, "focus-subtree=std::vector<>::push_back", both);
    assert_folded(profile, "focus-subtree=push_back", both);
    assert_folded(profile, "focus-subtree=vector::push_back", both);
    assert_folded(profile, "focus-subtree=/<(int|long)>::p/", both);
    assert_folded(profile, "focus-subtree=sort", "std::sort<int*> 4\n");
    assert_folded(profile, "focus-subtree=Index::get", "ns::Index::get;std::vector<long>::push_back 2\n");
    assert_folded(profile, "merge-templates focus-subtree=std::vector<int>::push_back", "std::vector<>::push_back 3\n");
}

static void unknown_names_list_candidates(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = cpp_profile();
    sketch_row(profile, "cpu", "worker-1", "main", (struct row){.value = 1});
    check_refused(profile, "focus-call=get", "ambiguous\nIt could be:\n  ns::Cache::get\n  ns::Index::get");
    check_refused(profile, "exclude-call=push_bakc", ":\n  std::vector<>::push_back");
    check_refused(profile, "exclude-call=rget", "no function matches 'rget'");
    check_refused(profile, "focus-call=/^x/", "no function matches '/^x/'");
    check_refused(profile, "focus-call=main;sort", "no stack has the call path");
    check_refused(profile, "focus-call=main;", "no function matches ''");
    check_refused(profile, "thread=wrker", "no thread matches 'wrker'\nThe threads are:\n  worker-1");
    check_refused(profile, "process=12", "no process matches");
    check_refused(profile, "module=libz*", "  program");
    check_refused(profile, "metric=wall", "Its metrics are:\n  cpu");
    check_refused(profile, "where=rank=1", "has no labels");
    check_refused(profile, "where=rank", "LABEL=VALUE");
    check_refused(profile, "time=2s-1s", "does not end after");
    check_refused(profile, "time=5", "not a range");
    metric_drop_times(profile->metrics.items[0]);
    check_refused(profile, "time=1s-", "have no times");
}

static void a_path_starts_at_a_root_if_it_can(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    add(profile, "main;a;F;b", 1);
    add(profile, "main;F;a;F", 2);
    add(profile, "other;main;a;F", 4);
    assert_folded(profile, "focus-call=main;a;F", "main;a;F;b 1\n");
    assert_folded(profile, "exclude-call=a;F", "main;F;a 2\nmain;a;b 1\nother;main;a 4\n");
    assert_folded(profile, "exclude-call=;main", "F;a;F 2\na;F;b 1\nother;main;a;F 4\n");
    assert_folded(profile, "focus-subtree=/^(m|;)/;/[aF]/;a", "a;F 2\n");
}

static function_id add_function(struct profile *profile, const char *name, const char *linkage_name, const char *file)
{
    function_id function = profile_intern_function(
        profile,
        (struct function){0, profile_intern_string(profile, linkage_name), profile_intern_string(profile, name),
                          profile_intern_string(profile, file), .flags = file ? FUNCTION_LOCAL : 0});
    profile_intern_location(profile, 0, 0, profile_intern_symbol(profile, (struct symbol){.function = function}));
    return function;
}

static void each_function_has_a_pattern_of_its_own(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    add(profile, "read;libc.so!read", 1);
    add_function(profile, "f", "_Z1fi", NULL);
    add_function(profile, "f", "_Z1fd", NULL);
    add_function(profile, "init", NULL, "/src/a.c");
    add_function(profile, "init", NULL, "/src/b.c");
    add_function(profile, "<[T; 2]>::map<u8>", NULL, NULL);
    static const char *const expected[] = {FRAME_NO_STACK, "read@program", "read@libc.so", "_Z1fi",
                                           "_Z1fd",        "init@a.c",     "init@b.c",     "<[T: 2]>::map<>"};
    CLEANUP(sketch_query_deinit) struct sketch_query result;
    assert_ok(sketch_query_init(&result, profile, ""));
    for (function_id id = 0; id < ARRAY_COUNT(expected); id++) {
        CLEANUP(buffer_deinit) struct buffer pattern = {0};
        CLEANUP(function_set_deinit) struct function_set found = {0};
        query_append_pattern(result.query, id, &pattern);
        assert_string_equal(buffer_string(&pattern), expected[id]);
        assert_ok(query_find_functions(result.query, expected[id], &found));
        assert_true(found.ids.count == 1 && function_set_has(&found, id));
    }
}

static void regexes_are_held_to_posix(UNUSED void **state)
{
    static const char *const refused[] = {
        "\\d", "(a)\\1", "a{,2}",  "\\w+", "\\<a", "a\\",     "*a",  "a**", "a+?",    "(?:a)", "a|",
        "()",  "a)",     "a{256}", "a{x}", "^*",   "[[=a=]]", "[é]", "(a",  "a{2,1}", "",      "((a{99}){99}){99}"};
    static const char *const accepted[] = {"^a.*b$",         "a{2,}b{1,3}", "[]\\d{,]", "[[:alpha:]_]+",
                                           "operator\\(\\)", "(a|b)?c",     "a\\/b"};
    regex_t regex;
    for (size_t i = 0; i < ARRAY_COUNT(refused); i++)
        assert_error(portable_regex_compile(&regex, slice_from_string(refused[i])), "is not a POSIX extended regex");
    for (size_t i = 0; i < ARRAY_COUNT(accepted); i++) {
        assert_ok(portable_regex_compile(&regex, slice_from_string(accepted[i])));
        regfree(&regex);
    }
}

static void wall_is_cpu_and_wait_and_time_cuts_waits(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    sketch_row(profile, "cpu", NULL, "work", (struct row){1000, .value = 10, .samples = 1});
    sketch_row(profile, "cpu", NULL, "work", (struct row){1200, .value = 10, .samples = 1});
    sketch_row(profile, "wait", NULL, "sleep", (struct row){1010, .value = 100});
    assert_folded(profile, "metric=wall", "sleep 100\nwork 20\n");
    assert_folded(profile, "metric=wall time=50ns-200ns", "sleep 60\n");
    assert_folded(profile, "metric=wall time=-30ns", "sleep 20\nwork 10\n");
    assert_folded(profile, "metric=wait time=110ns-", "");
}

static void labels_come_from_the_row_then_the_thread_then_the_run(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    profile->run.labels = profile_intern_text_label(profile, 0, SLICE("host"), SLICE("north"));
    labels_id rank =
        profile_intern_label(profile, (struct label){0, profile_intern_string(profile, "rank"), LABEL_NUMBER, 3});
    thread_id thread = profile_add_thread(profile, (struct thread){.pid = 7, .tid = 8, .labels = rank});
    labels_id lock = profile_intern_text_label(profile, 0, SLICE("wait"), SLICE("lock"));
    labels_id io = profile_intern_text_label(profile, lock, SLICE("wait"), SLICE("io"));
    sketch_row(profile, "cpu", NULL, "a", (struct row){.value = 1, .labels = lock});
    sketch_row(profile, "cpu", NULL, "b", (struct row){.value = 1, .labels = io, .thread = thread});
    sketch_row(
        profile, "cpu", NULL, "c",
        (struct row){.value = 1, .labels = profile_intern_text_label(profile, 0, SLICE("host"), SLICE("south"))});
    assert_folded(profile, "where=wait=lock", "a 1\n");
    assert_folded(profile, "where=wait=lock where=wait=io", "a 1\nb 1\n");
    assert_folded(profile, "where=wait=* where=rank=3", "b 1\n");
    assert_folded(profile, "where=host=north", "a 1\nb 1\n");
    assert_folded(profile, "where=wait=sleep", "");
    assert_folded(profile, "thread=8 process=7", "b 1\n");
    assert_folded(profile, "thread=#0", "a 1\nc 1\n");
}

static void many_equal_samples_add_up(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    for (size_t row = 0; row < 256 + 1000; row++)
        add(profile, row < 256 ? "a" : "b", 3);
    assert_folded(profile, "", "a 768\nb 3000\n");
}

static void a_selection_leads_back_to_its_options(UNUSED void **state)
{
    static const char *const options[][2] = {{"invert", NULL},    {"exclude-call", "it's"}, {"focus-call", "-[A b]"},
                                             {"time", "-1500ms"}, {"no-inline", NULL},      {"thread", "worker-*"},
                                             {"metric", "wall"}};
    CLEANUP(selection_deinit) struct selection selection = {0};
    assert_true(selection_is_empty(&selection));
    for (size_t i = 0; i < ARRAY_COUNT(options); i++)
        assert_ok(selection_set(&selection, options[i][0], options[i][1]));
    CLEANUP(selection_deinit) struct selection copy;
    selection_copy(&copy, &selection);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    selection_append_options(&copy, &text);
    assert_string_equal(buffer_string(&text), " --metric wall --thread 'worker-*' --time=-1.5s --no-inline"
                                              " --exclude-call 'it'\\''s' --focus-call='-[A b]' --invert");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_has_many_spellings),
        cmocka_unit_test(unknown_names_list_candidates),
        cmocka_unit_test(a_path_starts_at_a_root_if_it_can),
        cmocka_unit_test(each_function_has_a_pattern_of_its_own),
        cmocka_unit_test(regexes_are_held_to_posix),
        cmocka_unit_test(wall_is_cpu_and_wait_and_time_cuts_waits),
        cmocka_unit_test(labels_come_from_the_row_then_the_thread_then_the_run),
        cmocka_unit_test(many_equal_samples_add_up),
        cmocka_unit_test(a_selection_leads_back_to_its_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
