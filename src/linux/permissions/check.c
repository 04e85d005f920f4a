#include "linux/permissions/check.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* For each CPU: a ring for 8 whole samples and small ones for tasks and switches; and the same with room to spare. */
enum { NEEDED_KB_PER_CPU = 584, WANTED_KB_PER_CPU = 2600 };

static void PRINTF_LIKE(2, 3) set_finding(struct permission_check *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->finding, sizeof check->finding, format, arguments);
    va_end(arguments);
}

/* Debian's and Ubuntu's levels above 2 yield only to CAP_SYS_ADMIN. */
static bool needs_admin(const struct machine *machine)
{
    return !machine->has_fine_capabilities || machine->paranoid > 2;
}

static bool paranoid_allows(const struct machine *machine, int64_t level)
{
    return machine->paranoid <= level || machine_has(machine, CAP_SYS_ADMIN) ||
           (!needs_admin(machine) && machine_has(machine, CAP_PERFMON));
}

/* `level` is the highest perf_event_paranoid that allows it. */
static void judge_events(const struct machine *machine, int error, int64_t level, struct permission_check *check)
{
    check->is_granted = !error;
    check->remedy.capabilities[0] = needs_admin(machine) ? "SYS_ADMIN" : "PERFMON";
    if (machine->paranoid == SETTING_UNKNOWN && error) {
        set_finding(check, "this kernel has no perf events");
        check->remedy =
            (struct remedy){.other = "Use a kernel with CONFIG_PERF_EVENTS. Sandboxes such as gVisor have none."};
    } else if (!error) {
        set_finding(check, "perf_event_paranoid is %" PRId64 "%s", machine->paranoid,
                    machine->paranoid > level && paranoid_allows(machine, level) ? ", which our capabilities override"
                                                                                 : "");
    } else if (machine->has_seccomp_filter &&
               (machine->user_event_error == EPERM || machine->user_event_error == ENOSYS)) {
        set_finding(check, "a seccomp filter refuses perf_event_open");
        check->remedy.lifts_seccomp = true;
    } else if (!paranoid_allows(machine, level)) {
        set_finding(check, "perf_event_paranoid is %" PRId64 ", and this needs %" PRId64 " or less", machine->paranoid,
                    level);
        check->remedy.settings[0] = (struct setting){"perf_event_paranoid", level};
    } else {
        set_finding(check, "perf_event_open gives \"%s\", though perf_event_paranoid allows it", strerror(error));
        check->remedy =
            (struct remedy){.other = "Look for a refusal by SELinux, AppArmor or lockdown in `sudo dmesg`."};
    }
}

static void check_perf_events(const struct machine *machine, struct permission_check *check)
{
    check->title = "perf events";
    check->consequence =
        "Only the timer engine works: for launched, dynamically linked programs, and without -p or -e.";
    judge_events(machine, machine->user_event_error, 2, check);
}

static void check_kernel_stacks(const struct machine *machine, struct permission_check *check)
{
    check->title = "kernel stacks";
    check->consequence = "Time in the kernel is counted, but not by kernel function.";
    judge_events(machine, machine->kernel_event_error, 1, check);
}

static void check_whole_machine(const struct machine *machine, struct permission_check *check)
{
    check->title = "whole machine";
    check->consequence = "-a and --cgroup do not work.";
    int refusal = paranoid_allows(machine, 0) ? 0 : EACCES;
    judge_events(machine, machine->user_event_error ?: refusal, 0, check);
}

static void check_kernel_symbols(const struct machine *machine, struct permission_check *check)
{
    check->title = "kernel names";
    check->consequence = "Kernel functions are all shown as [kernel].";
    check->is_granted = machine->sees_kernel_addresses;
    if (machine->kptr_restrict == SETTING_UNKNOWN) {
        set_finding(check, "/proc/kallsyms %s", check->is_granted ? "gives addresses" : "cannot be read");
        check->remedy.other = "Use a kernel with CONFIG_KALLSYMS, and mount /proc.";
        return;
    }
    set_finding(check, "kptr_restrict is %" PRId64 ", and /proc/kallsyms %s addresses", machine->kptr_restrict,
                check->is_granted ? "gives" : "hides its");

    /* Addresses go to CAP_SYSLOG unless kptr_restrict is 2, and to anyone if it is 0 and perf_event_paranoid below 2.
     */
    struct setting *setting = check->remedy.settings;
    bool may_read_log = machine_has(machine, CAP_SYSLOG);
    if (machine->kptr_restrict > may_read_log)
        *setting++ = (struct setting){"kptr_restrict", may_read_log};
    if (machine->paranoid > 1 && !may_read_log)
        *setting = (struct setting){"perf_event_paranoid", 1};
    check->remedy.capabilities[0] = "SYSLOG";
    check->remedy.needs_settings = machine->kptr_restrict > 1;
    if (!check->remedy.settings[0].name)
        check->remedy = (struct remedy){
            .other = "The settings allow it, so the file is masked or the kernel lacks CONFIG_KALLSYMS."};
}

static void check_attach(const struct machine *machine, struct permission_check *check)
{
    int64_t scope = machine->ptrace_scope;
    bool may_trace = machine_has(machine, CAP_SYS_PTRACE);
    check->title = "attaching";
    check->consequence = scope > 1 ? "Waits have totals, but no stacks." : "With -p, waits have totals, but no stacks.";
    check->is_granted = scope <= 0 || (may_trace && scope < 3);
    const char *whose = !check->is_granted ? "" : may_trace ? ": any process" : ": this user's processes";
    if (scope == SETTING_UNKNOWN)
        set_finding(check, "Yama is not in use%s", whose);
    else
        set_finding(check, "Yama's ptrace_scope is %" PRId64 "%s", scope, whose);
    check->remedy = (struct remedy){.settings = {{"yama.ptrace_scope", 0}},
                                    .capabilities = {"SYS_PTRACE"},
                                    .needs_settings = scope >= 3,
                                    .needs_reboot = scope >= 3};
}

static void check_locked_memory(const struct machine *machine, struct permission_check *check)
{
    check->title = "locked memory";
    check->consequence = "The perf engine samples less often, and with still less it copies less of each stack.";
    check->remedy =
        (struct remedy){.settings = {{"perf_event_mlock_kb", WANTED_KB_PER_CPU}}, .capabilities = {"IPC_LOCK"}};
    if (machine_has(machine, CAP_IPC_LOCK) || machine->paranoid < 0 || machine->memlock_bytes == UINT64_MAX) {
        check->is_granted = true;
        set_finding(check, "no limit applies");
        return;
    }
    uint64_t allowed_kb = (uint64_t)MAX(machine->mlock_kb, 0) * machine->cpu_count + machine->memlock_bytes / 1024;
    uint64_t wanted_kb = NEEDED_KB_PER_CPU * machine->cpu_count;
    check->is_granted = allowed_kb >= wanted_kb;
    set_finding(check, "perf_event_mlock_kb and ulimit -l allow %" PRIu64 " KiB; a recording needs %" PRIu64,
                allowed_kb, wanted_kb);
}

static void check_counters(const struct machine *machine, struct permission_check *check)
{
    check->title = "hardware counters";
    check->consequence = "-e cycles, cache-misses and their like do not work. CPU time needs no counter.";
    check->is_granted = !machine->counter_error;
    if (check->is_granted) {
        set_finding(check, "cycles can be sampled");
    } else if (machine->user_event_error && (machine->has_core_pmu || !machine->is_virtual)) {
        judge_events(machine, machine->user_event_error, 2, check);
    } else if (machine->is_virtual) {
        set_finding(check, "this virtual machine %s",
                    machine->counter_error == ETIME ? "has some that open, but never fire" : "has none");
        check->remedy.other = "Give the guest a virtual PMU (QEMU: -cpu host,pmu=on), or use a bare-metal instance.";
    } else {
        if (machine->counter_error == ETIME)
            set_finding(check, "they open, but never fire");
        else
            set_finding(check, "sampling cycles gives \"%s\"", strerror(machine->counter_error));
        check->remedy.other = "The kernel may not know this CPU: see `sudo dmesg | grep -i 'perf.*events'`.";
    }
}

static void check_bpf(const struct machine *machine, struct permission_check *check)
{
    check->title = "BPF";
    check->consequence =
        "The bpf engine does not work: waits have no wakers, and with -p stacks over 64 KiB are truncated.";
    check->is_granted = !machine->bpf_error;
    bool is_capable =
        machine_has(machine, CAP_SYS_ADMIN) || (machine_has(machine, CAP_BPF) && machine_has(machine, CAP_PERFMON));
    check->remedy = needs_admin(machine) ? (struct remedy){.capabilities = {"SYS_ADMIN"}}
                                         : (struct remedy){.capabilities = {"BPF", "PERFMON"}};
    if (check->is_granted) {
        set_finding(check, "a perf-event program loads");
    } else if (machine->bpf_error == ENOPKG) {
        set_finding(check, "this sear was built without BPF");
        check->remedy = (struct remedy){.other = "Build it with -DSEAR_WITH_BPF=ON."};
    } else if (machine->bpf_error == EOPNOTSUPP) {
        set_finding(check, "this kernel is too old or has no BTF");
        check->remedy = (struct remedy){.other = "Use Linux 5.17 or later with CONFIG_DEBUG_INFO_BTF, and mount /sys."};
    } else if (!is_capable && (machine->bpf_error != ENOSYS || machine->has_seccomp_filter)) {
        set_finding(check, "loading a program takes root, or CAP_BPF and CAP_PERFMON");
    } else if (machine->has_seccomp_filter && (machine->bpf_error == EPERM || machine->bpf_error == ENOSYS)) {
        set_finding(check, "a seccomp filter refuses bpf");
        check->remedy.lifts_seccomp = true;
    } else {
        set_finding(check, "loading a perf-event program gives \"%s\"", strerror(machine->bpf_error));
        check->remedy = (struct remedy){
            .other = "Use Linux 5.17 or later with CONFIG_BPF_EVENTS; if this is one, see `sudo dmesg`."};
    }
}

struct permission_check permission_check(const struct machine *machine, enum permission_topic topic)
{
    static void (*const checks[PERMISSION_TOPIC_COUNT])(const struct machine *, struct permission_check *) = {
        [PERMISSION_PERF_EVENTS] = check_perf_events,
        [PERMISSION_KERNEL_STACKS] = check_kernel_stacks,
        [PERMISSION_KERNEL_SYMBOLS] = check_kernel_symbols,
        [PERMISSION_WHOLE_MACHINE] = check_whole_machine,
        [PERMISSION_ATTACH] = check_attach,
        [PERMISSION_LOCKED_MEMORY] = check_locked_memory,
        [PERMISSION_COUNTERS] = check_counters,
        [PERMISSION_BPF] = check_bpf,
    };
    struct permission_check check = {0};
    checks[topic](machine, &check);
    return check;
}

const char *permission_best_engine(const struct machine *machine)
{
    return machine->user_event_error ? "timer" : machine->bpf_error ? "perf" : "bpf";
}
