/* Names for addresses in the running kernel, its modules and BPF programs. The kernel is slow to list them, so the list
 * is read on the first lookup, and only as far as that address. One thread at a time; results last (frame.h). */
#pragma once

#include "binary/names/frame.h"

struct kernel_symbols;

/* `path` is NULL for /proc/kallsyms. Reads nothing yet. */
struct kernel_symbols *kernel_symbols_create(const char *path);
void kernel_symbols_destroy(struct kernel_symbols *symbols); /* accepts NULL */

/* A quicker way to a name than the list. `find` gives "NAME", "NAME [MODULE]", or the address in hex if it has no name;
 * the text lasts until the next call. When it returns false, the list is read after all. */
struct kernel_lookup {
    bool (*find)(void *context, uint64_t address, struct slice *text);
    void *context;
};

/* It is used only if the list gives addresses, so that kptr_restrict means the same with it and without. */
void kernel_symbols_use_lookup(struct kernel_symbols *symbols, struct kernel_lookup lookup);

/* Never NULL. An address that no symbol covers, or any where the kernel hides its addresses, is in "[kernel]". */
const struct named_frame *kernel_symbols_resolve(struct kernel_symbols *symbols, uint64_t address);

/* Once, after a lookup has found the list unreadable or hidden by kptr_restrict: why, with advice. Else NULL. */
struct error *kernel_symbols_take_problem(struct kernel_symbols *symbols);

/* The address of a symbol near the top of a list, such as _stext. 0 if the list lacks it, or hides its addresses. */
uint64_t kernel_symbols_find_early(const char *path, struct slice name);
