/* Finds the functions of the program and its libraries, in the loader's order. dlsym() would not do: before glibc 2.34
 * it is in a library that the program may lack, it allocates, and it clears the program's dlerror(). */
#pragma once

#include <link.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* All zeros if there is none. */
struct loaded_symbol {
    void *address;
    const struct link_map *object;
};

/* Once the program has started, these take a lock of the loader's. They also see libraries that came by dlopen(). */
struct loaded_symbol symbols_find(const char *name);         /* the one that the program's calls reach */
struct loaded_symbol symbols_find_next(const char *name);    /* the one that ours hides */
struct loaded_symbol symbols_find_in_libc(const char *name); /* past any library that replaces it */

static inline bool symbols_is_own(struct loaded_symbol symbol)
{
    return symbol.object && symbol.object->l_ld == _DYNAMIC;
}

#pragma GCC visibility pop
