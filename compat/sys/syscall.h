/* What glibc 2.31's header lacks. Every CPU has the same numbers for these. */
#include_next <sys/syscall.h>

#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
