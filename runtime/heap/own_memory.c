#include "runtime/heap/own_memory.h"

#include <string.h>

#include "base/macros.h"
#include "base/memory.h"
#include "runtime/calls.h"

enum { CHUNK_SIZE = 512 << 10, SMALLEST_BITS = 6, LARGEST_BITS = 40 };

struct own_block {
    size_t size_class;
    struct own_block *next; /* while it is free */
};

__thread struct own_memory *own_memory;

/* There are four sizes from each power of two to the next. They count the head. */
static size_t size_of_class(size_t size_class)
{
    return (4 + size_class % 4) << (size_class / 4 + SMALLEST_BITS - 2);
}

static size_t class_for(size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size >> LARGEST_BITS)
        own_memory_run_out();
    size = MAX(size + sizeof(struct own_block), size_of_class(0));
    size_t size_class = 4 * (size_t)(63 - __builtin_clzll(size) - SMALLEST_BITS);
    while (size_of_class(size_class) < size)
        size_class++;
    return size_class;
}

static void *map(size_t size)
{
    void *pages = call_map(size);
    if (!pages)
        own_memory_run_out();
    return pages;
}

static struct own_block *cut(size_t size)
{
    if (size > own_memory->unused_size) {
        if (size > CHUNK_SIZE / 4)
            return map(size);
        own_memory->unused = map(CHUNK_SIZE);
        own_memory->unused_size = CHUNK_SIZE;
    }
    own_memory->unused += size;
    own_memory->unused_size -= size;
    return (struct own_block *)(own_memory->unused - size);
}

void memory_free(void *block)
{
    if (!block)
        return;
    struct own_block *head = (struct own_block *)block - 1;
    head->next = own_memory->free_blocks[head->size_class];
    own_memory->free_blocks[head->size_class] = head;
}

void *memory_resize(void *block, size_t count, size_t item_size)
{
    size_t size_class = class_for(count, item_size);
    const struct own_block *earlier = block ? (struct own_block *)block - 1 : NULL;
    if (earlier && earlier->size_class >= size_class)
        return block;
    struct own_block *head = own_memory->free_blocks[size_class];
    if (head)
        own_memory->free_blocks[size_class] = head->next;
    else
        head = cut(size_of_class(size_class));
    head->size_class = size_class;
    if (earlier)
        memcpy(head + 1, block, size_of_class(earlier->size_class) - sizeof *head);
    memory_free(block);
    return head + 1;
}

void *memory_alloc(size_t size)
{
    return memory_resize(NULL, 1, size);
}

void *memory_alloc_zeroed(size_t count, size_t item_size)
{
    return memset(memory_resize(NULL, count, item_size), 0, count * item_size);
}
