/* Leaves the user's programs some of their locked memory.
 *
 * The kernel adds rings to a count of the user's, up to perf_event_mlock_kb for each CPU, and only the rest to our own.
 * io_uring and MSG_ZEROCOPY compare the user's count with `ulimit -l`, which 16 CPUs' worth exceeds by default. So a
 * filler takes up part of that allowance while the rings are mapped, and is then given back. */
#pragma once

#include "linux/perf_event/rings.h"
#include "record/core/source.h"

/* Maps the filler, if one is needed. Close it once all other rings are mapped. */
void headroom_reserve(struct perf_rings *filler, const struct recording *recording);
