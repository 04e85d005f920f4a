#pragma once

#include "record/core/source.h"

/* Perf events, with the registers and up to 64 KiB of stack copied by the kernel. */
extern const struct source_type perf_engine;
