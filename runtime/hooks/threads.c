/* Has each new thread pass through us on its way to its start function. */
#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "runtime/preload/interpose.h"
#include "runtime/preload/libc.h"
#include "runtime/preload/process.h"
#include "runtime/preload/stack.h"
#include "runtime/timer/signal_stack.h"
#include "runtime/timer/signals.h"
#include "runtime/timer/timer.h"

INTERPOSES(pthread_create)
INTERPOSES(thrd_create)

/* It lies in the memory that becomes the thread's signal stack. From malloc() it would cost a thread that never
 * allocates an arena of 64 MiB. */
struct thread_setup {
    void *start, *argument;
    uint64_t parent;
    struct stack_plan stack;
    stack_t memory;
    struct shadow_mask shadow;
};

/* NULL if the thread should start without us. */
static struct thread_setup *prepare_thread(const pthread_attr_t *attributes, void *start, void *argument)
{
    uint64_t parent = process_begin() ? process_thread() : 0;
    if (!parent)
        return NULL;
    libc_find_threads();
    timer_prepare_threads();
    struct stack_plan stack = stack_plan_from(attributes);
    stack_t memory = signal_stack_map(stack.size);
    if (!memory.ss_sp)
        return NULL;
    struct thread_setup *setup = (struct thread_setup *)((char *)memory.ss_sp + memory.ss_size) - 1;
    *setup = (struct thread_setup){start, argument, parent, stack, memory, signals_shadow_mask()};
    return setup;
}

static __attribute__((noinline)) void begin_thread(const struct thread_setup *plan)
{
    struct thread_setup setup = *plan;
    signals_inherit_shadow_mask(setup.shadow);
    stack_note_new_thread(setup.stack);
    timer_begin_thread(setup.parent, setup.memory);
}

static void *start_posix_thread(void *plan)
{
    void *(*start)(void *) = (void *(*)(void *))((struct thread_setup *)plan)->start;
    void *argument = ((struct thread_setup *)plan)->argument;
    begin_thread(plan);
    return start(argument);
}

static int start_c11_thread(void *plan)
{
    thrd_start_t start = (thrd_start_t)((struct thread_setup *)plan)->start;
    void *argument = ((struct thread_setup *)plan)->argument;
    begin_thread(plan);
    return start(argument);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    if (!next_pthread_create())
        return ENOSYS;
    struct thread_setup *setup = prepare_thread(attributes, (void *)start, argument);
    int code = next_pthread_create()(thread, attributes, setup ? start_posix_thread : start, setup ? setup : argument);
    if (code && setup)
        signal_stack_unmap(setup->memory);
    return code;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
    if (!next_thrd_create())
        return thrd_error;
    struct thread_setup *setup = prepare_thread(NULL, (void *)start, argument);
    int code = next_thrd_create()(thread, setup ? start_c11_thread : start, setup ? setup : argument);
    if (code != thrd_success && setup)
        signal_stack_unmap(setup->memory);
    return code;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
