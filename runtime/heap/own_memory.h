/* The heap library's base/memory.h. It takes nothing from the program's allocator, whose locks, figures and layout
 * would show it. Freed blocks are kept for their size, and nothing goes back to the kernel. */
#pragma once

#include <stddef.h>

enum { OWN_MEMORY_CLASSES = 4 * 48 };

/* For one thread at a time. Start with zeros, and any memory that is at hand in the first two fields. */
struct own_memory {
    char *unused;
    size_t unused_size;
    struct own_block *free_blocks[OWN_MEMORY_CLASSES];
};

/* Where the calling thread's memory comes from. */
extern __thread struct own_memory *own_memory __attribute__((visibility("hidden")));

/* Defined by the user. It must not return. */
_Noreturn void own_memory_run_out(void);
