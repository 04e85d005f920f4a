#include "tools/stat/attached_account.h"

#include "linux/procfs/procfs.h"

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
static bool update_process(struct attached_account *account, uint32_t pid, bool with_switches)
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
    if (with_switches)
        update_switches(account, pid);
    return !procfs_process_has_ended(pid);
}

bool attached_account_update(struct attached_account *account, bool with_switches)
{
    bool any_runs = false;
    vector_for_each (pid, account->pids)
        any_runs |= update_process(account, *pid, with_switches);
    return any_runs;
}

void attached_account_init(struct attached_account *account, const u32_vector *pids, bool with_switches)
{
    *account = (struct attached_account){.pids = pids};
    attached_account_update(account, with_switches);
    for (enum account kind = 0; kind < ACCOUNT_COUNT; kind++)
        if (kind != ACCOUNT_PEAK_MEMORY)
            account->sums[kind] = 0;
}

void attached_account_deinit(struct attached_account *account)
{
    u64_map_deinit(&account->latest);
}
