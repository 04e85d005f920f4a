#include "linux/permissions/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc_status.h"
#include "linux/procfs/procfs.h"

static int64_t read_setting(const char *root, const char *name)
{
    AUTO_FREE char *path = string_printf("%s/proc/sys/kernel/%s", root, name);
    int64_t value;
    return file_read_integer(path, &value) ? value : SETTING_UNKNOWN;
}

static bool exists(const char *root, const char *name)
{
    AUTO_FREE char *path = string_printf("%s%s", root, name);
    return access(path, F_OK) == 0;
}

/* The first page or so of a file that may be slow to read whole. */
static struct slice read_start(const char *root, const char *name, char *storage, size_t size)
{
    AUTO_FREE char *path = string_printf("%s%s", root, name);
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : read(fd, storage, size);
    return (struct slice){storage, (size_t)MAX(count, 0)};
}

static uint64_t status_number(struct slice status, const char *key, unsigned base)
{
    struct slice field = proc_status_field(status, key);
    uint64_t number;
    return proc_status_take(&field, base, &number) ? number : 0;
}

static enum place find_place(const char *root, struct buffer *storage)
{
    if (exists(root, "/var/run/secrets/kubernetes.io") || (!root[0] && getenv("KUBERNETES_SERVICE_HOST")) ||
        slice_find(procfs_read(storage, "%s/proc/self/cgroup", root), "kubepods"))
        return PLACE_KUBERNETES;
    return exists(root, "/.dockerenv") || exists(root, "/run/.containerenv") ? PLACE_DOCKER : PLACE_HOST;
}

static bool lists_an_address(struct slice kallsyms)
{
    for (struct slice line; slice_split(&kallsyms, '\n', &line);) {
        uint64_t address;
        if (slice_to_u64(slice_take(line, 16), 16, &address) && address)
            return true;
    }
    return false;
}

void machine_read(struct machine *machine, const char *root)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    machine->place = find_place(root, &storage);
    struct slice release = procfs_read(&storage, "%s/proc/sys/kernel/osrelease", root);
    snprintf(machine->kernel_release, sizeof machine->kernel_release, "%.*s", SLICE_ARGUMENTS(release));
    machine->has_fine_capabilities = read_setting(root, "cap_last_cap") >= CAP_BPF;
    machine->paranoid = read_setting(root, "perf_event_paranoid");
    machine->kptr_restrict = read_setting(root, "kptr_restrict");
    machine->ptrace_scope = read_setting(root, "yama/ptrace_scope");
    machine->mlock_kb = read_setting(root, "perf_event_mlock_kb");

    struct slice status = procfs_read(&storage, "%s/proc/self/status", root);
    machine->capabilities = status_number(status, "CapEff", 16);
    machine->uid = (uint32_t)status_number(status, "Uid", 10);
    machine->has_seccomp_filter = status_number(status, "Seccomp", 10);
    struct slice users = procfs_read(&storage, "%s/proc/self/uid_map", root);
    machine->in_user_namespace = users.size && !slice_ends_with(users, " 4294967295");

    char page[4096];
    machine->is_virtual = slice_find(read_start(root, "/proc/cpuinfo", page, sizeof page), " hypervisor");
    machine->sees_kernel_addresses = lists_an_address(read_start(root, "/proc/kallsyms", page, sizeof page));
    machine->has_core_pmu =
        exists(root, "/sys/bus/event_source/devices/cpu") || exists(root, "/sys/bus/event_source/devices/cpu_core");
}

static int open_event(uint32_t type, uint64_t config, bool with_kernel)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = type,
                                         .config = config,
                                         .sample_period = 100000,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                         .disabled = 1,
                                         .exclude_kernel = !with_kernel,
                                         .exclude_hv = 1,
                                         .exclude_guest = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int try_clock(bool with_kernel)
{
    CLEANUP(fd_close) int fd = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, with_kernel);
    return fd < 0 ? errno : 0;
}

/* The event is told to stop at its first overflow. One that has run for far more than a period never fires. */
static int try_counter(void)
{
    CLEANUP(fd_close) int fd = open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) != 0)
        return errno;
    struct {
        int64_t count, running_ns;
    } reading = {0};
    for (int64_t before_ns = -1; reading.running_ns != before_ns;) {
        if (reading.running_ns > 20 * NS_PER_MS)
            return ETIME;
        for (volatile int spin = 0; spin < 10000; spin++)
            continue;
        before_ns = reading.running_ns;
        if (read(fd, &reading, sizeof reading) < 0)
            return errno;
    }
    return 0;
}

void machine_probe(struct machine *machine)
{
    long cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
    machine->cpu_count = (uint64_t)MAX(cpu_count, 1);
    /* A recording raises the soft limit to the hard one. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    machine->memlock_bytes = limit.rlim_max;

    machine->user_event_error = try_clock(false);
    machine->kernel_event_error = try_clock(true);
    machine->counter_error = try_counter();
    machine->bpf_error = machine_probe_bpf();
}
