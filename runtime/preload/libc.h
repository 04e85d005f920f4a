/* What differs between the C libraries that we are loaded with: glibc from 2.17 on, and musl.
 *
 * A loader refuses the program if we name a symbol that it cannot find. So we name only what all of them have in
 * libc.so.6 itself. libc.c defines, for this library alone, the other functions that we call. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* What musl has in place of _r_debug. */
extern struct r_debug *_dl_debug_addr __attribute__((weak, visibility("default")));

static inline bool libc_is_musl(void)
{
    return &_dl_debug_addr;
}

/* Before glibc 2.34 the functions of threads are in libpthread, which a program may lack, or load late. Until this has
 * found them, the process has one thread, and pthread_key_create() gives ENOSYS. */
void libc_find_threads(void);

/* pthread_atfork(), which takes a lock of libc's. musl's allocates, and the flag is set meanwhile. */
void libc_call_at_fork(void (*before)(void), void (*in_child)(void));
extern __thread bool libc_allocates_for_us;

#pragma GCC visibility pop
