/* The loader's list of libraries, read without its lock. dl_iterate_phdr() would deadlock in a signal handler, and in a
 * child that was forked while another thread held that lock. Async-signal-safe. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* This library, as LD_PRELOAD names it. */
extern const char *libraries_own_path;

extern const struct r_debug *libraries_state;

/* Before any other, while the process has one thread. */
void libraries_note_start(void);

/* Changes whenever a library is loaded or closed, and is never 0. `*last` remembers the end of the list for the next
 * call, and starts as 0. It makes no system call until a library has been loaded or closed since the start. */
uint64_t libraries_fingerprint(uint64_t *last);

/* At the start. It makes no system call. */
bool libraries_had_code_at(uint64_t address);

/* A loaded file. */
struct library {
    uint64_t bias;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

/* The segment that has this address of the file, or NULL. */
const ElfW(Phdr) * library_segment_at(const struct library *library, uint64_t address);

/* The one that holds `address`. It can be read for as long as the caller knows that it stays loaded. */
bool libraries_find(uint64_t address, struct library *library);

#pragma GCC visibility pop
