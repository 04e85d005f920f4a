/* Has each new thread pass through us on its way to its start function. */
#include <pthread.h>
#include <threads.h>

#include "runtime/preload/interpose.h"
#include "runtime/preload/process.h"
#include "runtime/preload/stack.h"
#include "runtime/timer/signal_stack.h"
#include "runtime/timer/signals.h"
#include "runtime/timer/timer.h"

INTERPOSES(pthread_create)
INTERPOSES(thrd_create)

/* It lies in the memory that becomes the thread's signal stack. From malloc() it would cost a thread that never
 * allocates an arena of 64 MiB. */
struct birth {
    void *start, *argument;
    uint64_t parent;
    struct stack_plan stack;
    stack_t memory;
    struct signal_belief belief;
};

/* NULL if the thread should start without us. */
static struct birth *plan_birth(const pthread_attr_t *attributes, void *start, void *argument)
{
    uint64_t parent = process_begin() ? process_thread() : 0;
    if (!parent)
        return NULL;
    struct stack_plan stack = stack_plan_from(attributes);
    stack_t memory = signal_stack_map(stack.size);
    if (!memory.ss_sp)
        return NULL;
    struct birth *birth = (struct birth *)((char *)memory.ss_sp + memory.ss_size) - 1;
    *birth = (struct birth){start, argument, parent, stack, memory, signals_belief()};
    return birth;
}

static __attribute__((noinline)) void be_born(const struct birth *plan)
{
    struct birth birth = *plan;
    signals_inherit_belief(birth.belief);
    stack_note_new_thread(birth.stack);
    timer_begin_thread(birth.parent, birth.memory);
}

static void *start_posix_thread(void *plan)
{
    void *(*start)(void *) = (void *(*)(void *))((struct birth *)plan)->start;
    void *argument = ((struct birth *)plan)->argument;
    be_born(plan);
    return start(argument);
}

static int start_c11_thread(void *plan)
{
    thrd_start_t start = (thrd_start_t)((struct birth *)plan)->start;
    void *argument = ((struct birth *)plan)->argument;
    be_born(plan);
    return start(argument);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    struct birth *birth = plan_birth(attributes, (void *)start, argument);
    int code = next_pthread_create()(thread, attributes, birth ? start_posix_thread : start, birth ? birth : argument);
    if (code && birth)
        signal_stack_unmap(birth->memory);
    return code;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
    struct birth *birth = plan_birth(NULL, (void *)start, argument);
    int code = next_thrd_create()(thread, birth ? start_c11_thread : start, birth ? birth : argument);
    if (code != thrd_success && birth)
        signal_stack_unmap(birth->memory);
    return code;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
