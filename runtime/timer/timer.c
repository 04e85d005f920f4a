#include "runtime/timer/timer.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "runtime/identity.h"
#include "runtime/preload/interpose.h"
#include "runtime/preload/process.h"
#include "runtime/timer/mappings.h"
#include "runtime/timer/records.h"
#include "runtime/timer/sample.h"
#include "runtime/timer/signal_stack.h"
#include "runtime/timer/signals.h"

#define NS_PER_SECOND INT64_C(1000000000)

#define CALLS_OF_A_HANDLER (CALL_BIT(CALL_SIGNAL_RETURN) | CALL_BIT(CALL_READ_CLOCK))
#define CALLS_OF_A_TIMER                                                                                               \
    (CALLS_OF_A_HANDLER | CALL_BIT(CALL_TIMER_CREATE) | CALL_BIT(CALL_TIMER_SET) | CALL_BIT(CALL_TIMER_DELETE) |       \
     CALL_BIT(CALL_SIGNAL_ACTION) | CALL_BIT(CALL_SIGNAL_MASK) | CALL_BIT(CALL_SIGNAL_STACK))

INTERPOSES(_exit)
INTERPOSES(pthread_setname_np)

static __thread struct {
    int id; /* the kernel's */
    bool exists;
    bool is_recorded; /* the thread's start is written, and its end is not */
    unsigned holds;   /* a bit for each reason */
} timer;

static int64_t period_ns;
static pthread_key_t end_key; /* its destructor ends a thread, however it ends */
static int end_key_error = ENOSYS;

static bool delete_timer(void)
{
    return !__atomic_exchange_n(&timer.exists, false, __ATOMIC_SEQ_CST) || CALL(CALL_TIMER_DELETE, timer.id) == 0;
}

static void set_timer(void)
{
    struct timespec period = {0};
    if (!timer.holds)
        period = (struct timespec){period_ns / NS_PER_SECOND, period_ns % NS_PER_SECOND};
    CALL(CALL_TIMER_SET, timer.id, 0, (long)&(struct itimerspec){period, period});
}

void timer_hold(enum omission reason, bool holds)
{
    unsigned before = timer.holds;
    timer.holds = holds ? before | 1U << reason : before & ~(1U << reason);
    if (timer.holds > before)
        process_omit_from_timer(reason);
    if (!before != !timer.holds && timer.exists && process_is_own())
        set_timer();
}

/* The kernel looks at CPU timers only on its tick, so a signal stands for several periods. */
static void take_tick(const siginfo_t *info, const ucontext_t *context)
{
    enum runtime_state state = runtime_state_of(&timer_view.pool->header);
    if (state == RUNTIME_STOPPED)
        delete_timer();
    else if (state == RUNTIME_RECORDING && timer.is_recorded && timer_records_are_wanted())
        sample_write(context, (1 + (int64_t)info->si_overrun) * period_ns);
}

static void create_timer(void)
{
    if (!calls_are_allowed(CALLS_OF_A_TIMER) || !signals_is_reserved(RESERVED_SIGNAL)) {
        process_omit_from_timer(OMITTED_SANDBOX);
        return;
    }
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = RESERVED_SIGNAL};
    event.sigev_value.sival_ptr = SIGNALS_OWN_VALUE;
    event._sigev_un._tid = (pid_t)(uint32_t)process_thread();
    enum call create = timer_view.pool->counts_user_time ? CALL_USER_TIMER_CREATE : CALL_TIMER_CREATE;
    timer.exists = signal_stack_install() && CALL(create, 0, (long)&event, (long)&timer.id) == 0;
    if (!timer.exists) {
        process_omit_from_timer(OMITTED_RESOURCES);
        return;
    }
    signals_unblock_reserved();
    set_timer();
}

/* The time comes first, so that a name which another thread gives meanwhile is the later one. */
static void write_start(uint64_t parent)
{
    int64_t time_ns = process_stamp();
    struct timer_thread_start start = {.parent = parent};
    CALL(CALL_GET_NAME, 0, (long)start.name.text);
    timer_record_write(TIMER_THREAD_START, process_thread(), time_ns, &start, sizeof start);
    timer.is_recorded = true;
}

static void write_end(bool reads_name)
{
    if (!timer_records_are_wanted() || !timer.is_recorded)
        return;
    timer.is_recorded = false;
    struct timer_thread_end end = {.cpu_ns = -1};
    struct timespec time = {0};
    if (reads_name)
        CALL(CALL_GET_NAME, 0, (long)end.name.text);
    if (CALL(CALL_GET_CPU_TIME, 0, (long)&time) == 0)
        end.cpu_ns = time.tv_sec * NS_PER_SECOND + time.tv_nsec;
    mappings_note_change();
    timer_record_write(TIMER_THREAD_END, process_thread(), process_stamp(), &end, sizeof end);
}

/* libc calls the destructors of keys in up to four rounds. The program's come first, and a sanitizer's last. */
static void end_thread(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(end_key, (char *)round + 1);
        return;
    }
    write_end(true);
    if (delete_timer())
        signal_stack_remove();
}

/* The kernel deletes the timers of a process. */
static void end_process(__attribute__((unused)) void *unused)
{
    write_end(false);
}

int __cxa_atexit(void (*function)(void *), void *argument, void *library);

/* What is registered before the program starts, and for no library, runs after the destructors of all. */
__attribute__((constructor)) static void end_with_process(void)
{
    if (process_begin() && timer_view.pool)
        __cxa_atexit(end_process, NULL, NULL);
}

static void end_with_thread(void)
{
    if (!end_key_error)
        pthread_setspecific(end_key, (void *)1);
}

void timer_prepare_threads(void)
{
    if (end_key_error != ENOSYS || !timer_records_are_wanted())
        return;
    end_key_error = pthread_key_create(&end_key, end_thread);
    end_with_thread();
}

void process_on_start(void)
{
    if (!timer_records_are_wanted())
        return;
    period_ns = timer_view.pool->timer_period_ns;
    mappings_note_change();
    write_start(0);
    mappings_report();
    if (calls_are_allowed(CALLS_OF_A_TIMER))
        signals_reserve(take_tick);
    timer_prepare_threads();
    create_timer();
}

void timer_begin_thread(uint64_t parent, stack_t memory)
{
    if (!timer_records_are_wanted() || end_key_error) {
        signal_stack_unmap(memory);
        return;
    }
    write_start(parent);
    signal_stack_adopt(memory);
    end_with_thread();
    create_timer();
}

void process_on_fork(void)
{
    if (timer_records_are_wanted())
        mappings_prepare_fork();
}

/* A child has its parent's signal stack, but no timer. */
void process_on_child(uint64_t parent)
{
    timer.exists = timer.is_recorded = false;
    if (!timer_records_are_wanted())
        return;
    write_start(parent);
    mappings_inherit((uint32_t)(parent >> 32));
    create_timer();
}

void timer_rename_thread(pthread_t thread, const char *name)
{
    if (!timer_records_are_wanted())
        return;
    struct timer_name kept = {0};
    memcpy(kept.text, name, strnlen(name, sizeof kept.text - 1));
    uint64_t concerned = process_thread();
    if (!pthread_equal(thread, pthread_self()))
        concerned = runtime_thread((uint32_t)(concerned >> 32), identity_tid(thread));
    timer_record_write(TIMER_THREAD_NAME, concerned, process_stamp(), &kept, sizeof kept);
}

void timer_note_exec_call(bool has_failed)
{
    if (!timer.is_recorded || !timer_records_are_wanted() || !process_is_own())
        return;
    int saved_errno = errno;
    uint64_t thread = process_thread();
    struct timer_exec_call call = {has_failed};
    if (thread >> 32 != (uint32_t)thread)
        timer_record_write(TIMER_EXEC_CALL, thread, process_stamp(), &call, sizeof call);
    errno = saved_errno;
}

void timer_prepare_sandbox(call_set forbidden, bool binds_all_threads)
{
    mappings_report();
    if (!(forbidden & CALLS_OF_A_HANDLER))
        return;
    process_omit_from_timer(OMITTED_SANDBOX);
    if (!process_is_own() || binds_all_threads || !delete_timer())
        signals_silence_reserved();
}

/* A pid, since a child of vfork() writes its parent's variables. */
static __thread long debugged_pid;

void timer_prepare_debugger(void)
{
    if (!timer_records_are_wanted())
        return;
    debugged_pid = CALL(CALL_GET_PID, 0);
    process_omit(OMITTED_DEBUGGED);
    if (process_is_own())
        timer_hold(OMITTED_DEBUGGED, true);
}

bool timer_is_debugged(void)
{
    return debugged_pid > 0 && debugged_pid == CALL(CALL_GET_PID, 0);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
    int code = next_pthread_setname_np() ? next_pthread_setname_np()(thread, name) : ENOSYS;
    if (!code)
        timer_rename_thread(thread, name);
    return code;
}

/* Shells end this way, with no destructors. */
EXPORTED void _exit(int status)
{
    if (timer.is_recorded && process_is_own())
        end_process(NULL);
    next__exit()(status);
    __builtin_unreachable();
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
