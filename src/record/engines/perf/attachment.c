#include "record/engines/perf/attachment.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "linux/perf_event/events.h"
#include "linux/permissions/permissions.h"
#include "linux/procfs/procfs.h"
#include "record/engines/perf/ring_budget.h"

/* A service that starts threads all the time has new ones in every round, but by now they all inherit. */
enum { ATTACH_ROUNDS = 16 };

struct attaching {
    struct attachment *attachment;
    const struct recording *recording;
    const struct event_plan *plans;
    size_t plan_count;
};

/* For `errno`. We have tried the event on ourselves, so a denial on another thread is about that thread. */
static struct error *open_error(const char *name, const struct perf_event_attr *attributes, pid_t tid)
{
    if (tid > 0 && (errno == EACCES || errno == EPERM))
        return permission_advise(error_from_system(errno, "cannot open perf events on thread %d", tid),
                                 PERMISSION_ATTACH);
    return event_open_error(name, attributes, errno);
}

/* `subject` is perf_event_open's pid. */
static struct error *open_on_ring(const struct attaching *work, const struct event_plan *plan,
                                  const struct perf_ring *ring, pid_t subject)
{
    enum target_kind kind = work->recording->target.kind;
    struct perf_event_attr attributes = plan->attributes;
    if (!cpu_set_aim_event(&work->recording->cpus, ring->cpu.core_pmu, &attributes))
        return NULL;
    attributes.sig_data = work->attachment->mark;
    attributes.inherit = target_is_processes(&work->recording->target) && !plan->is_on_whole_cpus;
    attributes.exclude_idle = !attributes.inherit && event_is_clock(&attributes);

    /* enable_on_exec would not do for a command. Each later child copies it from the original, which never calls exec,
     * and would be sampled during a pause. Nor does the kernel trade a set that an exec has changed. */
    attributes.disabled = plan->is_pausable;

    int fd = event_open(&attributes, subject, ring->cpu.number, -1, kind == TARGET_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
    if (fd < 0 && ring->cpu.core_pmu && !event_is_software(&attributes) && event_is_lacking(errno))
        return NULL; /* another type of core has it */
    if (fd < 0 && errno == ENOENT && kind == TARGET_CGROUP && event_is_clock(&attributes))
        return error_advise(
            error_create(ERROR_FAILED, "it has no controller for perf events"),
            "Use the hierarchy that has one, such as /sys/fs/cgroup/perf_event. Under cgroup v2, enable "
            "any controller in the root's cgroup.subtree_control.");
    if (fd < 0)
        return open_error(plan->name, &attributes, kind == TARGET_PROCESSES ? subject : 0);
    vector_push(&work->attachment->events,
                (struct opened_event){fd, plan->is_pausable, (uint32_t)(plan - work->plans), (uint32_t)ring->cpu.number,
                                      plan->thread_rings ? (uint32_t)plan->thread_rings->each.count : 0});
    if (plan->bpf_program >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, plan->bpf_program) != 0)
        return error_from_system(errno, "cannot attach the BPF program to the event %s", plan->name);
    if (!plan->writes_records && plan->bpf_program < 0)
        return NULL;

    uint64_t id;
    if ((plan->writes_records && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0) ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return error_from_system(errno, "cannot give the event %s its ring", plan->name);
    u64_map_insert(&work->attachment->index_by_id, id)->value = work->attachment->events.count - 1;
    return NULL;
}

/* The recording can do without these events, so no refusal is an error. */
static void open_on_own_shard(const struct attaching *work, const struct event_plan *plan, pid_t subject)
{
    struct perf_rings *rings = plan->thread_rings;
    size_t first = rings->each.count, *spare = &work->attachment->layout.spare_descriptors;
    if (first * rings->size >= FURTHER_SHARDS_LIMIT || *spare < 2 * rings->rings_per_shard ||
        perf_rings_add_shard(rings, subject) != 0)
        return;
    *spare -= 2 * rings->rings_per_shard;
    for (size_t i = first; i < rings->each.count; i++)
        error_destroy(open_on_ring(work, plan, &rings->each.items[i], subject));
}

/* Each thread takes the next shard of rings. */
static struct error *open_plan(const struct attaching *work, const struct event_plan *plan, pid_t subject)
{
    if (plan->thread_rings) {
        open_on_own_shard(work, plan, subject);
        return NULL;
    }
    const struct perf_ring *shard = perf_rings_shard(plan->rings, work->attachment->threads.count);
    for (size_t i = 0; i < plan->rings->rings_per_shard; i++)
        TRY(open_on_ring(work, plan, &shard[i], subject));
    return NULL;
}

static struct error *open_plans(const struct attaching *work, pid_t subject)
{
    bool is_process = target_is_processes(&work->recording->target);
    for (const struct event_plan *plan = work->plans; plan < work->plans + work->plan_count; plan++)
        if (!is_process || plan->is_on_whole_cpus == (subject == -1))
            TRY(open_plan(work, plan, subject));
    return NULL;
}

/* An event that is not inherited counts this thread's time alone. It also keeps the kernel from trading this thread's
 * events for a child's copies. A child that exits with the originals does not report its time, and the kernel pairs the
 * times of two sets by their order, which differs between originals and copies (perf_event_sync_stat()).
 *
 * Its time runs on whichever CPU the thread is. Tied to one, it is not stopped and started at a switch on any other. */
static struct error *open_clock(const struct cpu_set *cpus, uint32_t tid, int *fd)
{
    struct perf_event_attr attributes = perf_idle_attributes();
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    *fd = event_open(&attributes, (pid_t)tid, vector_last(&cpus->online)->number, -1, 0);
    return *fd < 0 ? open_error("for CPU time", &attributes, (pid_t)tid) : NULL;
}

static struct error *attach_thread(const struct attaching *work, struct task_moment thread)
{
    int clock = -1;
    struct error *error = event_layout_is_whole(&work->attachment->layout)
                              ? open_clock(&work->recording->cpus, thread.tid, &clock)
                              : NULL;
    if (clock >= 0)
        u64_map_insert(&work->attachment->clock_by_tid, thread.tid)->value = (uint64_t)clock;
    if (!error)
        error = open_plans(work, (pid_t)thread.tid);
    if (!error)
        vector_push(&work->attachment->threads, thread);
    if (error && error->system_code != ESRCH)
        return error_wrap(error, "cannot attach to process %u", thread.pid);
    error_destroy(error);
    return NULL;
}

/* A thread inherits events only if its creator has them already, so we list them again until nothing new turns up. */
static struct error *attach_processes(const struct attaching *work)
{
    CLEANUP(u64_map_deinit) struct u64_map seen = {0};
    CLEANUP(vector_deinit) VECTOR(struct task_moment) fresh = {0};
    CLEANUP(vector_deinit) u32_vector tids = {0};
    for (int round = 0; round < ATTACH_ROUNDS && (round == 0 || fresh.count); round++) {
        fresh.count = 0;
        vector_for_each (pid, &work->recording->target.pids) {
            tids.count = 0;
            procfs_list_threads(*pid, &tids);
            vector_for_each (tid, &tids)
                if (u64_map_insert(&seen, *tid)->value++ == 0)
                    vector_push(&fresh, (struct task_moment){*pid, *tid});
        }
        work->attachment->may_overlap |= round > 0 && fresh.count;
        vector_for_each (thread, &fresh)
            TRY(attach_thread(work, *thread));
    }
    if (!work->attachment->threads.count)
        return error_from_system(ESRCH, "cannot attach to process %u", work->recording->target.pids.items[0]);
    return NULL;
}

struct error *attachment_open(struct attachment *attachment, const struct recording *recording,
                              const struct event_plan *plans, size_t plan_count)
{
    struct attaching work = {attachment, recording, plans, plan_count};
    if (recording->target.kind == TARGET_MACHINE)
        return open_plans(&work, -1);
    if (recording->target.kind == TARGET_CGROUP)
        return error_wrap(open_plans(&work, recording->target.cgroup_fd), "cannot record the cgroup %s",
                          recording->options->cgroup);
    if (recording->target.kind == TARGET_PROCESSES) {
        TRY(open_plans(&work, -1));
        return attach_processes(&work);
    }

    /* Our thread has no time worth counting, but must keep the originals. */
    int clock;
    TRY(open_clock(&recording->cpus, (uint32_t)gettid(), &clock));
    vector_push(&attachment->events, (struct opened_event){clock});
    return open_plans(&work, 0);
}

void attachment_close(struct attachment *attachment)
{
    vector_for_each (event, &attachment->events)
        close(event->fd);
    u64_map_for_each (clock, &attachment->clock_by_tid)
        close((int)clock->value);
    vector_deinit(&attachment->events);
    vector_deinit(&attachment->threads);
    u64_map_deinit(&attachment->index_by_id);
    u64_map_deinit(&attachment->clock_by_tid);
}

const struct opened_event *attachment_find(const struct attachment *attachment, uint64_t id)
{
    const struct u64_entry *index = u64_map_find(&attachment->index_by_id, id);
    return index ? &attachment->events.items[index->value] : NULL;
}

int64_t attachment_read_count(const struct attachment *attachment, uint64_t id)
{
    int64_t fields[2];
    return read(attachment_find(attachment, id)->fd, fields, sizeof fields) > 0 ? fields[0] : 0;
}

void attachment_set_paused(const struct attachment *attachment, bool paused)
{
    vector_for_each (event, &attachment->events)
        if (event->is_pausable)
            ioctl(event->fd, paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

/* The field after the count, for an event that has one in its read_format. */
static bool read_second_field(int fd, uint64_t *value)
{
    uint64_t fields[2];
    if (read(fd, fields, sizeof fields) != sizeof fields)
        return false;
    *value = fields[1];
    return true;
}

int64_t attachment_read_cpu_time(const struct attachment *attachment, uint32_t tid)
{
    const struct u64_entry *clock = u64_map_find(&attachment->clock_by_tid, tid);
    uint64_t cpu_ns;
    return clock && read_second_field((int)clock->value, &cpu_ns) ? (int64_t)cpu_ns : -1;
}

int64_t attachment_take_cpu_time(struct attachment *attachment, uint32_t tid)
{
    int64_t cpu_ns = attachment_read_cpu_time(attachment, tid);
    const struct u64_entry *clock = u64_map_find(&attachment->clock_by_tid, tid);
    if (clock)
        close((int)clock->value);
    u64_map_remove(&attachment->clock_by_tid, tid);
    return cpu_ns;
}

uint64_t attachment_count_lost(const struct attachment *attachment)
{
    uint64_t total = 0, lost;
    vector_for_each (event, &attachment->events)
        if (event->is_pausable && read_second_field(event->fd, &lost))
            total += lost;
    return total;
}
