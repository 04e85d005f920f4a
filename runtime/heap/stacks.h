/* Gives each distinct stack a number, and tells the recorder of it once.
 *
 * The tables for that belong to a lane, which a thread takes for one allocation. A thread that finds its usual lane in
 * use takes another, so there are as many as there have been threads in here at one time. */
#pragma once

#include "runtime/heap/writer.h"

/* The registers at the call of one of our functions. */
struct heap_caller {
    uint64_t return_address, sp, fp;
};

/* It must be expanded in that very function. */
#define HEAP_CALLER                                                                                                    \
    ((struct heap_caller){(uint64_t)__builtin_return_address(0), (uint64_t)__builtin_dwarf_cfa(),                      \
                          *(const uint64_t *)__builtin_frame_address(0)})

/* Atomic. Raise it whenever a library is unloaded. */
extern uint64_t stacks_generation __attribute__((visibility("hidden")));

/* Writes an allocation of process_thread(), and its stack if that is new. */
void stacks_write_allocation(uint64_t thread, const struct heap_caller *caller, uint64_t address, uint64_t size);
