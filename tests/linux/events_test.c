#include "linux/perf_event/events.h"
#include "linux/perf_event/pmu_terms.h"
#include "linux/procfs/cpus.h"
#include "support/check.h"

#define HYBRID TESTS_FOLDER "/linux/hybrid_sysfs"

static void names_give_attributes(UNUSED void **state)
{
    CLEANUP(event_list_deinit) event_list events = {0};
    assert_ok(
        event_list_parse(&events, SLICE("cs,cycles:upp, dTLB-store-misses:k,r1a2,faults/period=0x10,config1=3/u")));
    assert_int_equal(events.count, 5);
    const struct event *event = events.items;
    assert_true(event[0].attributes.type == PERF_TYPE_SOFTWARE &&
                event[0].attributes.config == PERF_COUNT_SW_CONTEXT_SWITCHES && !event[0].attributes.exclude_kernel);
    assert_true(event[1].attributes.exclude_kernel && event[1].attributes.precise_ip == 2);
    assert_string_equal(event[2].name, "dTLB-store-misses:k");
    assert_true(event[2].attributes.type == PERF_TYPE_HW_CACHE && event[2].attributes.exclude_user);
    assert_int_equal(event[2].attributes.config, PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
                                                     PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    assert_true(event[3].attributes.type == PERF_TYPE_RAW && event[3].attributes.config == 0x1a2);
    assert_true(event[4].attributes.sample_period == 16 && event[4].attributes.config1 == 3 &&
                event[4].attributes.exclude_kernel);
}

static void bad_names_are_refused(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"", "unknown event ''"},
        {"cycles,", "unknown event ''"},
        {"cycles:x", "unknown event 'cycles:x'"},
        {"cycles/period=1", "expected NAME/TERMS/"},
        {"cycles/period=many/", "'many' is not a number"},
        {"cycles/umask=1/", "'umask' is not one of"},
        {"nowhere/event=1/", "unknown event 'nowhere'"},
    };
    CLEANUP(event_list_deinit) event_list events = {0};
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        assert_error(event_list_parse(&events, slice_from_string(cases[i][0])), cases[i][1]);
}

static void terms_go_where_sysfs_says(UNUSED void **state)
{
    struct perf_event_attr attributes = {0};
    assert_true(pmu_find(HYBRID, SLICE("cpu_core"), &attributes));
    assert_int_equal(attributes.type, 4);
    assert_ok(pmu_apply_terms(HYBRID, SLICE("cpu_core"), SLICE("mem-stores,edge"), &attributes));
    assert_true(attributes.config == 0x82d0 && attributes.config1 == 8);
    assert_ok(pmu_apply_terms(HYBRID, SLICE("cpu_core"), SLICE("event=0x1c2"), &attributes));
    assert_int_equal(attributes.config, 0x1000082c2);
    assert_error(pmu_apply_terms(HYBRID, SLICE("cpu_core"), SLICE("umask=256"), &attributes), "does not fit");
}

static void a_hybrid_cpu_needs_an_event_for_each_type_of_core(UNUSED void **state)
{
    CLEANUP(cpu_set_deinit) struct cpu_set cpus;
    cpu_set_init(&cpus, HYBRID);
    static const struct cpu expected[] = {{0, 4}, {1, 4}, {2, 10}, {5, 10}};
    assert_int_equal(cpus.online.count, ARRAY_COUNT(expected));
    assert_memory_equal(cpus.online.items, expected, sizeof expected);

    struct perf_event_attr generic = {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS};
    assert_true(cpu_set_aim_event(&cpus, 10, &generic));
    assert_int_equal(generic.config, UINT64_C(10) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    assert_false(cpu_set_aim_event(&cpus, 10, &(struct perf_event_attr){.type = 4}));
    assert_true(cpu_set_aim_event(&cpus, 4, &(struct perf_event_attr){.type = 4}));
    assert_true(cpu_set_aim_event(&cpus, 10, &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_give_attributes),
        cmocka_unit_test(bad_names_are_refused),
        cmocka_unit_test(terms_go_where_sysfs_says),
        cmocka_unit_test(a_hybrid_cpu_needs_an_event_for_each_type_of_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
