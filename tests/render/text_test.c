#include <math.h>

#include "query/select/metric_format.h"
#include "render/json/json.h"
#include "render/text/report.h"
#include "render/text/text.h"
#include "support/check.h"
#include "support/sketch.h"

static void check_fitted(const char *text, size_t width, enum text_cut cut, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    size_t used = text_append_fitted(&out, slice_from_string(text), width, cut);
    assert_string_equal(buffer_string(&out), expected);
    assert_int_equal(used, text_width(buffer_slice(&out)));
}

static void text_is_escaped_and_fitted(UNUSED void **state)
{
    check_fitted("a\033[2J\n\x7f", 99, TEXT_CUT_END, "a\\x1b[2J\\x0a\\x7f");
    check_fitted("\xc2\x9b \xe2\x80\xae", 99, TEXT_CUT_END, "\\u009b \\u202e");
    check_fitted("\xff \xc0\xaf \xed\xa0\x80 \xe2\x82", 99, TEXT_CUT_END,
                 "\\xff \\xc0\\xaf \\xed\\xa0\\x80 \\xe2\\x82");
    check_fitted("abcdefghij", 10, TEXT_CUT_END, "abcdefghij");
    check_fitted("abcdefghij", 7, TEXT_CUT_END, "abcdef…");
    check_fitted("abcdefghij", 7, TEXT_CUT_MIDDLE, "ab…ghij");
    check_fitted("abcdefghij", 7, TEXT_CUT_START, "…efghij");
    check_fitted("日本語です", 6, TEXT_CUT_END, "日本…");
    check_fitted("ab\033cd", 5, TEXT_CUT_END, "ab…");
    check_fitted("abc", 0, TEXT_CUT_MIDDLE, "");
    assert_int_equal(text_width(SLICE("e\xcc\x81日")), 3);
}

#define assert_formatted(call, expected)                                                                               \
    do {                                                                                                               \
        struct formatted result = call;                                                                                \
        assert_string_equal(result.text, expected);                                                                    \
    } while (0)

static void values_are_formatted_by_unit(UNUSED void **state)
{
    assert_formatted(format_count(UINT64_MAX), "18,446,744,073,709,551,615");
    assert_formatted(format_duration(999), "999 ns");
    assert_formatted(format_duration(999600), "1.00 ms");
    assert_formatted(format_duration(-12540000), "-12.5 ms");
    assert_formatted(format_duration(200 * NS_PER_SECOND), "3m 20s");
    assert_formatted(format_duration(7199 * NS_PER_SECOND), "2h 00m");
    assert_formatted(format_bytes(1536 * 1024), "1.50 MiB");
    assert_formatted(format_value(1234050, UNIT_COUNT, 3), "1,234.05");
    assert_formatted(format_value(INT64_MIN, "cycles", 18), "-9.223372036854775808");
    assert_formatted(format_share(583, 1000, 1), "58.3%");
    assert_formatted(format_share(1, 100000, 1), "<0.1%");
    assert_formatted(format_share(999, 1000, 0), ">99%");
    assert_formatted(format_share(1, 0, 0), "-");
}

static void json_is_valid_whatever_the_text(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    struct json json = {.out = &out, .for_html = true};
    json_begin_object(&json, NULL);
    json_slice(&json, "a\"", SLICE("\\\n\0\xff\xc2\x9b</é"));
    json_begin_array(&json, "b");
    json_integer(&json, NULL, INT64_MIN);
    json_decimal(&json, NULL, -50, 3);
    json_number(&json, NULL, 0.1);
    json_number(&json, NULL, INFINITY);
    json_end_array(&json);
    json_bool(&json, "c", true);
    json_end_object(&json);
    assert_string_equal(buffer_string(&out), "{\"a\\\"\":\"\\\\\\n\\u0000\\ufffd\\u009b\\u003c/é\","
                                             "\"b\":[-9223372036854775808,-0.05,0.1,null],\"c\":true}");
}

static void the_summary_tells_of_the_run_and_the_users_code(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    profile->run = (struct run){.title = profile_intern_string(profile, "svc"),
                                .cpu_count = 2,
                                .end_ns = 2500 * NS_PER_MS,
                                .user_ns = 2400 * NS_PER_MS,
                                .system_ns = 600 * NS_PER_MS,
                                .ending = RUN_EXITED};
    profile->quality = (struct quality){.engine = profile_intern_string(profile, "perf"), .complete = 3000};
    profile_add_note(profile, NOTE_DENIED, "Kernel stacks.", "sear doctor");
    sketch_row(profile, "cpu", "svc", "main:3;rank:35+std::sort<int>",
               (struct row){.value = 1800 * NS_PER_MS, .samples = 1800});
    sketch_row(profile, "cpu", "log", "main:4;log:50;libc.so!write",
               (struct row){.value = 1200 * NS_PER_MS, .samples = 1200});
    CLEANUP(sketch_query_deinit) struct sketch_query result;
    assert_ok(sketch_query_init(&result, profile, ""));
    struct report_options options = REPORT_DEFAULTS;
    options.page = "profile.html";
    CLEANUP(buffer_deinit) struct buffer out = {0};
    assert_ok(report_write_text(result.query, &options, &out));
    assert_string_equal(buffer_string(&out),
                        "svc: 2.50 s elapsed, 3.00 s CPU (1.2 of 2 cores, 20% kernel), 2 threads, exit 0\n"
                        "3,000 samples, 100% whole stacks, 0 lost (engine perf)\n"
                        "\n"
                        "1 HOT      60% of CPU is in rank main.c:35\n"
                        "           That counts the templates that it calls: std::sort 60%\n"
                        "           Call it less often, or choose another algorithm or container\n"
                        "           > sear annotate rank\n"
                        "2 SYSCALL  40% of CPU is system calls: write, under log main.c:50\n"
                        "           Make fewer, larger calls: buffer or batch the data\n"
                        "           > sear report --view callers --function write\n"
                        "\n"
                        "CPU in your code (library time counted in its caller)\n"
                        "   60%  1.80 s  rank  main.c:35  std::sort\n"
                        "   40%  1.20 s  log   main.c:50  write\n"
                        "\n"
                        "Not allowed: Kernel stacks.\n"
                        "             > sear doctor\n"
                        "\n"
                        "profile.sear, profile.html    > sear view    > sear annotate rank\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_escaped_and_fitted),
        cmocka_unit_test(values_are_formatted_by_unit),
        cmocka_unit_test(json_is_valid_whatever_the_text),
        cmocka_unit_test(the_summary_tells_of_the_run_and_the_users_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
