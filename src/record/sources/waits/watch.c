#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "record/sources/waits/watch_state.h"

/* Each round costs a busy target some microseconds. So the pace is quick only while short waits take up a share of one
 * thread's time, and slow once there have been none for a while. Where BPF gives each wait its stack as it ends, looks
 * are then needed only for mutexes and for waits that go on. */
#define QUICK_PACE_NS NS_PER_MS
#define USUAL_PACE_NS (4 * NS_PER_MS)
#define SLOW_PACE_NS (10 * NS_PER_MS)
#define IDLE_PACE_NS (50 * NS_PER_MS)
#define PACE_REVIEW_NS (30 * NS_PER_MS)
#define CALM_NS (250 * NS_PER_MS)
enum { QUICK_PACE_PERCENT = 5 };

/* A look stands for the time since the last round. After a stall, one wait would take the stacks of hundreds. */
#define LONGEST_ROUND_INTERVAL_NS (20 * NS_PER_MS)

struct watch *watch_create(wait_event_handler *handler, void *context, bool paused)
{
    struct watch *watch = memory_new(struct watch);
    *watch = (struct watch){handler,
                            context,
                            .epoll_fd = -1,
                            .stop_fd = -1,
                            .is_paused = paused,
                            .long_wait_ns = LONG_WAIT_NS,
                            .look_credit_ns = NS_PER_SECOND};
    watch->last_brief_wait_ns = clock_now_ns();
    pthread_mutex_init(&watch->lock, NULL);
    return watch;
}

void watch_destroy(struct watch *watch)
{
    if (watch->is_running) {
        eventfd_write(watch->stop_fd, 1);
        pthread_join(watch->thread, NULL);
    }
    fd_close(&watch->epoll_fd);
    fd_close(&watch->stop_fd);
    u64_map_for_each (entry, &watch->threads)
        memory_free(entry->pointer);
    u64_map_deinit(&watch->threads);
    memory_free(watch->ring_readers);
    time_queue_deinit(&watch->ring_order);
    vector_deinit(&watch->unseen);
    vector_deinit(&watch->lock_waiters);
    vector_deinit(&watch->summed);
    vector_deinit(&watch->polled);
    buffer_deinit(&watch->outbox);
    look_deinit(&watch->look);
    task_files_deinit(&watch->count_files);
    pthread_mutex_destroy(&watch->lock);
    memory_free(watch);
}

/* Since Linux 6.12, a thread that asks for short turns gets the CPU sooner when it wakes. It needs no privilege. */
static void ask_for_short_turns(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = 100 * NS_PER_US;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* A ring that fills up is emptied meanwhile, but does not move the round: that would favour some waits. */
static bool sleep_until(struct watch *watch, int64_t due_ns)
{
    for (int64_t left_ns; (left_ns = due_ns - clock_now_ns()) > 0;) {
        struct pollfd watched = {watch->epoll_fd, POLLIN};
        if (ppoll(&watched, 1, &(struct timespec){.tv_nsec = left_ns}, NULL) <= 0)
            continue;
        struct epoll_event events[16];
        for (int count = epoll_wait(watch->epoll_fd, events, ARRAY_COUNT(events), 0); count-- > 0;)
            if (events[count].data.fd == watch->stop_fd)
                return false;
        WATCH_LOCKED(watch);
        watch_read_switches(watch);
    }
    return true;
}

static int64_t review_pace(struct watch *watch, int64_t elapsed_ns)
{
    WATCH_LOCKED(watch);
    bool is_quick = watch->looks_for_short_waits && watch->missed_waits_ns * 100 >= elapsed_ns * QUICK_PACE_PERCENT;
    watch->missed_waits_ns = 0;
    if (!watch->rings)
        return SLOW_PACE_NS;
    int64_t now_ns = clock_now_ns();
    if (now_ns - watch->last_brief_wait_ns <= CALM_NS)
        return is_quick ? QUICK_PACE_NS : USUAL_PACE_NS;
    bool has_work = watch->unseen.count > LOOKS_PER_ROUND || now_ns - watch->last_lock_wait_ns <= CALM_NS;
    return watch->looks_for_short_waits || has_work ? SLOW_PACE_NS : IDLE_PACE_NS;
}

static void *keep_watch(void *argument)
{
    struct watch *watch = argument;
    ask_for_short_turns();
    int64_t last_ns = clock_now_ns(), reviewed_ns = last_ns, pace_ns = QUICK_PACE_NS;

    /* Uneven pauses cannot fall in step with the target. */
    while (sleep_until(watch, clock_now_ns() + pace_ns * (int64_t)(96 + watch_random(watch) % 64) / 128)) {
        int64_t now_ns = clock_now_ns();
        if (watch->rings)
            watch_look_round(watch, MIN(now_ns - last_ns, LONGEST_ROUND_INTERVAL_NS));
        else
            watch_poll_round(watch);
        watch_holder_round(watch);
        last_ns = now_ns;
        if (now_ns - reviewed_ns >= PACE_REVIEW_NS) {
            pace_ns = review_pace(watch, now_ns - reviewed_ns);
            reviewed_ns = now_ns;
        }
    }
    return NULL;
}

static bool listen_to(const struct watch *watch, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};
    return epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

struct error *watch_start(struct watch *watch, struct collector *collector)
{
    watch->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    watch->stop_fd = eventfd(0, EFD_CLOEXEC);
    bool listens = watch->epoll_fd >= 0 && watch->stop_fd >= 0 && listen_to(watch, watch->stop_fd);
    for (size_t i = 0; listens && watch->rings && i < watch->rings->each.count; i++)
        listens = listen_to(watch, watch->rings->each.items[i].fd);
    if (!listens)
        return error_from_system(errno, "cannot watch the rings of context switches");
    watch_feed_start(watch, collector);

    int failure = thread_start(&watch->thread, "sear-waits", keep_watch, watch);
    if (failure)
        return error_from_system(failure, "cannot start the thread that looks at waits");
    watch->is_running = true;
    return NULL;
}

void watch_read_rings(struct watch *watch, const struct perf_rings *rings, bool looks_for_short_waits)
{
    watch->rings = rings;
    watch->looks_for_short_waits = looks_for_short_waits;
}

void watch_adopt(struct watch *watch, struct task_moment thread)
{
    WATCH_LOCKED(watch);
    if (!watch_find(watch, thread.tid))
        watch_add_thread(watch, thread, ACTIVITY_UNKNOWN);
}

void watch_follow(struct watch *watch, struct task_moment thread, bool is_exec)
{
    WATCH_LOCKED(watch);
    bool is_listed = watch_find(watch, thread.tid);
    if (is_exec)
        watch_remove_process(watch, thread.pid, thread.time_ns);
    else if (is_listed)
        watch_remove_thread(watch, watch_find(watch, thread.tid), thread.time_ns);
    watch_add_thread(watch, thread, is_exec || watch->is_paused ? ACTIVITY_UNKNOWN : ACTIVITY_RUNNING);
    if (!is_listed)
        vector_push(&watch->polled, thread.tid);
}

void watch_forget(struct watch *watch, struct task_moment thread)
{
    WATCH_LOCKED(watch);
    struct watched_thread *watched = watch_find(watch, thread.tid);
    if (watched)
        watch_remove_thread(watch, watched, thread.time_ns);
}

void watch_itemize_when(struct watch *watch, const uint32_t *switch_on)
{
    watch->itemizes = switch_on;
}

void watch_set_paused(struct watch *watch, bool paused)
{
    WATCH_LOCKED(watch);
    watch_cut_all(watch, watch_read_switches(watch), !watch->rings);
    watch->is_paused = paused;
}

struct watch_troubles watch_troubles(struct watch *watch)
{
    WATCH_LOCKED(watch);
    return watch->troubles;
}
