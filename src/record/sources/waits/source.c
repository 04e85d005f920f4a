/* The time that the threads of processes spend off the CPU, and where. */
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/builder.h"
#include "record/sources/waits/accounting.h"
#include "record/sources/waits/monitor.h"
#include "record/sources/waits/wait_probe.h"

struct waits {
    struct recording *recording;
    struct wait_accounting *accounting;
    struct wait_monitor *monitor;
    struct wait_probe *probe; /* or NULL */
    bool adopts_orphans;
};

static bool is_wanted(const struct recording *recording)
{
    return !recording->options->no_waits && target_is_processes(&recording->target) &&
           record_options_need_samples(recording->options);
}

/* Yama lets us read our descendants only, and a daemon stays one if it is left to us rather than to init. */
static bool adopt_orphans(const struct recording *recording)
{
    int64_t scope;
    return recording->target.kind == TARGET_COMMAND && geteuid() != 0 &&
           file_read_integer("/proc/sys/kernel/yama/ptrace_scope", &scope) && scope == 1 &&
           prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

/* Leaves the command, whose status others wait for. */
static void reap_orphans(const struct recording *recording)
{
    for (siginfo_t info = {0}; waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0; info.si_pid = 0)
        if (!info.si_pid || info.si_pid == recording->launch.pid || waitpid(info.si_pid, NULL, WNOHANG) <= 0)
            return;
}

static void drop_probe(struct waits *waits)
{
    wait_probe_destroy(waits->probe);
    waits->probe = NULL;
}

static void take_switch_rings(void *context, const struct perf_rings *rings, const struct task_moment *threads,
                              size_t count)
{
    struct waits *waits = context;
    struct recording *recording = waits->recording;
    waits->accounting = wait_accounting_create(recording->profile, recording->tracker, false);
    bool samples_stacks = false;
    struct error *error =
        waits->probe ? wait_probe_attach(waits->probe, recording, waits->accounting, &samples_stacks) : NULL;
    if (error) {
        AUTO_FREE char *text = string_printf("Waits have no wakers (%s).", error->message);
        profile_add_note(recording->profile, NOTE_INFO, text, error->advice);
        error_destroy(error);
        drop_probe(waits);
    }
    wait_monitor_read_rings(waits->monitor, rings, threads, count, !samples_stacks);

    /* A command counts from its exec. */
    if (recording->target.kind == TARGET_COMMAND)
        wait_accounting_await_command(waits->accounting);
}

static void take_thread_event(void *context, const struct thread_event *event)
{
    struct waits *waits = context;
    if (event->type == THREAD_WOKEN)
        wait_accounting_add_wakeup(waits->accounting, event->at, event->cause);
    wait_monitor_take_thread_event(waits->monitor, event);
}

static void take_sample(void *context, struct task_moment at, stack_id stack)
{
    struct waits *waits = context;
    wait_accounting_note_sample(waits->accounting, at, stack);
}

static struct error *before_engine(struct recording *recording, void **state)
{
    struct waits *waits = *state = memory_new(struct waits);
    waits->recording = recording;
    recording->sink.switch_reader = (struct switch_reader){waits, wait_monitor_switch_attributes(), take_switch_rings};
    if (recording->engine->uses_bpf)
        waits->probe = wait_probe_create(recording->cpus.online.count);
    return NULL;
}

static struct error *create(struct recording *recording, void **state)
{
    struct waits *waits = *state;
    TRY(recording->sink.switch_reader.refusal);
    if (!recording->engine->uses_bpf)
        drop_probe(waits);
    if (waits->probe)
        wait_probe_await(waits->probe);
    waits->monitor = wait_monitor_create(recording->paused);
    waits->adopts_orphans = adopt_orphans(recording);
    vector_push(&recording->sink.subscribers, {waits, take_sample, take_thread_event});
    return NULL;
}

static void destroy(void *state)
{
    struct waits *waits = state;
    if (waits->adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    if (waits->monitor)
        wait_monitor_destroy(waits->monitor);
    if (waits->accounting)
        wait_accounting_destroy(waits->accounting);
    drop_probe(waits);
    memory_free(waits);
}

static struct error *attach(void *state)
{
    struct waits *waits = state;
    struct recording *recording = waits->recording;

    /* An engine without perf events has brought no rings, so the threads are polled. */
    if (!waits->accounting)
        waits->accounting = wait_accounting_create(recording->profile, recording->tracker, true);
    return wait_monitor_start(waits->monitor, recording, waits->accounting);
}

static void set_paused(void *state, bool paused)
{
    struct waits *waits = state;
    wait_monitor_set_paused(waits->monitor, paused);
    if (waits->probe)
        wait_probe_set_paused(waits->probe, paused);
}

static void tick(void *state, int64_t time_ns)
{
    struct waits *waits = state;
    if (waits->adopts_orphans)
        reap_orphans(waits->recording);
    if (waits->probe)
        wait_probe_tick(waits->probe, time_ns);
    wait_accounting_slice(waits->accounting, MIN(time_ns, wait_monitor_reported_until(waits->monitor)));
    wait_accounting_flush(waits->accounting);
}

static void finish(void *state)
{
    struct waits *waits = state;
    tracker_finish_names(waits->recording->tracker);
    wait_accounting_flush(waits->accounting);
    wait_monitor_add_notes(waits->monitor, waits->recording->profile);
}

const struct source_type waits_source = {
    .rank = 30,
    .is_wanted = is_wanted,
    .is_optional = true,
    .absence = NOTE_DENIED,
    .before_engine = before_engine,
    .create = create,
    .attach = attach,
    .set_paused = set_paused,
    .tick = tick,
    .finish = finish,
    .destroy = destroy,
};
