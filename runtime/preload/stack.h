/* Where the calling thread's own stack lies. pthread_getattr_np() cannot be asked: it allocates, under a lock. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros for a thread that libc has started by itself. A forked child keeps what its thread knew. */
extern __thread struct stack_bounds {
    uint64_t bottom; /* all from here to the top can be read. The stack may go on a little further */
    uint64_t top;    /* just above the outermost frame */
    bool is_divided; /* the program may have put guard pages or fibers in it */
} stack_own __attribute__((visibility("hidden")));

void stack_note_first_thread(void);

/* What the attributes of a new thread tell, which may be NULL. */
struct stack_plan {
    uint64_t bottom; /* 0 unless the program brings the memory */
    uint64_t size;
};

struct stack_plan stack_plan_from(const pthread_attr_t *attributes);

/* For the thread's first function. */
void stack_note_new_thread(struct stack_plan plan);

/* False on any other stack, such as a fiber's. */
static inline bool stack_is_own(uint64_t address)
{
    return address >= stack_own.bottom && address < stack_own.top;
}
