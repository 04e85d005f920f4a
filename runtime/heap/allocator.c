#include "runtime/heap/allocator.h"

#include "runtime/preload/symbols.h"

struct allocator allocator;

void allocator_find(void)
{
#define FIND(result, name, ...) allocator.name = symbols_find_next(#name).address;
    ALLOCATOR_FUNCTIONS(FIND)
}
