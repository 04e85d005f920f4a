/* The malloc family. libc's other functions that allocate, such as reallocarray() and strdup(), call these. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "runtime/heap/allocator.h"
#include "runtime/heap/tracing.h"
#include "runtime/preload/interpose.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED void *malloc(size_t size)
{
    return ALLOCATOR_HAS(malloc) ? tracing_allocated(allocator.malloc(size), size) : NULL;
}

EXPORTED void *calloc(size_t count, size_t size)
{
    return ALLOCATOR_HAS(calloc) ? tracing_allocated(UNTRACED(allocator.calloc(count, size)), count * size) : NULL;
}

EXPORTED void free(void *block)
{
    tracing_freeing(block, HEAP_FREE_FOR_GOOD);
    if (ALLOCATOR_HAS(free))
        allocator.free(block);
}

EXPORTED void *realloc(void *block, size_t size)
{
    if (!ALLOCATOR_HAS(realloc))
        return NULL;
    bool was_recorded = tracing_freeing(block, HEAP_FREE_BY_REALLOC);
    void *moved = UNTRACED(allocator.realloc(block, size));
    if (!moved && size && was_recorded)
        tracing_take_back_free(block);
    return tracing_allocated(moved, size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return ALLOCATOR_HAS(memalign) ? tracing_allocated(UNTRACED(allocator.memalign(alignment, size)), size) : NULL;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return ALLOCATOR_HAS(aligned_alloc) ? tracing_allocated(UNTRACED(allocator.aligned_alloc(alignment, size)), size)
                                        : NULL;
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    int code = ALLOCATOR_HAS(posix_memalign) ? UNTRACED(allocator.posix_memalign(block, alignment, size)) : ENOMEM;
    if (!code)
        tracing_allocated(*block, size);
    return code;
}

EXPORTED void *valloc(size_t size)
{
    return ALLOCATOR_HAS(valloc) ? tracing_allocated(UNTRACED(allocator.valloc(size)), size) : NULL;
}

EXPORTED void *pvalloc(size_t size)
{
    return ALLOCATOR_HAS(pvalloc) ? tracing_allocated(UNTRACED(allocator.pvalloc(size)), size) : NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
