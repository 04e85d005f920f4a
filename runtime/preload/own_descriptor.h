/* The descriptor by which a child loads this library, where LD_PRELOAD names one: see LIBRARY_DESCRIPTOR_FOLDER.
 * Async-signal-safe. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Its number, or -1 if the library came by a path. */
extern int own_descriptor;

/* After libraries_note_start(). */
void own_descriptor_note(void);

/* Sees to it that an exec would find the library there. If the program has closed the descriptor, it is opened again
 * from the recorder's. False if that has gone or is out of reach, or if the program has put the number to another use.
 */
bool own_descriptor_keep(void);

/* The same, against the program's order to close it in a child. An optional library obeys such orders, as it does a
 * close() or FD_CLOEXEC, and is not passed on any more. */
bool own_descriptor_defend(void);

#pragma GCC visibility pop
