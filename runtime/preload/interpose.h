/* Standing in for a function of libc. */
#pragma once

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

/* Defines next_NAME(), which gives the function that ours hides. It is looked up when the library is loaded, since
 * dlsym() may not be called from a signal handler; or sooner, if another library's constructor calls ours. */
#define INTERPOSES_AS(type, name)                                                                                      \
    static type *next_##name(void)                                                                                     \
    {                                                                                                                  \
        static void *found;                                                                                            \
        if (!__atomic_load_n(&found, __ATOMIC_RELAXED))                                                                \
            __atomic_store_n(&found, dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);                                       \
        return (type *)__atomic_load_n(&found, __ATOMIC_RELAXED);                                                      \
    }                                                                                                                  \
    __attribute__((constructor)) static void find_##name(void)                                                         \
    {                                                                                                                  \
        if (!next_##name())                                                                                            \
            dlerror();                                                                                                 \
    }

#define INTERPOSES(name) INTERPOSES_AS(__typeof__(name), name)
