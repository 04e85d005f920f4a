/* What time in a function of the system is spent on, told from its name. */
#pragma once

#include "query/select/query.h"

enum cause {
    CAUSE_NONE,    /* the user's code, with the templates and inline functions compiled into it */
    CAUSE_LIBRARY, /* other code, or code without a name, that is none of the below */
    CAUSE_ALLOCATION,
    CAUSE_COPY,
    CAUSE_EXCEPTION,
    CAUSE_PAGE_FAULT,
    CAUSE_SYSCALL,
    CAUSE_KERNEL_COPY, /* of a system call's data */
    CAUSE_LOCKING,     /* taking and releasing a lock */
    CAUSE_CONTENTION,  /* the same, where another thread was in the way */
    CAUSE_INTERRUPT,   /* or the kernel's idle loop: no work of the program */
    CAUSE_MPI,
    CAUSE_OPENMP,    /* its runtime, where threads spin at barriers */
    CAUSE_UNSAMPLED, /* FRAME_UNSAMPLED */
    CAUSE_COUNT
};

#define CAUSE_BIT(cause) (1U << (cause))

/* A line of the user's own code. Fields that are unknown are 0. */
struct code_site {
    function_id function;
    string_id file;
    uint32_t line;
};

/* The cause that a call of this function begins, or CAUSE_NONE. */
enum cause cause_of_function(const struct query *query, function_id id);

/* A library function's name as its manual has it: "write" for __GI___libc_write or __x64_sys_write, and "memmove" for
 * __memmove_avx_unaligned_erms. */
struct slice plain_call_name(const struct query *query, function_id function);

/* Whether `name` is among words that are separated by spaces. In a word, '_' also stands for a space, and a final '*',
 * after three characters or more, for any ending. */
bool name_is_among(struct slice name, const char *words);
