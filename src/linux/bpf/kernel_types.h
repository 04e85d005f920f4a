/* The few of the kernel's types that a BPF program reads. libbpf would load all 150,000 and search them once for each
 * of ours, which takes longer than the rest of a short recording. */
#pragma once

#include <bpf/btf.h>

#include "base/buffer.h"

/* Appends BTF that has, of the BTF in `kernel`, each struct, union, enum and typedef that `program` has one of the same
 * name for, and all that they hold. Offsets and sizes stay. Pointers lose their targets and types their ids, so it does
 * not serve bpf_core_type_id_kernel() or bpf_core_type_matches(). False if `kernel` is not understood. */
bool kernel_types_trim(struct slice kernel, const struct btf *program, struct buffer *out);

/* The same for the running kernel, as a descriptor of a file in memory; or -1. */
int kernel_types_open(const struct btf *program);
