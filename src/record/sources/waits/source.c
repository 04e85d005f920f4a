#include "record/sources/waits/source.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "linux/permissions/permissions.h"
#include "profile/builder.h"
#include "record/engines/bpf/wait_probe.h"
#include "record/sources/waits/ledger.h"
#include "record/sources/waits/watch.h"

struct waits {
    struct recording *recording;
    struct wait_ledger *ledger;
    struct watch *watch;
    struct wait_probe *probe; /* or NULL */
    bool has_switches, adopts_orphans;
};

static bool is_wanted(const struct record_options *options)
{
    return !options->no_waits;
}

static void take_event(void *context, const struct wait_event *event, struct slice extra)
{
    struct waits *waits = context;
    wait_ledger_take(waits->ledger, event, extra);
}

/* Yama lets us look at our descendants only, and a daemon stays one if it is left to us rather than to init. */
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

static struct error *create(struct recording *recording, void **state)
{
    struct waits *waits = *state = memory_new(struct waits);
    waits->recording = recording;
    if (!recording_wants_waits(recording))
        return NULL;
    waits->watch = watch_create(take_event, waits, recording->paused);
    waits->adopts_orphans = adopt_orphans(recording);
    recording->waits = waits;
    return NULL;
}

static void destroy(void *state)
{
    struct waits *waits = state;
    waits->recording->waits = NULL;
    if (waits->adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    if (waits->watch)
        watch_destroy(waits->watch);
    if (waits->ledger)
        wait_ledger_destroy(waits->ledger);
    memory_free(waits);
}

void waits_use_switches(struct recording *recording, const struct perf_rings *rings, const struct task_moment *threads,
                        size_t thread_count, struct wait_probe *probe)
{
    struct waits *waits = recording->waits;
    if (!waits)
        return;
    waits->has_switches = true;
    waits->ledger = wait_ledger_create(recording->profile, recording->tracker, false);
    struct error *error = probe ? wait_probe_attach(probe, recording, waits->ledger) : NULL;
    waits->probe = error ? NULL : probe;
    if (error) {
        AUTO_FREE char *text = string_printf("Waits have no wakers (%s).", error->message);
        profile_add_note(recording->profile, NOTE_INFO, text, error->advice);
        error_destroy(error);
    }
    watch_read_rings(waits->watch, rings, !waits->probe || !wait_probe_samples_stacks(waits->probe));

    /* A command counts from its exec. */
    if (recording->target.kind == TARGET_COMMAND)
        wait_ledger_await_command(waits->ledger);
    for (size_t i = 0; i < thread_count; i++)
        watch_adopt(waits->watch, (struct task_moment){threads[i].pid, threads[i].tid, clock_now_ns()});
}

void waits_follow_thread(struct recording *recording, struct task_moment at, bool is_exec)
{
    if (recording->waits)
        watch_follow(recording->waits->watch, at, is_exec);
}

void waits_forget_thread(struct recording *recording, struct task_moment at)
{
    if (recording->waits)
        watch_forget(recording->waits->watch, at);
}

void waits_note_sample(struct recording *recording, struct task_moment at, stack_id stack)
{
    if (recording->waits)
        wait_ledger_note_sample(recording->waits->ledger, at, stack);
}

static struct error *attach(void *state)
{
    struct waits *waits = state;
    struct recording *recording = waits->recording;
    if (!waits->watch)
        return NULL;
    if (!waits->has_switches)
        waits->ledger = wait_ledger_create(recording->profile, recording->tracker, true);
    watch_itemize_when(waits->watch, recording->zoned_threads);
    return watch_start(waits->watch, recording->collector);
}

static void set_paused(void *state, bool paused)
{
    struct waits *waits = state;
    if (waits->watch)
        watch_set_paused(waits->watch, paused);
    if (waits->probe)
        wait_probe_set_paused(waits->probe, paused);
}

static void tick(void *state, int64_t time_ns)
{
    struct waits *waits = state;
    if (!waits->watch)
        return;
    if (waits->adopts_orphans)
        reap_orphans(waits->recording);
    if (waits->probe)
        wait_probe_tick(waits->probe, time_ns);
    wait_ledger_slice(waits->ledger, MIN(time_ns, watch_reported_until(waits->watch)));
    wait_ledger_flush(waits->ledger);
}

static void finish(void *state)
{
    struct waits *waits = state;
    if (!waits->watch)
        return;
    struct profile *profile = waits->recording->profile;
    tracker_finish_names(waits->recording->tracker);
    wait_ledger_flush(waits->ledger);

    struct watch_troubles troubles = watch_troubles(waits->watch);
    if (troubles.was_denied) {
        AUTO_FREE char *fix = permission_quick_fix(PERMISSION_ATTACH);
        profile_add_note(profile, NOTE_DENIED,
                         "Some waits have totals but no stacks: the kernel does not let us look into their process.",
                         fix ? fix : "Run sear as root, or give it CAP_SYS_PTRACE.");
    }
    if (troubles.has_lost_records)
        profile_add_note(profile, NOTE_WARNING, "Some records of context switches were lost, so waits may be off.",
                         NULL);
}

const struct source_type wait_source = {
    .name = "waits",
    .is_wanted = is_wanted,
    .create = create,
    .attach = attach,
    .set_paused = set_paused,
    .tick = tick,
    .finish = finish,
    .destroy = destroy,
};
