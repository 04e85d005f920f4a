/* Reading /proc/PID/maps. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "process/events.h"

/* Replaces `listing` with the text as one thread sees it. Once a process's first thread has exited, that thread's
 * listing is empty, and another's must serve. */
struct error *proc_maps_read(uint32_t pid, uint32_t tid, struct buffer *listing) MUST_CHECK;

/* Takes lines from `listing` up to the next executable mapping, whose path points into it. False if there is none. */
bool proc_maps_next_executable(struct slice *listing, struct map_event *mapping);
