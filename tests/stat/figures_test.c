/* The arithmetic on hardware counters, which a virtual machine cannot exercise. */
#include "support/check.h"
#include "tools/stat/output.h"

static void multiplexed_counts_are_scaled(UNUSED void **state)
{
    assert_int_equal(counter_reading_scale(&(struct counter_reading){1000, 400, 100}, 1).value, 4000);
    assert_int_equal(counter_reading_scale(&(struct counter_reading){0, 400, 0}, 1).value, 0);
    assert_int_equal(counter_reading_scale(&(struct counter_reading){1ULL << 60, 1ULL << 40, 1ULL << 39}, 1).value,
                     1ULL << 61);
}

static void core_types_add_up_without_scaling(UNUSED void **state)
{
    const struct counter_reading readings[] = {{300, 400, 300}, {50, 400, 100}};
    assert_int_equal(counter_reading_scale(readings, 2).value, 350);
}

static void ratios_are_written(UNUSED void **state)
{
    CLEANUP(event_list_deinit) event_list events = {0};
    assert_ok(event_list_parse(&events, SLICE("task-clock,cycles,instructions,cache-references,cache-misses,branches,"
                                              "branch-misses")));
    struct measurement measurement = {.runs = 1};
    figure_list_init(&measurement.figures, &events);
    const uint64_t values[] = {2000, 900, 100, 4096, 1000, 3000, 4500, 200, 50, 1000, 15};
    for (size_t i = 0; i < ARRAY_COUNT(values); i++)
        vector_push(&measurement.figures.items[i].values, values[i]);
    vector_last(&measurement.figures)->running = 0.5;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    measurement_write_text(&measurement, "app", 0, &text);
    figure_list_deinit(&measurement.figures);
    const char *const wanted[] = {"0.50 CPUs busy", "3.00 GHz", "1.50 per cycle", "25.00% of cache references",
                                  "1.50% of branches  (scaled from 50% of the time)"};
    for (size_t i = 0; i < ARRAY_COUNT(wanted); i++)
        assert_non_null(strstr(buffer_string(&text), wanted[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiplexed_counts_are_scaled),
        cmocka_unit_test(core_types_add_up_without_scaling),
        cmocka_unit_test(ratios_are_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
