#include "record/sources/waits/monitor.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "linux/permissions/permissions.h"
#include "profile/builder.h"
#include "record/sources/waits/schedstat_poller.h"
#include "record/sources/waits/stack_sampler.h"

/* Each tick costs a busy target some microseconds. So they are quick only while short waits take up a share of one
 * thread's time, and slow once there have been none for a while. Where BPF gives each wait its stack as it ends,
 * snapshots are needed only for mutexes and for waits that go on. */
#define QUICK_TICK_NS NS_PER_MS
#define USUAL_TICK_NS (4 * NS_PER_MS)
#define SLOW_TICK_NS (10 * NS_PER_MS)
#define IDLE_TICK_NS (50 * NS_PER_MS)
#define REVIEW_INTERVAL_NS (30 * NS_PER_MS)
#define CALM_NS (250 * NS_PER_MS)
enum { QUICK_TICK_PERCENT = 5 };

/* A snapshot stands for the time since the last tick. After a stall, its stack would stand for hundreds of waits. */
#define LONGEST_TICK_NS (20 * NS_PER_MS)

struct wait_monitor {
    /* The recording thread's. The descriptors stay as they are while the monitor's thread runs. */
    struct wait_accounting *accounting;
    struct feed feed;
    pthread_t thread;
    bool is_running;
    int epoll_fd, stop_fd;

    struct sched_table table; /* shared, under its own lock */

    /* The monitor's thread uses one of the first two, and then the third. */
    struct stack_sampler sampler;
    struct schedstat_poller poller;
    struct mutex_owners owners;
};

/* It reads the switches first, so that a delivery has the end of every wait that ended before it. */
static void drain(void *context, struct collector *collector)
{
    struct wait_monitor *monitor = context;

    /* The collector's own thread has samples to move, and must not wait for the lock. */
    if (collector_horizon(collector) == INT64_MIN)
        return;
    SCHED_TABLE_LOCKED(&monitor->table);
    sched_table_catch_up(&monitor->table);
    sched_table_drain(&monitor->table, collector, &monitor->feed);
}

static void handle(void *context, struct slice bytes, UNUSED int64_t time_ns)
{
    struct wait_monitor *monitor = context;
    wait_accounting_take(monitor->accounting, (const void *)bytes.data, slice_skip(bytes, sizeof(struct wait_event)));
}

struct wait_monitor *wait_monitor_create(bool paused)
{
    struct wait_monitor *monitor = memory_new(struct wait_monitor);
    *monitor = (struct wait_monitor){.feed = {drain, handle, monitor}, .epoll_fd = -1, .stop_fd = -1};
    sched_table_init(&monitor->table, paused);
    monitor->sampler = (struct stack_sampler){&monitor->table, &monitor->owners};
    monitor->poller = (struct schedstat_poller){&monitor->table, &monitor->owners};
    monitor->owners = (struct mutex_owners){&monitor->table};
    return monitor;
}

void wait_monitor_destroy(struct wait_monitor *monitor)
{
    if (monitor->is_running) {
        eventfd_write(monitor->stop_fd, 1);
        pthread_join(monitor->thread, NULL);
    }
    fd_close(&monitor->epoll_fd);
    fd_close(&monitor->stop_fd);
    sched_table_deinit(&monitor->table);
    thread_snapshot_deinit(&monitor->sampler.snapshot);
    schedstat_poller_deinit(&monitor->poller);
    vector_deinit(&monitor->owners.waiters);
    memory_free(monitor);
}

/* A ring that fills up is emptied meanwhile, but does not move the tick: that would favour some waits. */
static bool sleep_until(struct wait_monitor *monitor, int64_t due_ns)
{
    for (int64_t left_ns; (left_ns = due_ns - clock_now_ns()) > 0;) {
        struct pollfd watched = {monitor->epoll_fd, POLLIN};
        if (ppoll(&watched, 1, &(struct timespec){.tv_nsec = left_ns}, NULL) <= 0)
            continue;
        struct epoll_event events[16];
        for (int count = epoll_wait(monitor->epoll_fd, events, ARRAY_COUNT(events), 0); count-- > 0;)
            if (events[count].data.fd == monitor->stop_fd)
                return false;
        SCHED_TABLE_LOCKED(&monitor->table);
        sched_table_catch_up(&monitor->table);
    }
    return true;
}

static int64_t choose_tick(struct wait_monitor *monitor, int64_t elapsed_ns)
{
    struct sched_table *table = &monitor->table;
    if (!table->switches.rings)
        return SLOW_TICK_NS;
    SCHED_TABLE_LOCKED(table);
    bool samples_short_waits = monitor->sampler.samples_short_waits;
    bool is_quick = samples_short_waits && table->missed_waits_ns * 100 >= elapsed_ns * QUICK_TICK_PERCENT;
    table->missed_waits_ns = 0;
    int64_t now_ns = clock_now_ns();
    if (now_ns - table->last_brief_wait_ns <= CALM_NS)
        return is_quick ? QUICK_TICK_NS : USUAL_TICK_NS;
    bool has_work = table->unseen.count > SNAPSHOTS_PER_TICK || now_ns - monitor->owners.last_wait_ns <= CALM_NS;
    return samples_short_waits || has_work ? SLOW_TICK_NS : IDLE_TICK_NS;
}

static void *run(void *argument)
{
    struct wait_monitor *monitor = argument;
    thread_ask_for_short_slices();
    int64_t last_ns = clock_now_ns(), reviewed_ns = last_ns, tick_ns = QUICK_TICK_NS;
    uint64_t draws = 0;

    /* Uneven pauses cannot fall in step with the target. */
    while (sleep_until(monitor, clock_now_ns() + tick_ns * (int64_t)(96 + hash_u64(++draws) % 64) / 128)) {
        int64_t now_ns = clock_now_ns();
        if (monitor->table.switches.rings)
            stack_sampler_tick(&monitor->sampler, MIN(now_ns - last_ns, LONGEST_TICK_NS));
        else
            schedstat_poller_tick(&monitor->poller);
        mutex_owners_tick(&monitor->owners);
        last_ns = now_ns;
        if (now_ns - reviewed_ns >= REVIEW_INTERVAL_NS) {
            tick_ns = choose_tick(monitor, now_ns - reviewed_ns);
            reviewed_ns = now_ns;
        }
    }
    return NULL;
}

static bool listen_to(const struct wait_monitor *monitor, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};
    return epoll_ctl(monitor->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

struct error *wait_monitor_start(struct wait_monitor *monitor, struct recording *recording,
                                 struct wait_accounting *accounting)
{
    monitor->accounting = accounting;
    monitor->table.sums.wants_detail = recording->sink.wants_detail;
    monitor->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    monitor->stop_fd = eventfd(0, EFD_CLOEXEC);
    bool listens = monitor->epoll_fd >= 0 && monitor->stop_fd >= 0 && listen_to(monitor, monitor->stop_fd);
    const struct perf_rings *rings = monitor->table.switches.rings;
    for (size_t i = 0; listens && rings && i < rings->each.count; i++)
        listens = listen_to(monitor, rings->each.items[i].fd);
    if (!listens)
        return error_from_system(errno, "cannot watch the rings of context switches");
    collector_add_feed(recording->collector, &monitor->feed);

    int failure = thread_start(&monitor->thread, "sear-waits", run, monitor);
    if (failure)
        return error_from_system(failure, "cannot start the thread that monitors waits");
    monitor->is_running = true;
    return NULL;
}

struct perf_event_attr wait_monitor_switch_attributes(void)
{
    struct perf_event_attr attributes = perf_idle_attributes();
    attributes.context_switch = attributes.task = attributes.comm = attributes.comm_exec = 1;
    attributes.sample_id_all = 1;
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    return attributes;
}

void wait_monitor_read_rings(struct wait_monitor *monitor, const struct perf_rings *rings,
                             const struct task_moment *threads, size_t count, bool samples_short_waits)
{
    struct sched_table *table = &monitor->table;
    SCHED_TABLE_LOCKED(table);
    table->switches.rings = rings;
    monitor->sampler.samples_short_waits = samples_short_waits;
    for (size_t i = 0; i < count; i++)
        if (!sched_table_find(table, threads[i].tid))
            sched_table_add(table, (struct task_moment){threads[i].pid, threads[i].tid, clock_now_ns()}, STATE_UNKNOWN);
}

void wait_monitor_take_thread_event(struct wait_monitor *monitor, const struct thread_event *event)
{
    /* The rings of switches have told of these already. */
    if (monitor->table.switches.rings)
        return;
    if (event->type == THREAD_START || event->type == THREAD_EXEC) {
        schedstat_poller_follow(&monitor->poller, event->at, event->type == THREAD_EXEC);
    } else if (event->type == THREAD_EXIT) {
        SCHED_TABLE_LOCKED(&monitor->table);
        sched_table_remove(&monitor->table, event->at.tid, event->at.time_ns);
    }
}

void wait_monitor_set_paused(struct wait_monitor *monitor, bool paused)
{
    SCHED_TABLE_LOCKED(&monitor->table);
    sched_table_split_waits(&monitor->table, sched_table_catch_up(&monitor->table), !monitor->table.switches.rings);
    monitor->table.is_paused = paused;
}

int64_t wait_monitor_reported_until(struct wait_monitor *monitor)
{
    SCHED_TABLE_LOCKED(&monitor->table);
    const struct buffer *events = &monitor->table.events;
    return events->size ? ((const struct wait_event *)(const void *)events->data)->at.time_ns : INT64_MAX;
}

void wait_monitor_add_notes(struct wait_monitor *monitor, struct profile *profile)
{
    SCHED_TABLE_LOCKED(&monitor->table);
    if (monitor->table.was_denied) {
        AUTO_FREE char *fix = permission_quick_fix(PERMISSION_ATTACH);
        profile_add_note(profile, NOTE_DENIED,
                         "Some waits have totals but no stacks: the kernel does not let us look into their process.",
                         fix ? fix : "Run sear as root, or give it CAP_SYS_PTRACE.");
    }
    if (monitor->table.has_lost_records)
        profile_add_note(profile, NOTE_WARNING, "Some records of context switches were lost, so waits may be off.",
                         NULL);
}
