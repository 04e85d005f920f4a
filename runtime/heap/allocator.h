/* The allocator that the program would have used without us: libc's, or one that is linked or preloaded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ALLOCATOR_FUNCTIONS(X)                                                                                         \
    X(void, free, void *)                                                                                              \
    X(void *, malloc, size_t)                                                                                          \
    X(void *, calloc, size_t, size_t)                                                                                  \
    X(void *, realloc, void *, size_t)                                                                                 \
    X(void *, memalign, size_t, size_t)                                                                                \
    X(void *, aligned_alloc, size_t, size_t)                                                                           \
    X(int, posix_memalign, void **, size_t, size_t)                                                                    \
    X(void *, valloc, size_t)                                                                                          \
    X(void *, pvalloc, size_t)

#define ALLOCATOR_FIELD(result, name, ...) result (*name)(__VA_ARGS__);

/* Null until allocator_find() has run. musl has no pvalloc(). */
extern struct allocator {
    ALLOCATOR_FUNCTIONS(ALLOCATOR_FIELD)
} allocator __attribute__((visibility("hidden")));

void allocator_find(void);

#define ALLOCATOR_HAS(name) (__builtin_expect(allocator.name != NULL, 1) || (allocator_find(), allocator.name))
