/* The names of the constants and flags that system calls take. */
#pragma once

#include "base/buffer.h"

/* Appends "O_WRONLY|O_CREAT". `set` is a capital of a signature:
 *
 *     C clone    D address family    E epoll_ctl    F futex    G send and recv    K access    M mmap
 *     N fcntl    O open    P protection    S signal    T the *at calls    W lseek    Y socket type */
void constants_append(struct buffer *out, char set, uint64_t value);
