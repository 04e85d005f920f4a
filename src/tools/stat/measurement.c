#include "tools/stat/measurement.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/u64_map.h"
#include "linux/launch/signals.h"
#include "linux/permissions/permissions.h"
#include "linux/procfs/cpus.h"
#include "linux/procfs/procfs.h"

#define POLL_INTERVAL_NS (50 * NS_PER_MS)

struct open_counter {
    struct figure *figure;
    uint32_t thread;
    int fd;
};

/* The perf events behind one run's figures. One thread's counters for one figure are adjacent. */
typedef VECTOR(struct open_counter) counter_set;

struct opening {
    counter_set *counters;
    const u32_vector *threads;
    struct cpu_set cpus;
    bool on_exec;
};

static void close_from(counter_set *counters, size_t first)
{
    while (counters->count > first)
        close(vector_pop(counters).fd);
}

/* Returns 0, or an errno with nothing left open. */
static int open_on_threads(struct opening *opening, struct figure *figure)
{
    struct perf_event_attr attributes = figure->event->attributes;
    attributes.sample_period = attributes.precise_ip = 0;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit = 1;
    attributes.disabled = attributes.enable_on_exec = opening->on_exec;
    attributes.exclude_kernel |= figure->user_only;
    attributes.exclude_hv |= figure->user_only;
    const u32_vector *pmus = &opening->cpus.core_pmus;
    size_t first = opening->counters->count, kinds = event_needs_counters(&attributes) ? MAX(pmus->count, 1) : 1;
    int failure = ESRCH;
    vector_for_each (thread, opening->threads) {
        for (size_t kind = 0; kind < kinds; kind++) {
            struct perf_event_attr aimed = attributes;
            if (!cpu_set_aim_event(&opening->cpus, kinds > 1 ? pmus->items[kind] : 0, &aimed))
                continue;
            int fd = event_open(&aimed, (pid_t)*thread, -1, -1, 0);
            if (fd >= 0) {
                vector_push(opening->counters, (struct open_counter){figure, *thread, fd});
            } else if ((failure = errno) != ESRCH && (kinds == 1 || !event_is_lacking(failure))) {
                close_from(opening->counters, first);
                return failure;
            }
        }
    }
    return opening->counters->count > first ? 0 : failure;
}

/* A figure whose event is refused falls back on user mode, or on its account, or gets a `problem`. */
static void open_figure(struct opening *opening, struct figure *figure)
{
    const struct perf_event_attr *event = &figure->event->attributes;
    int failure = open_on_threads(opening, figure);
    bool is_denied = failure == EACCES || failure == EPERM;
    bool needs_kernel = event->exclude_user || event_happens_in_kernel(event);
    if (is_denied && !needs_kernel && !figure->user_only) {
        figure->user_only = true;
        failure = open_on_threads(opening, figure);
        /* A clock counts the kernel's time whatever it is told. */
        figure->user_only = !failure && !event_is_clock(event);
    }
    if (!failure)
        return;
    if (figure->account != ACCOUNT_COUNT)
        figure->from_account = true;
    else if (is_denied && needs_kernel)
        figure->problem = permission_advise(
            error_create(ERROR_UNSUPPORTED, "this user may not count events in the kernel"), PERMISSION_KERNEL_STACKS);
    else
        figure->problem = event_open_error(figure->name, event, failure);
}

/* Counts on `threads`, and on all that they start: from their next exec if `on_exec`, else at once. */
static void counter_set_open(counter_set *counters, figure_list *figures, const u32_vector *threads, bool on_exec)
{
    struct opening opening = {counters, threads, .on_exec = on_exec};
    cpu_set_init(&opening.cpus, SYSFS_ROOT);
    vector_for_each (figure, figures)
        if (figure->event && !figure->from_account && !figure->problem)
            open_figure(&opening, figure);
    cpu_set_deinit(&opening.cpus);
}

/* No program runs for a millisecond without a cycle or an instruction. */
static bool is_dead_counter(const struct perf_event_attr *event, struct counter_reading sum)
{
    return event->type == PERF_TYPE_HARDWARE && event->config <= PERF_COUNT_HW_INSTRUCTIONS && !event->exclude_user &&
           !sum.value && sum.running_ns >= NS_PER_MS;
}

static void add_value(struct figure *figure, struct counter_reading sum)
{
    if (is_dead_counter(&figure->event->attributes, sum) && !figure->values.count) {
        figure->problem = error_create(ERROR_UNSUPPORTED, "this machine's counter for it opens, but never counts");
        return;
    }
    if (sum.enabled_ns && !sum.running_ns) {
        figure->running = 0;
        return;
    }
    if (sum.enabled_ns)
        figure->running = MIN(figure->running, (double)sum.running_ns / (double)sum.enabled_ns);
    vector_push(&figure->values, sum.value);
}

/* Adds this run's value to each figure that has counters. */
static void counter_set_read(const counter_set *counters)
{
    CLEANUP(vector_deinit) VECTOR(struct counter_reading) readings = {0};
    struct counter_reading sum = {0};
    vector_for_each (counter, counters) {
        struct counter_reading reading;
        if (read(counter->fd, &reading, sizeof reading) == sizeof reading)
            vector_push(&readings, reading);
        bool ends_figure = counter == vector_last(counters) || counter[1].figure != counter->figure;
        if (ends_figure || counter[1].thread != counter->thread) {
            reading = counter_reading_scale(readings.items, readings.count);
            sum = (struct counter_reading){sum.value + reading.value, sum.enabled_ns + reading.enabled_ns,
                                           sum.running_ns + reading.running_ns};
            readings.count = 0;
        }
        if (ends_figure) {
            add_value(counter->figure, sum);
            sum = (struct counter_reading){0};
        }
    }
}

struct session {
    struct measurement *measurement;
    const struct measurement_request *request;
    struct launch launch;
    struct signal_watch signals;
    counter_set counters;
    bool interrupted;
};

static void add_accounts(struct measurement *measurement, const uint64_t *accounts)
{
    vector_for_each (figure, &measurement->figures)
        if (figure->from_account)
            vector_push(&figure->values, accounts[figure->account]);
    measurement->runs++;
}

/* A negative `timeout_ns` waits for a signal alone, such as SIGCHLD. */
static void wait_for_signal(struct session *session, int64_t timeout_ns)
{
    struct timespec timeout = {timeout_ns / NS_PER_SECOND, timeout_ns % NS_PER_SECOND};
    ppoll(&(struct pollfd){session->signals.fd, POLLIN}, 1, timeout_ns < 0 ? NULL : &timeout, NULL);
    session->interrupted |= signal_watch_read(&session->signals, &session->launch).stop != 0;
}

static void wait_for_command(struct session *session)
{
    while (session->launch.state == LAUNCH_RUNNING && !launch_has_exited(&session->launch))
        wait_for_signal(session, -1);
}

static struct error *measure_command(struct session *session)
{
    struct launch *launch = &session->launch;
    TRY(launch_start(launch, session->request->command));
    uint32_t pid = (uint32_t)launch->pid;
    counter_set_open(&session->counters, &session->measurement->figures, &(u32_vector){&pid, 1}, true);
    int64_t start_ns = clock_now_ns();
    TRY(launch_release(launch));
    wait_for_command(session);
    int64_t elapsed_ns = clock_now_ns() - start_ns;
    launch_wait(launch);

    const struct rusage *usage = &launch->usage;
    counter_set_read(&session->counters);
    add_accounts(session->measurement, (uint64_t[ACCOUNT_COUNT]){
                                           [ACCOUNT_ELAPSED] = (uint64_t)elapsed_ns,
                                           [ACCOUNT_USER] = (uint64_t)launch->user_ns,
                                           [ACCOUNT_SYSTEM] = (uint64_t)launch->system_ns,
                                           [ACCOUNT_PEAK_MEMORY] = (uint64_t)usage->ru_maxrss << 10,
                                           [ACCOUNT_CPU] = (uint64_t)(launch->user_ns + launch->system_ns),
                                           [ACCOUNT_FAULTS] = (uint64_t)(usage->ru_minflt + usage->ru_majflt),
                                           [ACCOUNT_MINOR_FAULTS] = (uint64_t)usage->ru_minflt,
                                           [ACCOUNT_MAJOR_FAULTS] = (uint64_t)usage->ru_majflt,
                                           [ACCOUNT_SWITCHES] = (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw),
                                       });
    return NULL;
}

/* The account of running processes, from /proc. */
struct attached_account {
    const u32_vector *pids;
    bool with_switches; /* which takes a file of every thread */
    uint64_t sums[ACCOUNT_COUNT];
    struct u64_map latest; /* by task and account: what /proc said last */
};

static void advance(struct attached_account *account, uint32_t task, enum account kind, uint64_t value)
{
    struct u64_entry *latest = u64_map_insert(&account->latest, pack_ids(task, kind));
    if (value > latest->value) {
        account->sums[kind] += value - latest->value;
        latest->value = value;
    }
}

static void update_switches(struct attached_account *account, uint32_t pid)
{
    CLEANUP(vector_deinit) u32_vector tids = {0};
    procfs_list_threads(pid, &tids);
    vector_for_each (tid, &tids) {
        uint64_t voluntary, forced;
        if (procfs_status_number(*tid, "voluntary_ctxt_switches", &voluntary) &&
            procfs_status_number(*tid, "nonvoluntary_ctxt_switches", &forced))
            advance(account, *tid, ACCOUNT_SWITCHES, voluntary + forced);
    }
}

/* Returns whether it still runs. */
static bool update_process(struct attached_account *account, uint32_t pid)
{
    struct task_status status;
    if (!procfs_task_status(pid, 0, &status))
        return false;
    advance(account, pid, ACCOUNT_USER, (uint64_t)status.user_ns);
    advance(account, pid, ACCOUNT_SYSTEM, (uint64_t)status.system_ns);
    int64_t cpu_ns;
    if (procfs_process_cpu_time(pid, &cpu_ns))
        advance(account, pid, ACCOUNT_CPU, (uint64_t)cpu_ns);
    uint64_t peak_kib;
    if (procfs_status_number(pid, "VmHWM", &peak_kib))
        advance(account, pid, ACCOUNT_PEAK_MEMORY, peak_kib << 10);
    advance(account, pid, ACCOUNT_MINOR_FAULTS, status.minor_faults);
    advance(account, pid, ACCOUNT_MAJOR_FAULTS, status.major_faults);
    advance(account, pid, ACCOUNT_FAULTS, status.minor_faults + status.major_faults);
    if (account->with_switches)
        update_switches(account, pid);
    return !procfs_process_has_ended(pid);
}

/* Adds what has happened since the last reading; a task's figures vanish with it, so call it often. Returns whether any
 * of the processes still runs. */
static bool attached_account_update(struct attached_account *account)
{
    bool any_runs = false;
    vector_for_each (pid, account->pids)
        any_runs |= update_process(account, *pid);
    return any_runs;
}

/* A thread's id stands for its process, and each process is listed once. */
static struct error *list_targets(const u32_vector *wanted, u32_vector *pids, u32_vector *threads)
{
    CLEANUP(u64_map_deinit) struct u64_map seen = {0};
    vector_for_each (id, wanted) {
        uint64_t pid;
        if (!procfs_status_number(*id, "Tgid", &pid))
            return error_from_system(ESRCH, "cannot attach to process %u", *id);
        if (u64_map_insert(&seen, pid)->value++)
            continue;
        vector_push(pids, (uint32_t)pid);
        if (!procfs_list_threads((uint32_t)pid, threads))
            return error_from_system(errno, "cannot list the threads of process %u", *id);
    }
    return NULL;
}

static bool needs_switches(const figure_list *figures)
{
    vector_for_each (figure, figures)
        if (figure->from_account && figure->account == ACCOUNT_SWITCHES)
            return true;
    return false;
}

static struct error *measure_processes(struct session *session)
{
    const struct measurement_request *request = session->request;
    CLEANUP(vector_deinit) u32_vector pids = {0};
    CLEANUP(vector_deinit) u32_vector threads = {0};
    TRY(list_targets(&request->pids, &pids, &threads));
    if (request->command) {
        TRY(launch_start(&session->launch, request->command));
        TRY(launch_release(&session->launch));
    }
    /* Each thread takes a descriptor for each event. */
    launch_raise_own_limit(RLIMIT_NOFILE);

    int64_t start_ns = clock_now_ns(), left_ns = request->duration_ns ? request->duration_ns : INT64_MAX;
    counter_set_open(&session->counters, &session->measurement->figures, &threads, false);
    struct attached_account account = {&pids, needs_switches(&session->measurement->figures)};
    /* Of all that came before we attached, only the peak counts. */
    attached_account_update(&account);
    for (enum account kind = 0; kind < ACCOUNT_COUNT; kind++)
        if (kind != ACCOUNT_PEAK_MEMORY)
            account.sums[kind] = 0;
    do {
        wait_for_signal(session, MIN(left_ns, POLL_INTERVAL_NS));
        if (request->duration_ns)
            left_ns = request->duration_ns - (clock_now_ns() - start_ns);
    } while (attached_account_update(&account) && left_ns > 0 && !session->interrupted &&
             !launch_has_exited(&session->launch));
    counter_set_read(&session->counters);
    account.sums[ACCOUNT_ELAPSED] = (uint64_t)(clock_now_ns() - start_ns);
    add_accounts(session->measurement, account.sums);
    u64_map_deinit(&account.latest);

    wait_for_command(session);
    launch_wait(&session->launch);
    return NULL;
}

struct error *measurement_take(struct measurement *measurement, const struct measurement_request *request)
{
    /* Made before any signal is blocked. It owns nothing until it starts, so each run can take a copy. */
    struct launch fresh;
    launch_init(&fresh);
    struct session session = {.measurement = measurement, .request = request};
    struct error *error = signal_watch_open(&session.signals);
    for (int64_t run = 0; run < request->runs && !error && !session.interrupted; run++) {
        session.launch = fresh;
        error = request->pids.count ? measure_processes(&session) : measure_command(&session);
        if (session.launch.state == LAUNCH_ENDED && !measurement->exit_status)
            measurement->exit_status = launch_exit_status(&session.launch);
        close_from(&session.counters, 0);
        launch_deinit(&session.launch);
    }
    vector_deinit(&session.counters);
    signal_watch_close(&session.signals);
    return error;
}
