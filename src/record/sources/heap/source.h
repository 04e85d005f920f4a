/* --heap: the allocations of a launched command, through a preloaded library. */
#pragma once

#include "record/core/source.h"

extern const struct source_type heap_source;
