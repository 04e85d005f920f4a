#include "tools/stat/measurement.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "linux/launch/signals.h"
#include "linux/procfs/procfs.h"
#include "tools/stat/attached_account.h"
#include "tools/stat/counters.h"

#define POLL_INTERVAL_NS (50 * NS_PER_MS)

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
    bool with_switches = needs_switches(&session->measurement->figures);
    CLEANUP(attached_account_deinit) struct attached_account account;
    attached_account_init(&account, &pids, with_switches);
    do {
        wait_for_signal(session, MIN(left_ns, POLL_INTERVAL_NS));
        if (request->duration_ns)
            left_ns = request->duration_ns - (clock_now_ns() - start_ns);
    } while (attached_account_update(&account, with_switches) && left_ns > 0 && !session->interrupted &&
             !launch_has_exited(&session->launch));
    counter_set_read(&session->counters);
    account.sums[ACCOUNT_ELAPSED] = (uint64_t)(clock_now_ns() - start_ns);
    add_accounts(session->measurement, account.sums);

    wait_for_command(session);
    if (request->command)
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
        counter_set_deinit(&session.counters);
        launch_deinit(&session.launch);
    }
    signal_watch_close(&session.signals);
    return error;
}
