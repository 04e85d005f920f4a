/* C++'s new and delete, under their linkage names. jemalloc's and tcmalloc's do not go through malloc().
 *
 * Where all are the standard library's or the allocator's, ours call the allocator directly. If the program has
 * replaced any, the others must keep forwarding to that one. Ours then only pass the call on, and we see what reaches
 * malloc(). */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/heap/allocator.h"
#include "runtime/heap/tracing.h"
#include "runtime/preload/interpose.h"

/* clang-format off */
#define NEW_OPERATORS(X) X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t)
#define ALIGNED_NEW_OPERATORS(X) \
    X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETE_OPERATORS(X) \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */
#define OPERATORS(X) NEW_OPERATORS(X) ALIGNED_NEW_OPERATORS(X) DELETE_OPERATORS(X)

/* No operator takes more than three words, and one that takes fewer ignores the rest. */
typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

#define AS_ID(name) ID##name,
#define AS_NAME(name) #name,
enum operator_id { OPERATORS(AS_ID) OPERATOR_COUNT };
static const char *const names[] = {OPERATORS(AS_NAME)};

static operator_function *next_operators[OPERATOR_COUNT];
static enum { UNDECIDED, DIRECT, PASSING_ON } mode;

static bool is_replaced(enum operator_id id, struct loaded_symbol next)
{
    if (!symbols_is_own(symbols_find(names[id])))
        return true;
    return next.object && next.object != symbols_find_next("malloc").object &&
           !strstr(next.object->l_name, "libstdc++") && !strstr(next.object->l_name, "libc++");
}

/* A program with a malloc() of its own counts too, since the standard library's new would call that. */
static __attribute__((noinline)) bool decide(void)
{
    if (__atomic_load_n(&mode, __ATOMIC_ACQUIRE) == UNDECIDED) {
        bool passes_on = !ALLOCATOR_HAS(memalign) || !symbols_is_own(symbols_find("malloc"));
        for (enum operator_id id = 0; id < OPERATOR_COUNT; id++) {
            struct loaded_symbol next = symbols_find_next(names[id]);
            next_operators[id] = (operator_function *)next.address;
            passes_on |= is_replaced(id, next);
        }
        __atomic_store_n(&mode, passes_on ? PASSING_ON : DIRECT, __ATOMIC_RELEASE);
    }
    return mode == DIRECT;
}

/* Later, it would take a lock, and find the operators of libraries that are not for all to use. */
__attribute__((constructor)) static void decide_early(void)
{
    decide();
}

static inline bool is_direct(void)
{
    return LIKELY(__atomic_load_n(&mode, __ATOMIC_ACQUIRE) == DIRECT) || decide();
}

/* A C program may load a standard library later. Before glibc 2.34, one without libdl lacks these two. */
#pragma weak dlopen
#pragma weak dlsym

static __attribute__((noinline)) operator_function *next_operator(enum operator_id id)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1"};
    for (size_t i = 0; dlopen && !next_operators[id] && i < ARRAY_COUNT(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library)
            next_operators[id] = dlsym(library, names[id]);
    }
    return next_operators[id];
}

/* It runs the handler for a lack of memory, and throws. A library with a private standard library has none to find. */
static void *pass_on_new(enum operator_id id, uintptr_t size, uintptr_t second, uintptr_t third)
{
    operator_function *next = next_operator(id);
    if (next)
        return next(size, second, third);
    void *block = strstr(names[id], "align_val_t") ? aligned_alloc(second, size) : malloc(size);
    if (!block && !strstr(names[id], "nothrow"))
        abort();
    return block;
}

static void *pass_on_delete(enum operator_id id, uintptr_t block, uintptr_t second, uintptr_t third)
{
    operator_function *next = next_operator(id);
    if (next)
        return next(block, second, third);
    free((void *)block);
    return NULL;
}

#define DEFINE_ANY_NEW(name, allocation)                                                                               \
    EXPORTED operator_function name;                                                                                   \
    void *name(uintptr_t size, uintptr_t second, uintptr_t third)                                                      \
    {                                                                                                                  \
        void *block = is_direct() ? (allocation) : NULL;                                                               \
        return LIKELY(block) ? tracing_allocated(block, size) : pass_on_new(ID##name, size, second, third);            \
    }

#define DEFINE_NEW(name) DEFINE_ANY_NEW(name, allocator.malloc(size))
#define DEFINE_ALIGNED_NEW(name) DEFINE_ANY_NEW(name, UNTRACED(allocator.memalign(second, size)))

#define DEFINE_DELETE(name)                                                                                            \
    EXPORTED void name(void *block, uintptr_t second, uintptr_t third);                                                \
    void name(void *block, uintptr_t second, uintptr_t third)                                                          \
    {                                                                                                                  \
        if (!is_direct()) {                                                                                            \
            pass_on_delete(ID##name, (uintptr_t)block, second, third);                                                 \
            return;                                                                                                    \
        }                                                                                                              \
        tracing_freeing(block, HEAP_FREE_FOR_GOOD);                                                                    \
        allocator.free(block);                                                                                         \
    }

NEW_OPERATORS(DEFINE_NEW)
ALIGNED_NEW_OPERATORS(DEFINE_ALIGNED_NEW)
DELETE_OPERATORS(DEFINE_DELETE)
