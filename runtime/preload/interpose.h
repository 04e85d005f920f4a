/* Standing in for a function of libc. */
#pragma once

#include "runtime/preload/symbols.h"

#define EXPORTED __attribute__((visibility("default")))

/* Defines next_NAME(), which gives the function that ours hides. It is looked up when the library is loaded, since a
 * signal handler may not do that; or sooner, if another library's constructor calls ours. It is NULL where the C
 * library has none, and then each call looks again. */
#define INTERPOSES_AS(type, name)                                                                                      \
    static type *next_##name(void)                                                                                     \
    {                                                                                                                  \
        static void *found;                                                                                            \
        if (!__atomic_load_n(&found, __ATOMIC_RELAXED))                                                                \
            __atomic_store_n(&found, symbols_find_next(#name).address, __ATOMIC_RELAXED);                              \
        return (type *)__atomic_load_n(&found, __ATOMIC_RELAXED);                                                      \
    }                                                                                                                  \
    __attribute__((constructor)) static void find_##name(void)                                                         \
    {                                                                                                                  \
        next_##name();                                                                                                 \
    }

#define INTERPOSES(name) INTERPOSES_AS(__typeof__(name), name)
