#include "runtime/preload/libc.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "runtime/calls.h"
#include "runtime/preload/symbols.h"

/* Declares own_NAME, which every call of NAME in this library reaches. */
#define STANDS_FOR(result, name, ...)                                                                                  \
    __attribute__((visibility("hidden"))) result own_##name(__VA_ARGS__) __asm__(#name)

#define THREAD_FUNCTIONS(X)                                                                                            \
    X(pthread_key_create)                                                                                              \
    X(pthread_setspecific)                                                                                             \
    X(pthread_getcpuclockid)                                                                                           \
    X(pthread_attr_getstack)                                                                                           \
    X(pthread_attr_getstacksize)

#define AS_POINTER(name) static __typeof__(name) *found_##name;
#define FIND(name) found_##name = (__typeof__(name) *)symbols_find(#name).address;
THREAD_FUNCTIONS(AS_POINTER)

__thread bool libc_allocates_for_us;

void libc_find_threads(void)
{
    if (!found_pthread_key_create) {
        THREAD_FUNCTIONS(FIND)
    }
}

/* glibc links its pthread_atfork() into each caller. */
void libc_call_at_fork(void (*before)(void), void (*in_child)(void))
{
    typedef int function(void (*before)(void), void (*in_parent)(void), void (*in_child)(void), void *library);
    void *found = symbols_find("__register_atfork").address;
    libc_allocates_for_us = true;
    ((function *)(found ? found : symbols_find("pthread_atfork").address))(before, NULL, in_child, NULL);
    libc_allocates_for_us = false;
}

STANDS_FOR(int, pthread_key_create, pthread_key_t *key, void (*destroy)(void *));
STANDS_FOR(int, pthread_setspecific, pthread_key_t key, void *value);
STANDS_FOR(int, pthread_getcpuclockid, pthread_t thread, clockid_t *clock);
STANDS_FOR(int, pthread_attr_getstack, const pthread_attr_t *attributes, void **bottom, size_t *size);
STANDS_FOR(int, pthread_attr_getstacksize, const pthread_attr_t *attributes, size_t *size);
STANDS_FOR(unsigned long, getauxval, unsigned long type);
STANDS_FOR(char *, secure_getenv, const char *name);

int own_pthread_key_create(pthread_key_t *key, void (*destroy)(void *))
{
    return found_pthread_key_create ? found_pthread_key_create(key, destroy) : ENOSYS;
}

int own_pthread_setspecific(pthread_key_t key, void *value)
{
    return found_pthread_setspecific(key, value);
}

int own_pthread_getcpuclockid(pthread_t thread, clockid_t *clock)
{
    if (found_pthread_getcpuclockid)
        return found_pthread_getcpuclockid(thread, clock);
    long tid = CALL(CALL_GET_TID, 0);
    *clock = (clockid_t) ~((uint32_t)(tid > 0 ? tid : 0) << 3);
    return 0;
}

int own_pthread_attr_getstack(const pthread_attr_t *attributes, void **bottom, size_t *size)
{
    return found_pthread_attr_getstack(attributes, bottom, size);
}

int own_pthread_attr_getstacksize(const pthread_attr_t *attributes, size_t *size)
{
    return found_pthread_attr_getstacksize(attributes, size);
}

unsigned long own_getauxval(unsigned long type)
{
    static void *found;
    if (!__atomic_load_n(&found, __ATOMIC_RELAXED))
        __atomic_store_n(&found, symbols_find_in_libc("getauxval").address, __ATOMIC_RELAXED);
    return found ? ((__typeof__(own_getauxval) *)found)(type) : 0;
}

#if defined(__aarch64__)
/* libgcc calls it, to choose its atomic instructions. */
STANDS_FOR(unsigned long, __getauxval, unsigned long type);

unsigned long own___getauxval(unsigned long type)
{
    return own_getauxval(type);
}
#endif

/* A loader takes no path from LD_PRELOAD for a program with privileges, so this need not ask. */
char *own_secure_getenv(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = __environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}
