#include "runtime/timer/signal_stack.h"

#include "runtime/preload/interpose.h"
#include "runtime/preload/process.h"
#include "runtime/timer/handlers.h"
#include "runtime/timer/timer.h"

enum {
    /* The program's own handlers may run here too: see handlers.h. */
    SMALLEST = 32 << 10,
    LARGEST = 256 << 10,

    /* Of the program's: with less it has no room for a signal of ours, or for one within a handler of its own. */
    ENOUGH_FOR_ONE = 6 << 10,
    ENOUGH_FOR_TWO = 32 << 10,
};

INTERPOSES(sigaltstack)

static __thread stack_t own;
static __thread bool is_managed; /* from the thread's first timer to its end */

stack_t signal_stack_map(size_t thread_size)
{
    size_t size = thread_size / 2 / SMALLEST * SMALLEST;
    size = !timer_view.pool || size < SMALLEST ? SMALLEST : size < LARGEST ? size : LARGEST;
    long address = CALL(CALL_MAP_STACK, 0, (long)size);
    if (address >= 0)
        return (stack_t){.ss_sp = (void *)address, .ss_size = size};
    process_omit_from_timer(calls_are_allowed(CALL_BIT(CALL_MAP_STACK)) ? OMITTED_RESOURCES : OMITTED_SANDBOX);
    return (stack_t){0};
}

void signal_stack_unmap(stack_t memory)
{
    CALL(CALL_UNMAP, (long)memory.ss_sp, (long)memory.ss_size);
}

void signal_stack_adopt(stack_t memory)
{
    own = memory;
}

bool signal_stack_install(void)
{
    stack_t now = {0};
    if (CALL(CALL_SIGNAL_STACK, 0, (long)&now) != 0)
        return false;
    is_managed = true;
    if (now.ss_flags & SS_DISABLE) {
        own = own.ss_sp ? own : signal_stack_map(SIZE_MAX);
        if (!own.ss_sp || CALL(CALL_SIGNAL_STACK, (long)&own) != 0)
            return false;
        now = own;
    }
    if (now.ss_sp != own.ss_sp)
        handlers_allow_signal_stacks();
    if (now.ss_size < ENOUGH_FOR_TWO)
        handlers_shield();
    timer_hold(OMITTED_SIGNAL_STACK, now.ss_size < ENOUGH_FOR_ONE);
    return true;
}

/* A runtime that found ours by a bare system call, as Go's does, has let go of it by now. */
void signal_stack_remove(void)
{
    stack_t now = {0};
    is_managed = false;
    if (!own.ss_sp || CALL(CALL_SIGNAL_STACK, 0, (long)&now) != 0 ||
        (now.ss_sp == own.ss_sp && CALL(CALL_SIGNAL_STACK, (long)&(stack_t){.ss_flags = SS_DISABLE}) != 0))
        return;
    signal_stack_unmap(own);
    own = (stack_t){0};
}

int signal_stack_replace(const stack_t *wanted, stack_t *earlier)
{
    if (wanted && !(wanted->ss_flags & SS_DISABLE))
        handlers_allow_signal_stacks();
    if (!is_managed)
        return next_sigaltstack()(wanted, earlier);
    if (wanted && wanted->ss_size < ENOUGH_FOR_ONE && !(wanted->ss_flags & SS_DISABLE))
        timer_hold(OMITTED_SIGNAL_STACK, true);
    int result = next_sigaltstack()(wanted, earlier);
    if (result == 0 && earlier && own.ss_sp && earlier->ss_sp == own.ss_sp)
        *earlier = (stack_t){.ss_flags = SS_DISABLE};
    if (wanted)
        signal_stack_install();
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED int sigaltstack(const stack_t *wanted, stack_t *earlier)
{
    return signal_stack_replace(wanted, earlier);
}
