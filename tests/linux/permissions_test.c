#include "linux/permissions/check.h"

#include <errno.h>

#include "support/check.h"
#include "support/scratch.h"

#define USER_STATUS "Name:\tsear\nUid:\t1000\t1000\nCapEff:\t0000000000000000\nSeccomp:\t0\n"
#define ROOT_STATUS "Name:\tsear\nUid:\t0\t0\nCapEff:\t000001ffffffffff\nSeccomp:\t0\n"
#define DOCKER_STATUS "Name:\tsear\nUid:\t0\t0\nCapEff:\t00000000a80425fb\nSeccomp:\t2\n"

static void set(const char *root, const char *setting, const char *value)
{
    AUTO_FREE char *name = string_printf("/proc/sys/kernel/%s", setting);
    scratch_write(root, name, slice_from_string(value));
}

/* An ordinary user on a kernel with its own defaults. */
static int create_root(void **state)
{
    int result = scratch_create(state);
    set(*state, "cap_last_cap", "40\n");
    set(*state, "perf_event_paranoid", "2\n");
    set(*state, "kptr_restrict", "0\n");
    set(*state, "perf_event_mlock_kb", "516\n");
    scratch_write(*state, "/proc/self/status", SLICE(USER_STATUS));
    scratch_write(*state, "/proc/self/uid_map", SLICE("         0          0 4294967295\n"));
    scratch_write(*state, "/proc/kallsyms", SLICE("0000000000000000 T _stext\n"));
    return result;
}

/* `machine` holds what the probes would have found. With no `fix`, the topic must be granted. */
static void expect(const char *root, struct machine machine, enum permission_topic topic, const char *finding,
                   const char *fix)
{
    machine_read(&machine, root);
    struct permission_check check = permission_check(&machine, topic);
    CLEANUP(buffer_deinit) struct buffer fixes = {0};
    remedy_append_temporary(&check.remedy, machine.place, &fixes);
    buffer_append_string(&fixes, " / ");
    remedy_append_permanent(&check.remedy, machine.place, &fixes);
    const char *advice = check.remedy.other ? check.remedy.other : buffer_string(&fixes);
    if (check.is_granted != !fix || !strstr(check.finding, finding) || (fix && !strstr(advice, fix)))
        fail_msg("granted: %d; finding: %s; advice: %s", check.is_granted, check.finding, advice);
}

static void paranoid_levels(void **state)
{
    struct machine machine = {.kernel_event_error = EACCES};
    expect(*state, machine, PERMISSION_PERF_EVENTS, "is 2", NULL);
    expect(*state, machine, PERMISSION_KERNEL_STACKS, "needs 1 or less",
           "sudo sysctl kernel.perf_event_paranoid=1 / echo kernel.perf_event_paranoid=1 | sudo tee -a /etc/sysctl.d/");
    expect(*state, machine, PERMISSION_WHOLE_MACHINE, "needs 0 or less", "paranoid=0");
    set(*state, "perf_event_paranoid", "-1\n");
    expect(*state, machine, PERMISSION_WHOLE_MACHINE, "is -1", NULL);
    expect(*state, machine, PERMISSION_KERNEL_STACKS, "though perf_event_paranoid allows it", "SELinux");
    set(*state, "perf_event_paranoid", "4\n");
    expect(*state, (struct machine){.user_event_error = EACCES}, PERMISSION_PERF_EVENTS, "is 4", "paranoid=2");
    set(*state, "perf_event_paranoid", "");
    expect(*state, (struct machine){.user_event_error = ENOSYS}, PERMISSION_PERF_EVENTS, "no perf events",
           "CONFIG_PERF");
}

static void containers_get_capabilities(void **state)
{
    struct machine machine = {.user_event_error = EPERM, .bpf_error = EPERM};
    scratch_write(*state, "/.dockerenv", SLICE(""));
    scratch_write(*state, "/proc/self/status", SLICE(DOCKER_STATUS));
    expect(*state, machine, PERMISSION_PERF_EVENTS, "seccomp", "--cap-add PERFMON ... / in compose.yaml");
    expect(*state, machine, PERMISSION_BPF, "takes root", "--cap-add BPF --cap-add PERFMON");
    set(*state, "perf_event_paranoid", "3\n");
    expect(*state, machine, PERMISSION_PERF_EVENTS, "seccomp", "--cap-add SYS_ADMIN");
    set(*state, "perf_event_paranoid", "2\n");
    scratch_write(*state, "/proc/self/cgroup", SLICE("0::/kubepods/burstable/pod1\n"));
    expect(*state, machine, PERMISSION_BPF, "takes root", "capabilities: {add: [BPF, PERFMON]}");
    set(*state, "cap_last_cap", "37\n");
    expect(*state, machine, PERMISSION_PERF_EVENTS, "seccomp", "{add: [SYS_ADMIN]}");
    set(*state, "kptr_restrict", "2\n");
    expect(*state, machine, PERMISSION_KERNEL_SYMBOLS, "is 2", "on the node: sudo sysctl kernel.kptr_restrict=0");
}

static void root_of_a_user_namespace_has_no_capabilities(void **state)
{
    scratch_write(*state, "/proc/self/status", SLICE(ROOT_STATUS));
    expect(*state, (struct machine){0}, PERMISSION_WHOLE_MACHINE, "our capabilities override", NULL);
    scratch_write(*state, "/proc/self/uid_map", SLICE("         0       1000          1\n"));
    expect(*state, (struct machine){0}, PERMISSION_WHOLE_MACHINE, "needs 0 or less", "paranoid=0");
}

static void kernel_names(void **state)
{
    set(*state, "kptr_restrict", "1\n");
    expect(*state, (struct machine){0}, PERMISSION_KERNEL_SYMBOLS, "hides",
           "sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1 /");
    set(*state, "kptr_restrict", "2\n");
    scratch_write(*state, "/proc/self/status", SLICE(ROOT_STATUS));
    expect(*state, (struct machine){0}, PERMISSION_KERNEL_SYMBOLS, "hides", "sysctl kernel.kptr_restrict=1 /");
    scratch_append(*state, "/proc/kallsyms", SLICE("ffffffff81000000 T _text\n"));
    expect(*state, (struct machine){0}, PERMISSION_KERNEL_SYMBOLS, "gives addresses", NULL);
}

static void yama(void **state)
{
    expect(*state, (struct machine){0}, PERMISSION_ATTACH, "not in use", NULL);
    set(*state, "yama/ptrace_scope", "1\n");
    expect(*state, (struct machine){0}, PERMISSION_ATTACH, "is 1", "sudo sysctl kernel.yama.ptrace_scope=0");
    scratch_write(*state, "/proc/self/status", SLICE(ROOT_STATUS));
    expect(*state, (struct machine){0}, PERMISSION_ATTACH, "any process", NULL);
    set(*state, "yama/ptrace_scope", "3\n");
    expect(*state, (struct machine){0}, PERMISSION_ATTACH, "is 3", "sudo reboot");
}

static void memory_counters_and_bpf(void **state)
{
    expect(*state, (struct machine){.cpu_count = 2, .memlock_bytes = 8 << 20}, PERMISSION_LOCKED_MEMORY, "9224 KiB",
           NULL);
    expect(*state, (struct machine){.cpu_count = 2, .memlock_bytes = 64 << 10}, PERMISSION_LOCKED_MEMORY, "1096 KiB",
           "perf_event_mlock_kb=2600");

    expect(*state, (struct machine){0}, PERMISSION_COUNTERS, "cycles", NULL);
    expect(*state, (struct machine){.counter_error = ENOENT}, PERMISSION_COUNTERS, "No such file", "dmesg");
    scratch_write(*state, "/proc/cpuinfo", SLICE("flags\t: fpu hypervisor\n"));
    expect(*state, (struct machine){.counter_error = ENOENT}, PERMISSION_COUNTERS, "virtual machine", "pmu=on");

    expect(*state, (struct machine){.bpf_error = EPERM}, PERMISSION_BPF, "takes root",
           "sudo setcap CAP_BPF,CAP_PERFMON=ep /");
    scratch_write(*state, "/proc/self/status", SLICE(ROOT_STATUS));
    expect(*state, (struct machine){.bpf_error = EINVAL}, PERMISSION_BPF, "Invalid argument", "CONFIG_BPF_EVENTS");
    expect(*state, (struct machine){.bpf_error = EOPNOTSUPP}, PERMISSION_BPF, "too old or has no BTF", "Linux 5.17");
}

#define root_test(function) cmocka_unit_test_setup_teardown(function, create_root, scratch_remove)

int main(void)
{
    const struct CMUnitTest tests[] = {
        root_test(paranoid_levels),
        root_test(containers_get_capabilities),
        root_test(root_of_a_user_namespace_has_no_capabilities),
        root_test(kernel_names),
        root_test(yama),
        root_test(memory_counters_and_bpf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
