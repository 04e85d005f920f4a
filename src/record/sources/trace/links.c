#include "record/sources/trace/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/thread.h"
#include "linux/perf_event/events.h"
#include "linux/perf_event/pmu_terms.h"

/* The first bit of a kprobe's or uprobe's configuration. */
enum { PROBE_ON_RETURN = 1 };

enum { MAX_CLOSERS = 256 };

/* Returns 0, or the errno of the call that gave `fd`. */
static int keep_link(struct trace_links *links, int fd)
{
    if (fd < 0)
        return errno;
    vector_push(&links->fds, fd);
    return 0;
}

static int program_fd(const struct trace_links *links, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(links->program->object, name));
}

static struct error *attach_raw(struct trace_links *links, const char *program, const char *tracepoint)
{
    int fd = bpf_raw_tracepoint_open(tracepoint, program_fd(links, program));
    if (fd < 0)
        return error_advise(error_from_system(errno, "cannot attach to the tracepoint %s", tracepoint),
                            "It takes a kernel built with CONFIG_BPF_EVENTS and CONFIG_FTRACE_SYSCALLS.");
    vector_push(&links->fds, fd);
    return NULL;
}

/* Returns 0 or an errno. The program runs on every CPU, whichever the event is opened on. */
static int attach_event(struct trace_links *links, struct perf_event_attr attributes, uint32_t pid, const char *program,
                        uint64_t cookie)
{
    attributes.size = sizeof attributes;
    int cpu = pid ? -1 : (int)links->recording->cpus.online.items[0].number;
    CLEANUP(fd_close) int event = event_open(&attributes, pid ? (pid_t)pid : -1, cpu, -1, 0);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    int fd = event < 0 ? -1 : bpf_link_create(program_fd(links, program), event, BPF_PERF_EVENT, &options);
    return keep_link(links, fd);
}

/* Of a type that the kernel refuses, if it has no such PMU. */
static struct perf_event_attr attributes_of(struct slice pmu)
{
    struct perf_event_attr attributes = {.type = UINT32_MAX};
    pmu_find(SYSFS_ROOT, pmu, &attributes);
    return attributes;
}

static struct error *refuse_probe(int code, const char *name)
{
    struct error *error = error_from_system(code, "cannot put a probe in %s", name);
    return code == EACCES || code == EPERM ? error_advise(error, "Probes in functions need root, or CAP_SYS_ADMIN.")
                                           : error;
}

/* The program runs though the event is off. */
static struct error *attach_tracepoint(struct trace_links *links, const char *name, uint64_t id, const char *program,
                                       uint64_t cookie)
{
    struct perf_event_attr attributes = {PERF_TYPE_TRACEPOINT, .config = id, .disabled = true};
    int code = attach_event(links, attributes, 0, program, cookie);
    return code ? error_from_system(code, "cannot attach to the tracepoint %s", name) : NULL;
}

static struct error *attach_syscalls(struct trace_links *links)
{
    struct syscall_events events = links->program->syscall_events;
    if (!events.enter_id) {
        TRY(attach_raw(links, "exit_syscall", "sys_exit"));
        return attach_raw(links, "enter_syscall", "sys_enter");
    }
    TRY(attach_tracepoint(links, "raw_syscalls:sys_exit", events.exit_id, "exit_syscall_event", 0));
    return attach_tracepoint(links, "raw_syscalls:sys_enter", events.enter_id, "enter_syscall_event", 0);
}

static struct error *attach_in_kernel(struct trace_links *links, uint16_t number)
{
    const struct probe *probe = &links->probes->probes[number];
    if (probe->type == PROBE_TRACEPOINT)
        return attach_tracepoint(links, probe->name, probe->tracepoint.id, "hit_tracepoint", number);
    struct perf_event_attr entry = attributes_of(SLICE("kprobe"));
    entry.kprobe_func = (uintptr_t)probe->name;
    struct perf_event_attr back = entry;
    back.config = PROBE_ON_RETURN;
    int code = attach_event(links, entry, 0, "enter_kernel_function", number)
                   ?: attach_event(links, back, 0, "leave_kernel_function", number);
    if (!code || code == EACCES || code == EPERM)
        return code ? refuse_probe(code, probe->name) : NULL;
    return kernel_function_explain(probe->name, refuse_probe(code, probe->name));
}

/* A probe for one process is not inherited, and one for all costs every process that runs the file. A command's own
 * files are seldom another's too, and its children must miss no call. */
static bool is_for_all(const struct trace_links *links, const struct probe_site *site)
{
    enum target_kind kind = links->recording->target.kind;
    return kind == TARGET_COMMAND ? !site->binary->is_system : kind != TARGET_PROCESSES;
}

/* The part of union bpf_attr that makes a link with many uprobes. */
struct multi_link_request {
    uint32_t program_fd, target_fd, attach_type, link_flags;
    uint64_t path, offsets, counter_offsets, cookies;
    uint32_t count, flags, pid, padding;
};

/* The sites of one file that run one program. Returns 0 or an errno. */
static int attach_batch(struct trace_links *links, const char *path, const char *program, const u64_vector *offsets,
                        const u64_vector *cookies, uint32_t pid)
{
    if (links->program->has_multi_links) {
        struct multi_link_request request = {(uint32_t)program_fd(links, program),
                                             .attach_type = ATTACH_MANY_UPROBES,
                                             .path = (uintptr_t)path,
                                             .offsets = (uintptr_t)offsets->items,
                                             .cookies = (uintptr_t)cookies->items,
                                             .count = (uint32_t)offsets->count,
                                             .pid = pid};
        return keep_link(links, (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request));
    }
    struct perf_event_attr attributes = attributes_of(SLICE("uprobe"));
    attributes.uprobe_path = (uintptr_t)path;
    int code = 0;
    for (size_t i = 0; i < offsets->count && !code; i++) {
        attributes.probe_offset = offsets->items[i];
        code = attach_event(links, attributes, pid, program, cookies->items[i]);
    }
    return code;
}

struct site_role {
    const char *program;
    bool enters, leaves;
};

static struct error *attach_role(struct trace_links *links, const struct traced_binary *binary, struct site_role role,
                                 uint32_t pid)
{
    CLEANUP(vector_deinit) u64_vector offsets = {0};
    CLEANUP(vector_deinit) u64_vector cookies = {0};
    vector_for_each (site, &links->probes->sites) {
        if (site->binary == binary && site->enters == role.enters && site->leaves == role.leaves &&
            is_for_all(links, site) == !pid) {
            vector_push(&offsets, site->offset);
            vector_push(&cookies, (uint64_t)pid << COOKIE_PID_SHIFT | site->probe);
        }
    }
    AUTO_FREE char *path = string_printf("/proc/self/fd/%d", binary->fd);
    int code = offsets.count ? attach_batch(links, path, role.program, &offsets, &cookies, pid) : 0;
    return code ? refuse_probe(code, binary->path) : NULL;
}

/* With a `pid` of 0, the sites that are for all. Exits go first, so that no call is entered whose end would be missed.
 */
static struct error *attach_sites(struct trace_links *links, uint32_t pid)
{
    static const struct site_role roles[] = {
        {"leave_user_function", false, true}, {"pass_user_function", true, true}, {"enter_user_function", true, false}};
    for (size_t role = 0; role < ARRAY_COUNT(roles); role++)
        vector_for_each (binary, &links->probes->binaries)
            TRY(attach_role(links, *binary, roles[role], pid));
    return NULL;
}

struct error *trace_links_attach(struct trace_links *links)
{
    const struct probe_set *probes = links->probes;
    TRY(attach_raw(links, "forget_thread", "sched_process_free"));
    TRY(attach_raw(links, "follow_exec", "sched_process_exec"));
    if (target_is_processes(&links->recording->target))
        TRY(attach_raw(links, "follow_fork", "sched_process_fork"));
    if (probes->has_type[PROBE_SYSCALL])
        TRY(attach_syscalls(links));
    for (size_t number = PROBE_FIRST_OTHER; number < PROBE_FIRST_OTHER + probes->other_count; number++)
        if (probes->probes[number].type != PROBE_FUNCTION)
            TRY(attach_in_kernel(links, (uint16_t)number));
    vector_for_each (site, &probes->sites)
        links->program->control->tells_forks |= !is_for_all(links, site);
    vector_for_each (pid, &links->recording->target.pids)
        TRY(attach_sites(links, *pid));
    return attach_sites(links, 0);
}

void trace_links_add_child(struct trace_links *links, uint32_t pid)
{
    if (links->child_count++ < MAX_PROBED_CHILDREN)
        error_destroy(attach_sites(links, pid)); /* it may have ended already */
}

static void *close_link(void *fd)
{
    close(*(int *)fd);
    return NULL;
}

/* Each waits until no CPU can be inside its program, so they wait together. */
void trace_links_close(struct trace_links *links)
{
    CLEANUP(vector_deinit) VECTOR(pthread_t) closers = {0};
    vector_for_each (fd, &links->fds) {
        pthread_t closer;
        if (closers.count < MAX_CLOSERS && thread_start(&closer, "sear-detach", close_link, fd) == 0)
            vector_push(&closers, closer);
        else
            close(*fd);
    }
    vector_for_each (closer, &closers)
        pthread_join(*closer, NULL);
    vector_deinit(&links->fds);
}
