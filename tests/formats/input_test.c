/* The input layer, and the numbers in foreign text. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/io/input.h"
#include "formats/text/number.h"
#include "support/check.h"

static struct input *open_file_of(struct slice content)
{
    CLEANUP(fd_close) int fd = memfd_create("input", MFD_CLOEXEC);
    assert_int_equal(fd_write_all(fd, content.data, content.size), 0);
    AUTO_FREE char *path = string_printf("/proc/self/fd/%d", fd);
    struct input *input = NULL;
    assert_ok(input_open(path, &input));
    return input;
}

/* With lines of three bytes, some read ends between a CR and its LF. */
static void line_ends_may_straddle_reads(UNUSED void **state)
{
    enum { LINES = 200000 };
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (int i = 0; i < LINES; i++)
        buffer_append_string(&text, "x\r\n");
    buffer_append_char(&text, 'x');
    CLEANUP(input_destroy_at) struct input *input = open_file_of(buffer_slice(&text));
    for (struct slice line; input_next_line(input, &line);) {
        assert_true(slice_is(line, "x"));
        assert_int_equal(input_line_is_open(input), input_line_number(input) == LINES + 1);
    }
    assert_int_equal(input_line_number(input), LINES + 1);
    assert_int_equal(input_offset(input), text.size);
}

static void ways_of_reading_mix(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, "\xef\xbb\xbftitle\n");
    for (int i = 0; i < 100000; i++)
        buffer_printf(&text, "%d,", i);
    CLEANUP(input_destroy_at) struct input *input = open_file_of(buffer_slice(&text));
    struct slice line, rest;
    assert_true(input_next_line(input, &line) && slice_is(line, "title"));
    AUTO_FREE char *middle = memory_alloc(200001);
    assert_int_equal(input_read(input, middle, 200001), 200001);
    assert_memory_equal(middle, text.data + 9, 200001);
    input_peek(input, 10);
    input_consume(input, 10);
    assert_ok(input_read_all(input, &rest));
    assert_true(slice_equals(rest, slice_skip(buffer_slice(&text), 9 + 200001 + 10)));
    assert_false(input_next_block(input, &rest));
}

static void surrogate_pairs_may_straddle_reads(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer wide = {0}, expected = {0};
    buffer_append_string(&wide, "\xff\xfe");
    for (int i = 0; i < 100000; i++) {
        buffer_append_string(&wide, "\x3d\xd8\x25\xdd");
        buffer_append_string(&expected, "\xf0\x9f\x94\xa5");
    }
    buffer_append_char(&wide, 'x');
    CLEANUP(input_destroy_at) struct input *input = open_file_of(buffer_slice(&wide));
    struct slice text;
    assert_ok(input_read_all(input, &text));
    assert_true(slice_equals(text, buffer_slice(&expected)));
    assert_true(input_was_cut(input));
}

static void decimals_are_exact(UNUSED void **state)
{
    static const struct {
        const char *text;
        int places;
        int64_t expected;
    } cases[] = {
        {"92233720368547758077", -2, 922337203685477581},
        {"6.", 0, 6},
        {".5", 0, 1},
        {"-2.5", 0, -3},
        {"1.5e-3", 9, 1500000},
        {"0.49", 0, 0},
        {"1e-99999", 0, 0},
        {"0e99999", 0, 0},
        {"9223372036854775807", 0, INT64_MAX},
        {"1410597.984841123", 9, 1410597984841123},
        {"0.30000000000000000000000004", 3, 300},
    };
    int64_t value;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        assert_true(decimal_parse_shifted(slice_from_string(cases[i].text), cases[i].places, &value));
        assert_int_equal(value, cases[i].expected);
    }
    static const char *const refused[] = {"9223372036854775807.5",
                                          "-9223372036854775807.9",
                                          "",
                                          ".",
                                          "-",
                                          "1e",
                                          "1.2.3",
                                          "12V",
                                          "1e19",
                                          "9223372036854775808",
                                          "nan"};
    for (size_t i = 0; i < ARRAY_COUNT(refused); i++)
        assert_false(decimal_parse_shifted(slice_from_string(refused[i]), 0, &value));
}

static void numbers_of_every_locale(UNUSED void **state)
{
    static const struct {
        const char *text;
        char mark;
        int64_t thousandths;
    } cases[] = {
        {"1,234", '.', 1234000},      {"1,234", ',', 1234},
        {"1.234", ',', 1234000},      {"0,125", '.', 125},
        {"1.234,5", '.', 1234500},    {"1,234.5", ',', 1234500},
        {"12,5", '.', 12500},         {"1 234,5", '.', 1234500},
        {"1'234", '.', 1234000},      {"2,893,824", ',', 2893824000},
        {"1,23,456", '.', 123456000}, {"1,5E3", ',', 1500000},
    };
    struct decimal number;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        int64_t value = 0;
        assert_true(text_to_number(slice_from_string(cases[i].text), cases[i].mark, &number));
        assert_true(decimal_round(decimal_shift(number, 3), &value));
        assert_int_equal(value, cases[i].thousandths);
    }
    static const char *const refused[] = {"1,2,3", "12 34", "1.2.3", "1234,567,890", ","};
    for (size_t i = 0; i < ARRAY_COUNT(refused); i++)
        assert_false(text_to_number(slice_from_string(refused[i]), '.', &number));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_ends_may_straddle_reads),
        cmocka_unit_test(ways_of_reading_mix),
        cmocka_unit_test(surrogate_pairs_may_straddle_reads),
        cmocka_unit_test(decimals_are_exact),
        cmocka_unit_test(numbers_of_every_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
