#include "runtime/timer/mappings.h"

#include "runtime/preload/libraries.h"
#include "runtime/preload/process.h"
#include "runtime/timer/records.h"

enum { MAX_TEXT_SIZE = 8 << 20 };

static uint64_t last_library, reported_fingerprint; /* atomic */
static __thread uint64_t changes_at_fork;

static uint32_t own_pid(void)
{
    return (uint32_t)(process_thread() >> 32);
}

static uint64_t count_changes(uint32_t pid)
{
    return __atomic_load_n(pool_process_note(timer_view.pool, pid), __ATOMIC_SEQ_CST);
}

void mappings_note_change(void)
{
    __atomic_fetch_add(pool_process_note(timer_view.pool, own_pid()), 1, __ATOMIC_SEQ_CST);
}

void mappings_prepare_fork(void)
{
    changes_at_fork = count_changes(own_pid());
}

void mappings_inherit(uint32_t parent_pid)
{
    if (count_changes(parent_pid) != changes_at_fork)
        __atomic_store_n(&reported_fingerprint, 0, __ATOMIC_RELAXED);
    changes_at_fork = 0;
}

/* Each stretch of addresses is looked into once. The recorder asks for whatever that misses. */
void mappings_notice_code(uint64_t address)
{
    enum { STRETCH = 64 << 10, REMEMBERED = 4096 };
    static uint32_t stretches[REMEMBERED]; /* atomic */
    uint32_t stretch = (uint32_t)(address / STRETCH);
    if (!libraries_had_code_at(address) &&
        __atomic_exchange_n(&stretches[stretch % REMEMBERED], stretch, __ATOMIC_RELAXED) != stretch &&
        !libraries_find(address, &(struct library){0}))
        __atomic_store_n(&reported_fingerprint, 0, __ATOMIC_RELAXED);
}

static size_t read_text(void *to, uint64_t fd, __attribute__((unused)) size_t offset, size_t size)
{
    long count = CALL(CALL_READ, (long)fd, (long)to, (long)size);
    return count > 0 ? (size_t)count : 0;
}

static bool write_text(void)
{
    if (!calls_are_allowed(CALL_BIT(CALL_OPEN) | CALL_BIT(CALL_READ) | CALL_BIT(CALL_CLOSE))) {
        process_omit_from_timer(OMITTED_SANDBOX);
        return false;
    }
    long fd = CALL(CALL_OPEN, 0, (long)"/proc/thread-self/maps");
    if (fd < 0)
        return false;
    mappings_note_change();
    struct timer_writer writer;
    bool is_written = timer_record_open(&writer, TIMER_MAPPINGS, process_thread(), process_stamp());
    if (is_written) {
        size_t size = channel_add_from(&writer.channel, read_text, (uint64_t)fd, MAX_TEXT_SIZE);
        is_written = timer_record_close(&writer, -size % sizeof(uint64_t));
    }
    CALL(CALL_CLOSE, fd);
    return is_written;
}

void mappings_report(void)
{
    if (!timer_records_are_wanted() || process_is_optional())
        return;
    uint32_t *wanted = &timer_view.pool->mappings_wanted;
    uint64_t fingerprint = libraries_fingerprint(&last_library);
    if (__atomic_load_n(wanted, __ATOMIC_RELAXED) == own_pid())
        __atomic_store_n(wanted, 0, __ATOMIC_RELAXED);
    else if (fingerprint == __atomic_load_n(&reported_fingerprint, __ATOMIC_ACQUIRE))
        return;
    if (write_text())
        __atomic_store_n(&reported_fingerprint, fingerprint, __ATOMIC_RELEASE);
}
