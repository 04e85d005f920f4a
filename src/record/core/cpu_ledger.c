#include "record/core/cpu_ledger.h"

#include <math.h>

#include "base/clock.h"
#include "base/u64_map.h"
#include "linux/procfs/procfs.h"
#include "profile/builder.h"

enum {
    /* Reading a clock takes some microseconds, so idle threads take turns. */
    IDLE_CLOCKS_PER_SETTLEMENT = 16,
    /* A thread has a timer on each CPU that it has run on, each part of the way through a period. */
    SLACK_PERIODS = 4,
    /* The count of a shared timer's samples is put down to chance within so many standard deviations. */
    CHANCE_DEVIATIONS = 4,
};

/* A thread's last figure comes just after its exit. */
#define CLOSING_TIME_NS (50 * NS_PER_MS)

/* A running thread's clock moves at the scheduler's tick, so a reading may be this much behind. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

/* The most that a thread's events miss of one context switch. */
#define LONGEST_SWITCH_NS (10 * NS_PER_US)

typedef VECTOR(struct row) row_vector;

struct account {
    uint32_t pid, tid;
    thread_id thread;
    struct thread_clock clock;
    int64_t read_at_ns;
    int64_t adopted_at_cpu_ns;
    int64_t clock_lead_ns; /* over the time of its events, as far as is known */
    int64_t settled_ns;    /* the part of the clock that has been charged, or written off */
    double user_share;     /* since the reading before; negative if unknown */
    int64_t closed_at_ns;
    int64_t longest_sample_ns;
    int64_t lossless_limit_ns; /* the most that its final clock can show, unless samples were lost */
    bool is_followed;          /* its clock is known from some start on */
    bool is_final;             /* its clock will not change */
    bool is_active;
    bool has_exited;
    row_vector cycle_rows; /* that wait for their share */
    row_vector timer_rows; /* of a shared timer, that wait to be fitted */
    uint64_t fitted_runs;  /* its clock's, when rows were last fitted */
    uint64_t earlier_runs; /* between that time and the one before */
};

struct process_account {
    uint32_t pid;
    int64_t cpu_ns, settled_ns;
    bool is_gone; /* so its pid may be another's */
};

struct cpu_ledger {
    struct profile *profile;
    struct cpu_ledger_options options;
    struct metric *metric; /* NULL until it is opened */
    VECTOR(struct account *) accounts;
    struct u64_map by_tid;
    VECTOR(struct process_account) processes;
    uint64_t runs;
    size_t next_idle;
    int64_t surplus_ns; /* what samples have charged to threads beyond their clocks */
    double shared_ns, shared_cycles;
    bool has_lost_samples;
};

static bool read_clock_from_proc(UNUSED void *context, uint32_t pid, uint32_t tid, bool with_split,
                                 struct thread_clock *clock)
{
    if (!tid)
        return procfs_process_cpu_time(pid, &clock->cpu_ns);
    struct task_status status;
    if (with_split && procfs_task_status(pid, tid, &status)) {
        clock->user_ns = status.user_ns;
        clock->system_ns = status.system_ns;
    }
    return procfs_thread_cpu_time(pid, tid, &clock->cpu_ns, &clock->runs);
}

struct cpu_ledger *cpu_ledger_create(struct profile *profile)
{
    struct cpu_ledger *ledger = memory_new(struct cpu_ledger);
    ledger->profile = profile;
    return ledger;
}

static void destroy_account(struct account *account)
{
    vector_deinit(&account->cycle_rows);
    vector_deinit(&account->timer_rows);
    memory_free(account);
}

void cpu_ledger_destroy(struct cpu_ledger *ledger)
{
    if (!ledger)
        return;
    vector_for_each (account, &ledger->accounts)
        destroy_account(*account);
    vector_deinit(&ledger->accounts);
    vector_deinit(&ledger->processes);
    u64_map_deinit(&ledger->by_tid);
    memory_free(ledger);
}

void cpu_ledger_open(struct cpu_ledger *ledger, const struct cpu_ledger_options *options)
{
    ledger->options = *options;
    if (!options->read_clock)
        ledger->options.read_clock = read_clock_from_proc;
    uint32_t flags = METRIC_TIMED | METRIC_CPU_TIME;
    const struct metric *chosen = profile_default_metric(ledger->profile);
    if (!chosen || !(chosen->flags & METRIC_DEFAULT))
        flags |= METRIC_DEFAULT;
    ledger->metric = profile_intern_metric(ledger->profile, SLICE("cpu"), SLICE(UNIT_NANOSECONDS), flags);
}

static struct account *find_account(const struct cpu_ledger *ledger, uint32_t tid)
{
    const struct u64_entry *entry = u64_map_find(&ledger->by_tid, tid);
    return entry ? entry->pointer : NULL;
}

/* An earlier account of this tid stays in the list until it is settled. */
static struct account *add_account(struct cpu_ledger *ledger, uint32_t pid, uint32_t tid, thread_id thread)
{
    struct account *account = memory_new(struct account);
    *account = (struct account){.pid = pid, .tid = tid, .thread = thread, .user_share = -1, .earlier_runs = UINT64_MAX};
    vector_push(&ledger->accounts, account);
    u64_map_insert(&ledger->by_tid, tid)->pointer = account;
    return account;
}

static void read_clock(struct cpu_ledger *ledger, struct account *account)
{
    int64_t now_ns = clock_now_ns();
    struct thread_clock clock = account->clock;
    if (!ledger->options.read_clock(ledger->options.context, account->pid, account->tid, ledger->options.user_mode_only,
                                    &clock)) {
        /* Its exit may have been lost. */
        if (!account->closed_at_ns)
            account->closed_at_ns = now_ns + NS_PER_SECOND;
        return;
    }
    int64_t user_ns = clock.user_ns - account->clock.user_ns, system_ns = clock.system_ns - account->clock.system_ns;
    if (user_ns + system_ns > 0)
        account->user_share = (double)user_ns / (double)(user_ns + system_ns);
    account->is_active = clock.cpu_ns != account->clock.cpu_ns;
    account->clock = clock;
    account->read_at_ns = now_ns;

    int64_t so_far_ns = account->is_active && ledger->options.read_time_so_far
                            ? ledger->options.read_time_so_far(ledger->options.context, account->tid)
                            : -1;
    if (so_far_ns >= 0)
        account->clock_lead_ns = MAX(account->clock_lead_ns, clock.cpu_ns - so_far_ns);
}

void cpu_ledger_adopt(struct cpu_ledger *ledger, uint32_t pid, uint32_t tid, thread_id thread)
{
    if (!ledger->metric)
        return;
    struct account *account = add_account(ledger, pid, tid, thread);
    read_clock(ledger, account);
    account->adopted_at_cpu_ns = account->clock_lead_ns = account->settled_ns = account->clock.cpu_ns;
    account->fitted_runs = account->clock.runs;
    account->is_followed = true;
}

static void read_process_clocks(struct cpu_ledger *ledger)
{
    vector_for_each (process, &ledger->processes) {
        struct thread_clock clock;
        process->is_gone =
            process->is_gone || !ledger->options.read_clock(ledger->options.context, process->pid, 0, false, &clock);
        if (!process->is_gone)
            process->cpu_ns = clock.cpu_ns;
    }
}

void cpu_ledger_adopt_process(struct cpu_ledger *ledger, uint32_t pid)
{
    struct thread_clock clock;
    if (ledger->metric && ledger->options.read_clock(ledger->options.context, pid, 0, false, &clock))
        vector_push(&ledger->processes, (struct process_account){pid, clock.cpu_ns, clock.cpu_ns});
}

void cpu_ledger_follow(struct cpu_ledger *ledger, uint32_t pid, uint32_t tid, thread_id thread)
{
    if (!ledger->metric)
        return;
    struct account *account = find_account(ledger, tid);
    if (!account || account->is_final)
        account = add_account(ledger, pid, tid, thread);
    account->thread = thread;
    account->is_followed = account->is_active = true;
}

void cpu_ledger_exec(struct cpu_ledger *ledger, uint32_t pid, thread_id thread)
{
    struct account *account = find_account(ledger, pid);

    /* If a thread other than the first calls exec, all the others exit, and it takes over the first one's tid. */
    if (!account || account->has_exited) {
        /* Its last reading may have been of the other thread. */
        if (account && !account->is_final) {
            account->clock.cpu_ns = account->settled_ns;
            account->lossless_limit_ns = INT64_MAX;
            account->is_followed = false;
            account->is_final = true;
        }
        vector_for_each (other, &ledger->accounts) {
            if ((*other)->pid == pid && !(*other)->has_exited) {
                account = *other;
                u64_map_remove(&ledger->by_tid, account->tid);
                u64_map_insert(&ledger->by_tid, pid)->pointer = account;
                account->tid = pid;
                account->closed_at_ns = 0;
            }
        }
    }
    if (account)
        account->thread = thread;
}

/* Of the rows that wait to be fitted. */
static int64_t timer_time_after(const struct account *account, int64_t time_ns)
{
    int64_t sum_ns = 0;
    vector_for_each (row, &account->timer_rows)
        sum_ns += row->time_ns > time_ns ? row->value : 0;
    return sum_ns;
}

static int64_t timer_time(const struct account *account)
{
    return timer_time_after(account, INT64_MIN);
}

/* The part that the last reading of the clock may not show yet. */
static int64_t latest_timer_time(const struct account *account)
{
    return timer_time_after(account, account->read_at_ns - LONGEST_TICK_NS);
}

/* By how much those rows may fall short by chance. Each run on a CPU may gain or lose part of a period, so their count
 * varies as in a Poisson process, or less if the thread has had fewer runs than samples. The last runs of a thread that
 * has exited are not known, and are taken to be as many as before. */
static int64_t chance_time(const struct cpu_ledger *ledger, const struct account *account)
{
    uint64_t runs = account->has_exited ? account->earlier_runs : account->clock.runs - account->fitted_runs;
    uint64_t count = MIN(account->timer_rows.count, runs);
    return (int64_t)(CHANCE_DEVIATIONS * sqrt((double)count) * (double)ledger->options.period_ns);
}

/* A hypervisor's pause yields one sample however long it is. But a thread that runs gets one for each period, so since
 * the last reading it has no more time unsampled than the periods that its timers have begun. */
static int64_t lossless_limit(const struct cpu_ledger *ledger, const struct account *account)
{
    if (!ledger->options.sampled_cpus)
        return INT64_MAX;
    int64_t periods = MAX((int64_t)ledger->options.sampled_cpus, SLACK_PERIODS);
    return MAX(account->clock.cpu_ns, account->settled_ns + timer_time(account)) + periods * ledger->options.period_ns +
           account->longest_sample_ns + chance_time(ledger, account);
}

/* The thread's clock at its exit, from the time of its events and the last reading. That of a zombie is exact, but
 * after an exec the tid is another thread's. */
static int64_t final_time(const struct account *account, int64_t time_ns, int64_t events_ns)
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

void cpu_ledger_close(struct cpu_ledger *ledger, uint32_t tid, int64_t time_ns, int64_t cpu_ns)
{
    struct account *account = find_account(ledger, tid);
    if (!account || account->is_final)
        return;
    account->closed_at_ns = time_ns;
    account->has_exited = true;
    account->is_final = cpu_ns >= 0;

    /* A process's first thread stays as a zombie, whose clock is worth another reading. */
    account->is_active = true;
    if (cpu_ns < 0)
        return;

    account->lossless_limit_ns = lossless_limit(ledger, account);
    account->clock.cpu_ns = final_time(account, time_ns, cpu_ns);
}

void cpu_ledger_note_loss(struct cpu_ledger *ledger)
{
    ledger->has_lost_samples = true;
}

uint64_t cpu_ledger_count_runs(const struct cpu_ledger *ledger)
{
    return ledger->runs;
}

/* Fails only past 292 years of CPU time. */
static void append_row(struct cpu_ledger *ledger, struct row row)
{
    error_destroy(metric_append(ledger->metric, row));
    vector_for_each (process, &ledger->processes)
        if (process->pid == ledger->profile->threads.items[row.thread].pid)
            process->settled_ns += row.value;
}

void cpu_ledger_add_time(struct cpu_ledger *ledger, struct row row)
{
    struct account *account = find_account(ledger, ledger->profile->threads.items[row.thread].tid);
    if (!account) {
        append_row(ledger, row);
        return;
    }
    account->thread = row.thread;
    account->longest_sample_ns = MAX(account->longest_sample_ns, row.value);
    account->is_active = true;
    if (ledger->options.shares_timers) {
        vector_push(&account->timer_rows, row);
    } else {
        append_row(ledger, row);
        account->settled_ns += row.value;
    }
}

void cpu_ledger_add_cycles(struct cpu_ledger *ledger, struct row row)
{
    const struct thread *thread = &ledger->profile->threads.items[row.thread];
    struct account *account = find_account(ledger, thread->tid);
    if (!account)
        account = add_account(ledger, thread->pid, thread->tid, row.thread);
    vector_push(&account->cycle_rows, row);
    account->is_active = true;
}

void cpu_ledger_read_clocks(struct cpu_ledger *ledger, enum settlement settlement)
{
    /* In this order, what runs between the readings is not counted for the process alone. */
    if (settlement != SETTLE_PAUSE)
        read_process_clocks(ledger);
    size_t count = ledger->accounts.count, first = ledger->next_idle, idle_left = IDLE_CLOCKS_PER_SETTLEMENT;
    for (size_t i = first; i < first + count; i++) {
        struct account *account = ledger->accounts.items[i % count];
        if (account->is_final)
            continue;
        if (settlement == SETTLE_RUNNING && !account->is_active) {
            if (!idle_left)
                continue;
            idle_left--;
            ledger->next_idle = (i + 1) % count;
        }
        uint64_t runs = account->clock.runs;
        read_clock(ledger, account);
        if (settlement != SETTLE_PAUSE && account->clock.runs > runs)
            ledger->runs += account->clock.runs - runs;
    }
    if (settlement == SETTLE_PAUSE)
        read_process_clocks(ledger);
}

static int64_t unsettled_time(const struct account *account)
{
    return account->clock.cpu_ns - account->settled_ns;
}

static void add_unsampled_row(struct cpu_ledger *ledger, thread_id thread, int64_t amount_ns, int64_t time_ns)
{
    struct profile *profile = ledger->profile;
    stack_id stack = profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_UNSAMPLED));
    append_row(ledger, (struct row){time_ns, thread, stack, amount_ns, .samples = 0});
}

static void charge_unsampled(struct cpu_ledger *ledger, struct account *account, int64_t amount_ns, int64_t time_ns)
{
    if (amount_ns <= 0 || !ledger->options.charge_unsampled || !account->is_followed)
        return;
    if (account->closed_at_ns)
        time_ns = MIN(time_ns, account->closed_at_ns);
    add_unsampled_row(ledger, account->thread, amount_ns, time_ns);
    account->settled_ns += amount_ns;
}

/* The most that a thread can be owed if it has ended without a final time, which Linux 6.1, for one, does not send. */
static int64_t most_time_left(const struct cpu_ledger *ledger, const struct account *account)
{
    if (account->read_at_ns)
        return MAX(unsettled_time(account), 0) + MAX(account->closed_at_ns - account->read_at_ns, 0) + LONGEST_TICK_NS;
    thread_id first = account->cycle_rows.items[0].thread; /* which may be from before an exec */
    return MAX(account->closed_at_ns - ledger->profile->threads.items[first].start_ns, 0);
}

/* The time that a thread's waiting samples stand for. */
static double time_of_cycles(struct cpu_ledger *ledger, const struct account *account, double cycles)
{
    double estimate_ns = ledger->shared_cycles > 0
                             ? cycles * ledger->shared_ns / ledger->shared_cycles
                             : (double)account->cycle_rows.count * (double)ledger->options.period_ns;
    double measured_ns = (double)unsettled_time(account);
    if (account->is_followed && account->closed_at_ns && !account->is_final)
        return MIN(estimate_ns, (double)most_time_left(ledger, account));
    if (!account->is_followed || measured_ns <= 0)
        return estimate_ns;
    if (ledger->options.user_mode_only) {
        if (account->user_share <= 0)
            return MIN(estimate_ns, measured_ns);
        measured_ns *= account->user_share;
    }
    ledger->shared_ns += measured_ns;
    ledger->shared_cycles += cycles;
    return measured_ns;
}

static double sum_weights(const row_vector *rows)
{
    double sum = 0;
    vector_for_each (row, rows)
        sum += (double)MAX(row->value, 1);
    return sum;
}

/* Appends the rows, with `total_ns` shared among them in proportion to their values, and empties the list. */
static void share_time(struct cpu_ledger *ledger, struct account *account, row_vector *rows, double total_ns)
{
    double weights = sum_weights(rows), weights_so_far = 0;
    int64_t given_ns = 0;
    vector_for_each (row, rows) {
        weights_so_far += (double)MAX(row->value, 1);
        row->value = (int64_t)(total_ns / weights * weights_so_far + 0.5) - given_ns;
        given_ns += row->value;
        append_row(ledger, *row);
    }
    rows->count = 0;
    account->settled_ns += given_ns;
}

/* The time that the waiting samples of a shared timer stand for: their own, as far as that agrees with the clock. They
 * never get more than it allows. They get more than their own only where chance is the one thing that can have kept
 * samples from the thread. */
static int64_t time_of_timer_rows(const struct cpu_ledger *ledger, const struct account *account)
{
    int64_t own_ns = timer_time(account), owed_ns = MAX(unsettled_time(account), 0);
    if (!account->is_followed || (account->closed_at_ns && !account->is_final))
        return own_ns;

    /* If there are recent samples, the thread has also begun another period. */
    int64_t latest_ns = account->is_final ? 0 : latest_timer_time(account);
    int64_t least_ns = owed_ns - MIN(latest_ns, SLACK_PERIODS * ledger->options.period_ns);
    if (own_ns < least_ns && ledger->options.sampled_cpus && !ledger->has_lost_samples)
        return MIN(least_ns, own_ns + chance_time(ledger, account));
    return MIN(own_ns, owed_ns + latest_ns);
}

static void fit_timer_rows(struct cpu_ledger *ledger, struct account *account, enum settlement settlement)
{
    int64_t total_ns = settlement == SETTLE_PAUSE ? timer_time(account) : time_of_timer_rows(ledger, account);
    share_time(ledger, account, &account->timer_rows, (double)total_ns);
    account->earlier_runs = account->clock.runs - account->fitted_runs;
    account->fitted_runs = account->clock.runs;
}

static void share_among_cycles(struct cpu_ledger *ledger, struct account *account, int64_t time_ns)
{
    share_time(ledger, account, &account->cycle_rows,
               time_of_cycles(ledger, account, sum_weights(&account->cycle_rows)));
    charge_unsampled(ledger, account, unsettled_time(account), time_ns);

    if (!account->is_followed && account->read_at_ns) {
        account->settled_ns = account->clock.cpu_ns;
        account->is_followed = true;
    }
}

static bool is_over(const struct account *account, enum settlement settlement, int64_t time_ns)
{
    if (account->is_final || (account->closed_at_ns && settlement != SETTLE_RUNNING))
        return true;
    return account->closed_at_ns && account->closed_at_ns + CLOSING_TIME_NS < time_ns;
}

/* The kernel lets related threads pass one timer among them, so a short one may get a sample that is longer than its
 * life, and the next few none. Charging those in full would count the time twice. Returns the part to charge. */
static double offset_surplus(struct cpu_ledger *ledger, enum settlement settlement, int64_t time_ns)
{
    int64_t owed_ns = 0;
    vector_for_each (entry, &ledger->accounts) {
        const struct account *account = *entry;
        if (settlement == SETTLE_RUNNING && !is_over(account, settlement, time_ns))
            continue;
        if (unsettled_time(account) > 0)
            owed_ns += unsettled_time(account);
        else if (account->is_final || !account->closed_at_ns)
            ledger->surplus_ns += MIN(-unsettled_time(account), SLACK_PERIODS * ledger->options.period_ns);
    }
    int64_t offset_ns = MIN(owed_ns, ledger->surplus_ns);
    ledger->surplus_ns -= offset_ns;
    return offset_ns ? 1 - (double)offset_ns / (double)owed_ns : 1;
}

/* What the total of the process `pid` lacks goes to its first thread. */
static void make_up(struct cpu_ledger *ledger, uint32_t pid, int64_t lacking_ns, int64_t time_ns)
{
    const struct profile *profile = ledger->profile;
    if (lacking_ns <= SLACK_PERIODS * ledger->options.period_ns)
        return;
    thread_id thread = (thread_id)profile->threads.count - 1;
    while (thread && profile->threads.items[thread].tid != pid)
        thread--;
    add_unsampled_row(ledger, thread, lacking_ns, time_ns);
}

static void settle_processes(struct cpu_ledger *ledger, enum settlement settlement, int64_t time_ns)
{
    vector_for_each (process, &ledger->processes) {
        if (settlement == SETTLE_FULLY)
            make_up(ledger, process->pid, process->cpu_ns - process->settled_ns, time_ns);
        process->settled_ns = process->cpu_ns;
    }
}

/* A few samples, for more time than the clock has shown yet. Charged in full, they could be several times the thread's
 * whole life, so they wait for the next reading. */
static bool is_ahead_of_clock(const struct account *account)
{
    return account->timer_rows.count <= SLACK_PERIODS && timer_time(account) > unsettled_time(account) &&
           latest_timer_time(account);
}

static void release_rows(struct cpu_ledger *ledger, struct account *account, enum settlement settlement,
                         int64_t time_ns)
{
    bool is_due = settlement != SETTLE_RUNNING || is_over(account, settlement, time_ns);
    bool has_clock = account->read_at_ns && (!account->is_followed || unsettled_time(account) > 0);
    if (account->cycle_rows.count && (is_due || has_clock))
        share_among_cycles(ledger, account, time_ns);
    if (account->timer_rows.count &&
        (is_due || (account->timer_rows.items[0].time_ns < account->read_at_ns && !is_ahead_of_clock(account))))
        fit_timer_rows(ledger, account, settlement);
}

void cpu_ledger_settle(struct cpu_ledger *ledger, enum settlement settlement, int64_t time_ns)
{
    vector_for_each (account, &ledger->accounts) {
        if ((*account)->is_final && !ledger->has_lost_samples)
            (*account)->clock.cpu_ns = MIN((*account)->clock.cpu_ns, (*account)->lossless_limit_ns);
        release_rows(ledger, *account, settlement, time_ns);
    }

    double part = settlement == SETTLE_PAUSE ? 0 : offset_surplus(ledger, settlement, time_ns);
    int64_t slack_ns = SLACK_PERIODS * ledger->options.period_ns;
    size_t kept = 0;
    vector_for_each (entry, &ledger->accounts) {
        struct account *account = *entry;
        bool has_ended = is_over(account, settlement, time_ns);
        if (has_ended || settlement != SETTLE_RUNNING) {
            charge_unsampled(ledger, account, (int64_t)((double)unsettled_time(account) * part), time_ns);
            account->settled_ns = account->clock.cpu_ns;
        } else if (unsettled_time(account) > 2 * slack_ns) {
            charge_unsampled(ledger, account, unsettled_time(account) - slack_ns, time_ns);
        }

        bool is_wanted = ledger->options.charge_unsampled || account->is_active || account->cycle_rows.count;
        if (!has_ended && is_wanted) {
            ledger->accounts.items[kept++] = account;
            continue;
        }
        if (find_account(ledger, account->tid) == account)
            u64_map_remove(&ledger->by_tid, account->tid);
        destroy_account(account);
    }
    ledger->accounts.count = kept;
    if (settlement != SETTLE_RUNNING)
        settle_processes(ledger, settlement, time_ns);
}

void cpu_ledger_make_up(struct cpu_ledger *ledger, uint32_t pid, int64_t total_ns)
{
    if (ledger->metric)
        make_up(ledger, pid, total_ns - ledger->metric->total, ledger->profile->run.end_ns - 1);
}
