/* Affinity masks of this process, and quotas in a made-up tree of cgroups. */
#include "linux/procfs/cpu_allowance.h"

#include <pthread.h>
#include <unistd.h>

#include "support/check.h"
#include "support/scratch.h"

static void the_tightest_quota_on_the_way_up_holds(void **state)
{
    const struct slice membership = SLICE("0::/pods/shop/main");
    scratch_write(*state, "/pods/shop/main/cpu.max", SLICE("max 100000\n"));
    assert_int_equal(cgroup_cpu_quota(*state, membership), CGROUP_NO_QUOTA);
    scratch_write(*state, "/pods/shop/cpu.max", SLICE("400000 100000\n"));
    assert_int_equal(cgroup_cpu_quota(*state, membership), 4);
    scratch_write(*state, "/pods/cpu.max", SLICE("75000 50000\n"));
    assert_int_equal(cgroup_cpu_quota(*state, membership), 2);
    assert_int_equal(cgroup_cpu_quota(*state, SLICE("0::/other")), CGROUP_NO_QUOTA);
    assert_int_equal(cgroup_cpu_quota(*state, SLICE("")), CGROUP_NO_QUOTA);
}

static void a_container_sees_its_own_cgroup_as_the_root(void **state)
{
    scratch_write(*state, "/cpu.max", SLICE("20000 100000\n"));
    assert_int_equal(cgroup_cpu_quota(*state, SLICE("0::/")), 1);
    assert_int_equal(cgroup_cpu_quota(*state, SLICE("0::/../neighbour")), CGROUP_NO_QUOTA);
}

static void version_1_has_a_tree_for_the_controller(void **state)
{
    const struct slice membership = SLICE("5:cpuset:/small\n4:cpu,cpuacct:/docker/1f2e\n0::/");
    scratch_write(*state, "/cpu/small/cpu.cfs_quota_us", SLICE("1000\n"));
    scratch_write(*state, "/cpu/small/cpu.cfs_period_us", SLICE("100000\n"));
    scratch_write(*state, "/cpu/docker/cpu.cfs_quota_us", SLICE("-1\n"));
    scratch_write(*state, "/cpu/docker/cpu.cfs_period_us", SLICE("100000\n"));
    assert_int_equal(cgroup_cpu_quota(*state, membership), CGROUP_NO_QUOTA);
    scratch_write(*state, "/cpu/cpu.cfs_quota_us", SLICE("300000\n"));
    scratch_write(*state, "/cpu/cpu.cfs_period_us", SLICE("100000\n"));
    assert_int_equal(cgroup_cpu_quota(*state, membership), 3);
}

static void observe_self(struct cpu_allowance *allowance)
{
    uint32_t pid = (uint32_t)getpid();
    cpu_allowance_observe(allowance, &(u32_vector){&pid, 1}, UINT32_MAX);
}

static void *observe_from_thread(void *allowance)
{
    observe_self(allowance);
    return NULL;
}

static void every_thread_adds_its_mask(UNUSED void **state)
{
    cpu_set_t all, one = {0};
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    struct cpu_allowance allowance = {.quota = CGROUP_NO_QUOTA};
    observe_self(&allowance);
    assert_int_equal(cpu_allowance_count(&allowance), 1);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof all, &all);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, &attributes, observe_from_thread, &allowance), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    observe_self(&allowance);
    assert_int_equal(cpu_allowance_count(&allowance), CPU_COUNT(&all));
    allowance.quota = 1;
    assert_int_equal(cpu_allowance_count(&allowance), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_tightest_quota_on_the_way_up_holds),
        scratch_test(a_container_sees_its_own_cgroup_as_the_root),
        scratch_test(version_1_has_a_tree_for_the_controller),
        cmocka_unit_test(every_thread_adds_its_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
