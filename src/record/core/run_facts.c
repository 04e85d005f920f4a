#include "record/core/run_facts.h"

#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/shell.h"
#include "linux/procfs/procfs.h"
#include "process/mpi_rank.h"
#include "profile/builder.h"
#include "record/core/cpu_accounting.h"

#define WRAPPER_NS (50 * NS_PER_MS)
#define ALLOWANCE_INTERVAL_NS (2 * NS_PER_SECOND)

void run_facts_deinit(struct run_facts *facts)
{
    vector_deinit(&facts->usages);
}

static void append_argument(struct buffer *command, struct slice word)
{
    if (command->size)
        buffer_append_char(command, ' ');
    shell_append_word(command, word);
}

static void describe_process(uint32_t pid, struct buffer *title, struct buffer *command)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    buffer_append_slice(title, procfs_read(&storage, "/proc/%u/comm", pid));
    struct slice words = procfs_read(&storage, "/proc/%u/cmdline", pid);
    for (struct slice word; slice_split(&words, '\0', &word);)
        append_argument(command, word);
}

static void describe_target(const struct recording *recording, struct buffer *title, struct buffer *command)
{
    const struct record_options *options = recording->options;
    switch (recording->target.kind) {
    case TARGET_COMMAND:
        buffer_append_slice(title, slice_basename(slice_from_string(options->command[0])));
        for (const char *const *word = options->command; *word; word++)
            append_argument(command, slice_from_string(*word));
        break;
    case TARGET_PROCESSES:
        describe_process(recording->target.pids.items[0], title, command);
        if (recording->target.pids.count > 1)
            buffer_printf(title, " and %zu more", recording->target.pids.count - 1);
        break;
    case TARGET_CGROUP:
        buffer_printf(title, "cgroup %s", options->cgroup);
        break;
    case TARGET_MACHINE:
        buffer_append_slice(title, profile_slice(recording->profile, recording->profile->run.host));
        break;
    }
}

static struct error *add_labels(struct profile *profile, const string_vector *labels)
{
    struct run *run = &profile->run;
    const char *rank = mpi_own_rank();
    if (rank) {
        run->labels = profile_intern_text_label(profile, run->labels, SLICE("rank"), slice_from_string(rank));
        run->labels = profile_intern_text_label(profile, run->labels, SLICE("host"), profile_slice(profile, run->host));
    }
    vector_for_each (label, labels) {
        const char *sign = strchr(*label, '=');
        if (!sign || sign == *label)
            return error_create(ERROR_USAGE, "bad label '%s': expected KEY=VALUE", *label);
        run->labels =
            profile_intern_text_label(profile, run->labels, slice_between(*label, sign), slice_from_string(sign + 1));
    }
    return NULL;
}

struct error *run_facts_describe(const struct recording *recording)
{
    struct profile *profile = recording->profile;
    struct run *run = &profile->run;
    struct utsname system = {0};
    uname(&system);
    run->host = profile_intern_string(profile, system.nodename);
    run->kernel_release = profile_intern_string(profile, system.release);
    run->architecture = profile_intern_string(profile, system.machine);
    run->writer = profile_intern_string(profile, "sear " SEAR_VERSION);
    run->cpu_count = (uint32_t)recording->cpus.online.count;

    CLEANUP(buffer_deinit) struct buffer title = {0};
    CLEANUP(buffer_deinit) struct buffer command = {0};
    describe_target(recording, &title, &command);
    run->title = profile_intern(profile, buffer_slice(&title));
    run->command = profile_intern(profile, buffer_slice(&command));
    return add_labels(profile, &recording->options->labels);
}

/* Returns their sum. A process that is gone keeps its last reading. */
static struct process_usage read_usages(struct run_facts *facts, const struct target *target)
{
    struct process_usage sum = {0};
    vector_resize(&facts->usages, target->pids.count);
    for (size_t i = 0; i < target->pids.count; i++) {
        struct task_status status;
        if (procfs_task_status(target->pids.items[i], 0, &status))
            facts->usages.items[i] = (struct process_usage){status.user_ns, status.system_ns};
        sum.user_ns += facts->usages.items[i].user_ns;
        sum.system_ns += facts->usages.items[i].system_ns;
    }
    return sum;
}

/* A command's CPUs are first read once a wrapper such as taskset has had time to act. */
static void read_allowance(struct run_facts *facts, const struct recording *recording, int64_t time_ns)
{
    struct run *run = &recording->profile->run;
    if (time_ns < facts->allowance_due_ns)
        return;
    facts->allowance_due_ns = time_ns + ALLOWANCE_INTERVAL_NS;
    cpu_allowance_observe(&facts->allowance, &recording->target.pids, run->cpu_count);
    run->usable_cpu_count = cpu_allowance_count(&facts->allowance);
}

void run_facts_start(struct run_facts *facts, const struct recording *recording)
{
    facts->first = read_usages(facts, &recording->target);
    struct run *run = &recording->profile->run;
    run->start_ns = run->end_ns = clock_now_ns();
    run->start_unix_ns = clock_read_ns(CLOCK_REALTIME);
    facts->allowance_due_ns = run->start_ns + (recording->target.kind == TARGET_COMMAND ? WRAPPER_NS : 0);
}

void run_facts_update(struct run_facts *facts, const struct recording *recording, int64_t time_ns)
{
    struct run *run = &recording->profile->run;
    run->end_ns = time_ns;
    read_allowance(facts, recording, time_ns);
    struct process_usage now = read_usages(facts, &recording->target);
    run->user_ns = now.user_ns - facts->first.user_ns;
    run->system_ns = now.system_ns - facts->first.system_ns;
    vector_for_each (pid, &recording->target.pids) {
        uint64_t kibibytes;
        if (procfs_status_number(*pid, "VmHWM", &kibibytes))
            run->peak_memory_bytes = MAX(run->peak_memory_bytes, kibibytes * 1024);
    }
}

static void note_ending(struct run *run, const struct launch *launch)
{
    bool was_signalled = WIFSIGNALED(launch->wait_status);
    run->ending = was_signalled ? RUN_SIGNALLED : RUN_EXITED;
    run->status = (uint32_t)(was_signalled ? WTERMSIG(launch->wait_status) : WEXITSTATUS(launch->wait_status));
    run->user_ns = launch->user_ns;
    run->system_ns = launch->system_ns;
    run->peak_memory_bytes = (uint64_t)launch->usage.ru_maxrss * 1024;
}

static void explain_no_samples(const struct recording *recording, const struct metric *cpu, bool has_sampled)
{
    struct profile *profile = recording->profile;
    int64_t period_ns = NS_PER_SECOND / MAX(profile->quality.rate_hz, 1);
    const char *advice = NULL;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, "No samples: ");
    if (!has_sampled && recording->options->paused) {
        buffer_append_string(&text, "the recording was paused throughout.");
        advice = "Send SIGUSR1 to sear to resume it, or call sear_resume() in the program.";
    } else if (!has_sampled) {
        buffer_append_string(&text, "the recording ended before the delay was over.");
    } else if (profile->quality.lost) {
        buffer_append_string(&text, "all were lost, because sear did not get to run.");
    } else if (cpu->total == 0) {
        buffer_append_string(&text, "the target never ran on a CPU while it was recorded.");
    } else {
        buffer_printf(&text, "the target used %.1f ms of CPU time, ", (double)cpu->total / NS_PER_MS);
        if (cpu->total > 4 * period_ns)
            buffer_printf(&text, "in %sthreads too short to sample, or a setuid program.",
                          profile->quality.kernel_stacks ? "" : "the kernel, ");
        else
            buffer_printf(&text, "too little to sample at %u Hz.", profile->quality.rate_hz);
        advice = "Give it more work, or raise the rate with -F.";
    }
    profile_add_note(profile, NOTE_WARNING, buffer_string(&text), advice);
}

void run_facts_finish(const struct run_facts *facts, const struct recording *recording)
{
    struct profile *profile = recording->profile;
    if (recording->target.kind == TARGET_COMMAND && recording->launch.state == LAUNCH_ENDED)
        note_ending(&profile->run, &recording->launch);
    else
        profile->run.ending = RUN_DETACHED;

    /* Perf events end before a process frees its memory, and at the exec of a setuid program. */
    if (profile->run.ending != RUN_DETACHED && !facts->has_paused)
        cpu_accounting_charge_remainder(recording->accounting, (uint32_t)recording->launch.pid,
                                        profile->run.user_ns + profile->run.system_ns);

    const struct metric *cpu = profile_find_metric(profile, "cpu"), *shown = profile_default_metric(profile);
    if (!cpu || shown->total_samples)
        return;
    if (shown == cpu || !facts->has_sampled) {
        explain_no_samples(recording, cpu, facts->has_sampled);
    } else {
        AUTO_FREE char *text = string_printf("No samples: the event %s did not occur, or less often than its period.",
                                             profile_text(profile, shown->name));
        profile_add_note(profile, NOTE_WARNING, text, NULL);
    }
}
