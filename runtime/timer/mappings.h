/* Tells the recorder what code is mapped. The recorder cannot just read /proc: by then the process may be gone, or have
 * another library at the same address. Async-signal-safe. */
#pragma once

#include <stdint.h>

/* Call it before writing a stack. It writes the mappings if they may have changed, and there is a timer. */
void mappings_report(void);

/* Before that, with an address at which the thread runs: it may be code that the program has generated. */
void mappings_notice_code(uint64_t address);

/* The recorder gives a new child the mappings that it has of the parent by then. These make sure that those are still
 * the ones from the fork: the first comes before that, and the second once the child's start is written. */
void mappings_prepare_fork(void);
void mappings_inherit(uint32_t parent_pid);

/* Before a program writes its start or its end. */
void mappings_note_change(void);
