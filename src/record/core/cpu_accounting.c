/* The kernel's clock of a thread has the right total, and its samples say where that went. They disagree:
 *
 * - Samples miss time: in the kernel where that may not be sampled, in threads shorter than a period, and when lost.
 * - Threads that switch often share a timer, which the kernel passes among them or which is a CPU's. How many samples
 *   each gets is then a matter of chance, and can be too many as well as too few.
 *
 * So each thread has an account: its clock, and how much of that has been charged to rows of the profile. Several times
 * a second, the recorder reads the clocks, hands over the samples up to then, and reconciles the two:
 *
 * 1. The samples of a shared timer, which were held back, are scaled to the clock: down always, and up only as far as
 *    chance explains. Those of a thread's own timer were charged as they came.
 * 2. Among the threads that have ended, or all when sampling stops, what some were charged beyond their clocks offsets
 *    what others lack.
 * 3. What a thread still lacks goes to [unsampled]. While it runs, a few periods are left for the samples to come.
 * 4. When sampling stops, what a process's clock has beyond all its threads' goes to the first thread's [unsampled].
 *
 * A row cannot be taken back, since it may be in the file already. That is why samples are held until a clock covers
 * them, and why a surplus can only be offset against later rows.
 *
 * A thread's clock is gone with the thread. Its last value is worked out from what the engine reports at the exit: see
 * final_time(). Where there is no such report, the last samples keep their own time. */
#include "record/core/cpu_accounting.h"

#include <math.h>

#include "base/clock.h"
#include "base/u64_map.h"
#include "linux/procfs/procfs.h"
#include "profile/builder.h"

enum {
    /* Reading a clock takes some microseconds, so idle threads take turns. */
    IDLE_CLOCKS_PER_READING = 16,
    /* A thread has a timer on each CPU that it has run on, each part of the way through a period. */
    SLACK_PERIODS = 4,
    /* The count of a shared timer's samples is put down to chance within so many standard deviations. */
    CHANCE_DEVIATIONS = 4,
};

/* A thread's last figure comes just after its exit. */
#define FINAL_TIME_DELAY_NS (50 * NS_PER_MS)

/* A running thread's clock moves at the scheduler's tick, so a reading may be this much behind. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

/* The most that a thread's events miss of one context switch. */
#define LONGEST_SWITCH_NS (10 * NS_PER_US)

typedef VECTOR(struct row) row_vector;

struct thread_account {
    uint32_t pid, tid;
    thread_id thread;
    struct thread_clock clock;
    int64_t read_at_ns;
    int64_t adopted_at_cpu_ns;
    int64_t clock_lead_ns; /* over the time of its events, as far as is known */
    int64_t charged_ns;    /* the part of the clock that has been charged, or left out for good */
    int64_t exited_at_ns;  /* 0 while it lives; a guess, if its clock is gone and no exit was reported */
    int64_t longest_sample_ns;
    int64_t lossless_limit_ns; /* the most that its final clock can show, unless samples were lost */
    bool is_followed;          /* its clock is known from some start on */
    bool is_final;             /* its clock will not change */
    bool is_active;            /* it has run lately */
    bool has_exited;           /* as was reported */
    bool is_in_doubt;          /* see may_be_replaced(): it is neither read nor charged meanwhile */
    row_vector timer_rows;     /* of a shared timer, that wait to be fitted */
    uint64_t fitted_runs;      /* its clock's, when rows were last fitted */
    uint64_t earlier_runs;     /* between that time and the one before */
};

struct process_account {
    uint32_t pid;
    int64_t cpu_ns, charged_ns;
    bool is_gone; /* so its pid may be another's */
};

struct cpu_accounting {
    struct profile *profile;
    struct cpu_accounting_options options;
    struct metric *metric; /* NULL until it is opened */
    VECTOR(struct thread_account *) accounts;
    struct u64_map by_tid;
    struct u64_map exec_callers; /* pid to tid */
    VECTOR(struct process_account) processes;
    uint64_t runs;
    size_t next_idle;
    int64_t surplus_ns; /* what samples have charged to threads beyond their clocks */
    bool has_lost_samples;
};

static bool read_clock_from_proc(UNUSED void *context, uint32_t pid, uint32_t tid, struct thread_clock *clock)
{
    return tid ? procfs_thread_cpu_time(pid, tid, &clock->cpu_ns, &clock->runs)
               : procfs_process_cpu_time(pid, &clock->cpu_ns);
}

struct cpu_accounting *cpu_accounting_create(struct profile *profile)
{
    struct cpu_accounting *accounting = memory_new(struct cpu_accounting);
    accounting->profile = profile;
    return accounting;
}

static void destroy_account(struct thread_account *account)
{
    vector_deinit(&account->timer_rows);
    memory_free(account);
}

void cpu_accounting_destroy(struct cpu_accounting *accounting)
{
    if (!accounting)
        return;
    vector_for_each (account, &accounting->accounts)
        destroy_account(*account);
    vector_deinit(&accounting->accounts);
    vector_deinit(&accounting->processes);
    u64_map_deinit(&accounting->by_tid);
    u64_map_deinit(&accounting->exec_callers);
    memory_free(accounting);
}

void cpu_accounting_open(struct cpu_accounting *accounting, const struct cpu_accounting_options *options)
{
    accounting->options = *options;
    if (!options->read_clock)
        accounting->options.read_clock = read_clock_from_proc;
    uint32_t flags = METRIC_TIMED | METRIC_CPU_TIME;
    const struct metric *chosen = profile_default_metric(accounting->profile);
    if (!chosen || !(chosen->flags & METRIC_DEFAULT))
        flags |= METRIC_DEFAULT;
    accounting->metric = profile_intern_metric(accounting->profile, SLICE("cpu"), SLICE(UNIT_NANOSECONDS), flags);
}

static struct thread_account *find_account(const struct cpu_accounting *accounting, uint32_t tid)
{
    const struct u64_entry *entry = u64_map_find(&accounting->by_tid, tid);
    return entry ? entry->pointer : NULL;
}

/* An earlier account of this tid stays in the list until it is reconciled. */
static struct thread_account *add_account(struct cpu_accounting *accounting, uint32_t pid, uint32_t tid,
                                          thread_id thread)
{
    struct thread_account *account = memory_new(struct thread_account);
    *account = (struct thread_account){.pid = pid, .tid = tid, .thread = thread, .earlier_runs = UINT64_MAX};
    vector_push(&accounting->accounts, account);
    u64_map_insert(&accounting->by_tid, tid)->pointer = account;
    return account;
}

static void read_clock(struct cpu_accounting *accounting, struct thread_account *account)
{
    int64_t now_ns = clock_now_ns();
    struct thread_clock clock = account->clock;
    if (!accounting->options.read_clock(accounting->options.context, account->pid, account->tid, &clock)) {
        /* Its exit may have been lost. */
        if (!account->exited_at_ns)
            account->exited_at_ns = now_ns + NS_PER_SECOND;
        return;
    }
    account->is_active = clock.cpu_ns != account->clock.cpu_ns;
    account->clock = clock;
    account->read_at_ns = now_ns;

    int64_t so_far_ns = account->is_active && accounting->options.read_time_so_far
                            ? accounting->options.read_time_so_far(accounting->options.context, account->tid)
                            : -1;

    /* Kept for the exit, when only the events' time will be known. */
    if (so_far_ns >= 0)
        account->clock_lead_ns = MAX(account->clock_lead_ns, clock.cpu_ns - so_far_ns);
}

void cpu_accounting_attach_thread(struct cpu_accounting *accounting, uint32_t pid, uint32_t tid, thread_id thread)
{
    if (!accounting->metric)
        return;
    struct thread_account *account = add_account(accounting, pid, tid, thread);
    read_clock(accounting, account);
    account->adopted_at_cpu_ns = account->clock_lead_ns = account->charged_ns = account->clock.cpu_ns;
    account->fitted_runs = account->clock.runs;
    account->is_followed = true;
}

static void read_process_clocks(struct cpu_accounting *accounting)
{
    vector_for_each (process, &accounting->processes) {
        struct thread_clock clock;
        process->is_gone =
            process->is_gone || !accounting->options.read_clock(accounting->options.context, process->pid, 0, &clock);
        if (!process->is_gone)
            process->cpu_ns = clock.cpu_ns;
    }
}

void cpu_accounting_attach_process(struct cpu_accounting *accounting, uint32_t pid)
{
    struct thread_clock clock;
    if (accounting->metric && accounting->options.read_clock(accounting->options.context, pid, 0, &clock))
        vector_push(&accounting->processes, (struct process_account){pid, clock.cpu_ns, clock.cpu_ns});
}

/* If a thread other than the first calls exec, all the others end, and it takes over the first one's tid. `heir` is
 * NULL if that thread has no account. */
static void replace_first_thread(struct cpu_accounting *accounting, uint32_t pid, struct thread_account *heir)
{
    /* The first one's last reading may have been of the heir. */
    struct thread_account *first = find_account(accounting, pid);
    if (first && !first->is_final) {
        first->clock.cpu_ns = first->charged_ns;
        first->lossless_limit_ns = INT64_MAX;
        first->is_followed = false;
        first->is_final = true;
    }
    if (!heir)
        return;
    u64_map_remove(&accounting->by_tid, heir->tid);
    u64_map_insert(&accounting->by_tid, pid)->pointer = heir;
    u64_map_remove(&accounting->exec_callers, pid);
    heir->tid = pid;
    heir->exited_at_ns = 0;
    heir->has_exited = false;
    heir->is_active = true;
}

/* A thread of the process with no reported exit, whose clock was last read before `time_ns`. */
static struct thread_account *find_survivor(const struct cpu_accounting *accounting, uint32_t pid, int64_t time_ns)
{
    vector_for_each (other, &accounting->accounts)
        if ((*other)->pid == pid && !(*other)->has_exited && (*other)->read_at_ns < time_ns)
            return *other;
    return NULL;
}

static struct thread_account *find_exec_caller(const struct cpu_accounting *accounting, uint32_t pid)
{
    const struct u64_entry *caller = u64_map_find(&accounting->exec_callers, pid);
    return caller ? find_account(accounting, (uint32_t)caller->value) : NULL;
}

/* An exec is reported well after the tid has changed hands. A first thread's reading is in doubt while another is
 * calling exec, and after its own exit until all the others have been read again under their own tids. */
static bool may_be_replaced(const struct cpu_accounting *accounting, const struct thread_account *account)
{
    if (account->tid != account->pid || account->is_final)
        return false;
    return find_exec_caller(accounting, account->pid) ||
           (account->has_exited && find_survivor(accounting, account->pid, account->read_at_ns));
}

void cpu_accounting_note_exec_call(struct cpu_accounting *accounting, uint32_t pid, uint32_t tid, bool has_failed)
{
    if (has_failed)
        u64_map_remove(&accounting->exec_callers, pid);
    else
        u64_map_insert(&accounting->exec_callers, pid)->value = tid;
}

void cpu_accounting_start_thread(struct cpu_accounting *accounting, uint32_t pid, uint32_t tid, thread_id thread)
{
    if (!accounting->metric)
        return;
    struct thread_account *heir = tid == pid ? find_exec_caller(accounting, pid) : NULL;
    if (heir)
        replace_first_thread(accounting, pid, heir);
    struct thread_account *account = find_account(accounting, tid);
    if (!account || account->is_final)
        account = add_account(accounting, pid, tid, thread);
    account->thread = thread;
    account->is_followed = account->is_active = true;
}

void cpu_accounting_exec(struct cpu_accounting *accounting, uint32_t pid, thread_id thread)
{
    struct thread_account *account = find_account(accounting, pid);
    if (!account || account->has_exited) {
        replace_first_thread(accounting, pid, find_survivor(accounting, pid, INT64_MAX));
        account = find_account(accounting, pid);
    }
    if (account)
        account->thread = thread;
}

/* Of the rows that wait to be fitted. */
static int64_t timer_time_after(const struct thread_account *account, int64_t time_ns)
{
    int64_t sum_ns = 0;
    vector_for_each (row, &account->timer_rows)
        sum_ns += row->time_ns > time_ns ? row->value : 0;
    return sum_ns;
}

static int64_t timer_time(const struct thread_account *account)
{
    return timer_time_after(account, INT64_MIN);
}

/* The part that the last reading of the clock may not show yet. */
static int64_t latest_timer_time(const struct thread_account *account)
{
    return timer_time_after(account, account->read_at_ns - LONGEST_TICK_NS);
}

/* By how much those rows may fall short by chance. Each run on a CPU may gain or lose part of a period, so their count
 * varies as in a Poisson process, or less if the thread has had fewer runs than samples. The last runs of a thread that
 * has exited are not known, and are taken to be as many as before. */
static int64_t chance_time(const struct cpu_accounting *accounting, const struct thread_account *account)
{
    uint64_t runs = account->has_exited ? account->earlier_runs : account->clock.runs - account->fitted_runs;
    uint64_t count = MIN(account->timer_rows.count, runs);
    return (int64_t)(CHANCE_DEVIATIONS * sqrt((double)count) * (double)accounting->options.period_ns);
}

/* A hypervisor's pause yields one sample however long it is. But a thread that runs gets one for each period, so since
 * the last reading it has no more time unsampled than the periods that its timers have begun. */
static int64_t lossless_limit(const struct cpu_accounting *accounting, const struct thread_account *account)
{
    if (!accounting->options.sampled_cpus)
        return INT64_MAX;
    int64_t periods = MAX((int64_t)accounting->options.sampled_cpus, SLACK_PERIODS);
    return MAX(account->clock.cpu_ns, account->charged_ns + timer_time(account)) +
           periods * accounting->options.period_ns + account->longest_sample_ns + chance_time(accounting, account);
}

/* The thread's clock at its exit, from the time of its events and the last reading. That of a zombie is exact, but
 * after an exec the tid is another thread's. */
static int64_t final_time(const struct thread_account *account, int64_t time_ns, int64_t events_ns)
{
    bool was_read_alive = account->read_at_ns < time_ns;
    int64_t least_ns = events_ns + (was_read_alive ? account->clock_lead_ns : account->adopted_at_cpu_ns);

    /* Where the reading and the samples since show more, switches may have taken it. */
    int64_t shown_ns = account->clock.cpu_ns + timer_time_after(account, account->read_at_ns);
    int64_t final_ns = MIN(MAX(shown_ns, least_ns), least_ns + (int64_t)account->clock.runs * LONGEST_SWITCH_NS);

    /* A reading leaves out the time that a hypervisor took, and the thread can have run only for as long as has passed
     * since. */
    int64_t since_reading_ns = was_read_alive ? time_ns - account->read_at_ns + LONGEST_TICK_NS : 0;
    return MIN(final_ns, account->clock.cpu_ns + since_reading_ns);
}

void cpu_accounting_end_thread(struct cpu_accounting *accounting, uint32_t tid, int64_t time_ns, int64_t cpu_ns)
{
    struct thread_account *account = find_account(accounting, tid);
    if (!account || account->is_final)
        return;
    account->exited_at_ns = time_ns;
    account->has_exited = true;
    account->is_final = cpu_ns >= 0;

    /* A process's first thread stays as a zombie, whose clock is worth another reading. */
    account->is_active = true;
    if (cpu_ns < 0)
        return;

    account->lossless_limit_ns = lossless_limit(accounting, account);
    account->clock.cpu_ns = final_time(account, time_ns, cpu_ns);
}

void cpu_accounting_note_loss(struct cpu_accounting *accounting)
{
    accounting->has_lost_samples = true;
}

uint64_t cpu_accounting_count_runs(const struct cpu_accounting *accounting)
{
    return accounting->runs;
}

/* Fails only past 292 years of CPU time. */
static void append_row(struct cpu_accounting *accounting, struct row row)
{
    error_destroy(metric_append(accounting->metric, row));
    vector_for_each (process, &accounting->processes)
        if (process->pid == accounting->profile->threads.items[row.thread].pid)
            process->charged_ns += row.value;
}

void cpu_accounting_add_time(struct cpu_accounting *accounting, struct row row)
{
    struct thread_account *account = find_account(accounting, accounting->profile->threads.items[row.thread].tid);
    if (!account) {
        append_row(accounting, row);
        return;
    }
    account->thread = row.thread;
    account->longest_sample_ns = MAX(account->longest_sample_ns, row.value);
    account->is_active = true;
    if (accounting->options.shares_timers) {
        vector_push(&account->timer_rows, row);
    } else {
        append_row(accounting, row);
        account->charged_ns += row.value;
    }
}

void cpu_accounting_read_clocks(struct cpu_accounting *accounting, enum reconcile_mode mode)
{
    /* In this order, what runs between the readings is not counted for the process alone. */
    if (mode != RECONCILE_PAUSE)
        read_process_clocks(accounting);
    size_t count = accounting->accounts.count, first = accounting->next_idle, idle_left = IDLE_CLOCKS_PER_READING;
    for (size_t i = first; i < first + count; i++) {
        struct thread_account *account = accounting->accounts.items[i % count];
        if (account->is_final || (account->is_in_doubt && mode == RECONCILE_RUNNING))
            continue;
        if (mode == RECONCILE_RUNNING && !account->is_active) {
            if (!idle_left)
                continue;
            idle_left--;
            accounting->next_idle = (i + 1) % count;
        }
        uint64_t runs = account->clock.runs;
        read_clock(accounting, account);
        if (mode != RECONCILE_PAUSE && account->clock.runs > runs)
            accounting->runs += account->clock.runs - runs;
    }
    if (mode == RECONCILE_PAUSE)
        read_process_clocks(accounting);
}

static int64_t uncharged_time(const struct thread_account *account)
{
    return account->clock.cpu_ns - account->charged_ns;
}

static void add_unsampled_row(struct cpu_accounting *accounting, thread_id thread, int64_t amount_ns, int64_t time_ns)
{
    struct profile *profile = accounting->profile;
    stack_id stack = profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_UNSAMPLED));
    append_row(accounting, (struct row){time_ns, thread, stack, amount_ns, .samples = 0});
}

static void charge_unsampled(struct cpu_accounting *accounting, struct thread_account *account, int64_t amount_ns,
                             int64_t time_ns)
{
    if (amount_ns <= 0 || !accounting->options.charge_unsampled || !account->is_followed)
        return;
    if (account->exited_at_ns)
        time_ns = MIN(time_ns, account->exited_at_ns);
    add_unsampled_row(accounting, account->thread, amount_ns, time_ns);
    account->charged_ns += amount_ns;
}

/* Appends the waiting rows, with `total_ns` shared among them in proportion to their values. */
static void share_time(struct cpu_accounting *accounting, struct thread_account *account, int64_t total_ns)
{
    double scale = (double)total_ns / (double)MAX(timer_time(account), 1);
    int64_t own_ns = 0, given_ns = 0;
    vector_for_each (row, &account->timer_rows) {
        own_ns += row->value;
        row->value = (int64_t)(scale * (double)own_ns + 0.5) - given_ns;
        given_ns += row->value;
        append_row(accounting, *row);
    }
    account->timer_rows.count = 0;
    account->charged_ns += given_ns;
}

/* The time that the waiting samples of a shared timer stand for: their own, as far as that agrees with the clock. They
 * never get more than it allows. They get more than their own only where chance is the one thing that can have kept
 * samples from the thread. */
static int64_t time_of_timer_rows(const struct cpu_accounting *accounting, const struct thread_account *account)
{
    int64_t own_ns = timer_time(account), uncharged_ns = MAX(uncharged_time(account), 0);
    if (!account->is_followed || (account->exited_at_ns && !account->is_final))
        return own_ns;

    /* If there are recent samples, the thread has also begun another period. */
    int64_t latest_ns = account->is_final ? 0 : latest_timer_time(account);
    int64_t least_ns = uncharged_ns - MIN(latest_ns, SLACK_PERIODS * accounting->options.period_ns);
    if (own_ns < least_ns && accounting->options.sampled_cpus && !accounting->has_lost_samples)
        return MIN(least_ns, own_ns + chance_time(accounting, account));
    return MIN(own_ns, uncharged_ns + latest_ns);
}

/* The most that the waiting rows can stand for, once sampling has stopped. A clock lags only while its thread runs. */
static int64_t limit_at_rest(const struct cpu_accounting *accounting, const struct thread_account *account)
{
    const struct cpu_accounting_options *options = &accounting->options;
    struct thread_clock clock;
    bool is_exact = options->is_asleep && options->is_asleep(account->pid, account->tid) &&
                    options->read_clock(options->context, account->pid, account->tid, &clock);
    return is_exact ? MAX(clock.cpu_ns - account->charged_ns, 0) : INT64_MAX;
}

static void fit_timer_rows(struct cpu_accounting *accounting, struct thread_account *account, enum reconcile_mode mode)
{
    int64_t total_ns = mode == RECONCILE_PAUSE ? timer_time(account) : time_of_timer_rows(accounting, account);
    if (mode == RECONCILE_FULLY && account->is_followed && !account->exited_at_ns &&
        total_ns > uncharged_time(account)) {
        int64_t limit_ns = limit_at_rest(accounting, account);
        total_ns = MIN(total_ns, limit_ns);
    }
    share_time(accounting, account, total_ns);
    account->earlier_runs = account->clock.runs - account->fitted_runs;
    account->fitted_runs = account->clock.runs;
}

/* Whether the thread has ended, and nothing more will be learnt about it. */
static bool is_over(const struct thread_account *account, enum reconcile_mode mode, int64_t time_ns)
{
    if (account->is_final || (account->exited_at_ns && mode != RECONCILE_RUNNING))
        return true;
    return account->exited_at_ns && !account->is_in_doubt && account->exited_at_ns + FINAL_TIME_DELAY_NS < time_ns;
}

/* The kernel lets related threads pass one timer among them, so a short one may get a sample that is longer than its
 * life, and the next few none. Charging those in full would count the time twice. Returns the part to charge. */
static double offset_surplus(struct cpu_accounting *accounting, enum reconcile_mode mode, int64_t time_ns)
{
    int64_t uncharged_ns = 0;
    vector_for_each (entry, &accounting->accounts) {
        const struct thread_account *account = *entry;
        if (mode == RECONCILE_RUNNING && !is_over(account, mode, time_ns))
            continue;
        if (uncharged_time(account) > 0)
            uncharged_ns += uncharged_time(account);
        else if (account->is_final || !account->exited_at_ns)
            accounting->surplus_ns += MIN(-uncharged_time(account), SLACK_PERIODS * accounting->options.period_ns);
    }
    int64_t offset_ns = MIN(uncharged_ns, accounting->surplus_ns);
    accounting->surplus_ns -= offset_ns;
    return offset_ns ? 1 - (double)offset_ns / (double)uncharged_ns : 1;
}

/* What the total of the process `pid` lacks goes to its first thread. */
static void charge_process(struct cpu_accounting *accounting, uint32_t pid, int64_t lacking_ns, int64_t time_ns)
{
    const struct profile *profile = accounting->profile;
    if (lacking_ns <= SLACK_PERIODS * accounting->options.period_ns)
        return;
    thread_id thread = (thread_id)profile->threads.count - 1;
    while (thread && profile->threads.items[thread].tid != pid)
        thread--;
    add_unsampled_row(accounting, thread, lacking_ns, time_ns);
}

static void reconcile_processes(struct cpu_accounting *accounting, enum reconcile_mode mode, int64_t time_ns)
{
    vector_for_each (process, &accounting->processes) {
        if (mode == RECONCILE_FULLY)
            charge_process(accounting, process->pid, process->cpu_ns - process->charged_ns, time_ns);
        process->charged_ns = process->cpu_ns;
    }
}

/* A few samples, for more time than the clock has shown yet. Charged in full, they could be several times the thread's
 * whole life, so they wait for the next reading. */
static bool is_ahead_of_clock(const struct thread_account *account)
{
    return account->timer_rows.count <= SLACK_PERIODS && timer_time(account) > uncharged_time(account) &&
           latest_timer_time(account);
}

/* Unless it is their last chance, rows wait for a reading of the clock that covers them. */
static void charge_held_rows(struct cpu_accounting *accounting, struct thread_account *account,
                             enum reconcile_mode mode, int64_t time_ns)
{
    bool is_due = mode != RECONCILE_RUNNING || is_over(account, mode, time_ns);
    if (account->timer_rows.count &&
        (is_due || (account->timer_rows.items[0].time_ns < account->read_at_ns && !is_ahead_of_clock(account))))
        fit_timer_rows(accounting, account, mode);
}

void cpu_accounting_reconcile(struct cpu_accounting *accounting, enum reconcile_mode mode, int64_t time_ns)
{
    /* A caller of exec that is gone has succeeded, also where the new program does not report itself. */
    vector_for_each (account, &accounting->accounts)
        if ((*account)->exited_at_ns && find_exec_caller(accounting, (*account)->pid) == *account)
            replace_first_thread(accounting, (*account)->pid, *account);

    vector_for_each (account, &accounting->accounts) {
        /* Only now is it known whether samples up to the exit were lost. */
        if ((*account)->is_final && !accounting->has_lost_samples)
            (*account)->clock.cpu_ns = MIN((*account)->clock.cpu_ns, (*account)->lossless_limit_ns);
        (*account)->is_in_doubt = mode == RECONCILE_RUNNING && may_be_replaced(accounting, *account);
        if (!(*account)->is_in_doubt)
            charge_held_rows(accounting, *account, mode, time_ns);
    }

    /* Of the time that threads lack, the part to charge: none of a pause. */
    double part = mode == RECONCILE_PAUSE ? 0 : offset_surplus(accounting, mode, time_ns);
    int64_t slack_ns = SLACK_PERIODS * accounting->options.period_ns;
    size_t kept = 0;
    vector_for_each (entry, &accounting->accounts) {
        struct thread_account *account = *entry;
        bool has_ended = is_over(account, mode, time_ns);
        if (has_ended || mode != RECONCILE_RUNNING) {
            charge_unsampled(accounting, account, (int64_t)((double)uncharged_time(account) * part), time_ns);
            account->charged_ns = account->clock.cpu_ns;
        } else if (!account->is_in_doubt && uncharged_time(account) > 2 * slack_ns) {
            /* Twice the slack, so that a thread gets a row now and then, and not each time. */
            charge_unsampled(accounting, account, uncharged_time(account) - slack_ns, time_ns);
        }

        /* Where no time goes to [unsampled], an idle thread's clock is of no use. */
        bool is_wanted = accounting->options.charge_unsampled || account->is_active || account->is_in_doubt;
        if (!has_ended && is_wanted) {
            accounting->accounts.items[kept++] = account;
            continue;
        }
        if (find_account(accounting, account->tid) == account)
            u64_map_remove(&accounting->by_tid, account->tid);
        destroy_account(account);
    }
    accounting->accounts.count = kept;
    if (mode != RECONCILE_RUNNING)
        reconcile_processes(accounting, mode, time_ns);
}

void cpu_accounting_charge_remainder(struct cpu_accounting *accounting, uint32_t pid, int64_t total_ns)
{
    if (accounting->metric)
        charge_process(accounting, pid, total_ns - accounting->metric->total, accounting->profile->run.end_ns - 1);
}
