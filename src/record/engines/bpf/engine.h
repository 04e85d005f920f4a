#pragma once

#include "record/core/source.h"

/* Perf events, with the used stack copied by a BPF program: up to 8 MiB, and across pages that were never touched. */
extern const struct source_type bpf_engine;
