/* What Linux 5.10's header lacks. */
#include_next <linux/futex.h>

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif
