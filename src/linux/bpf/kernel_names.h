/* Asks the kernel for the name of one address at a time, which takes microseconds. Reading /proc/kallsyms takes up to a
 * tenth of a second. All zeros is ready: the BPF program is loaded on first use. One thread at a time. */
#pragma once

#include "base/slice.h"
#include "linux/bpf/kernel_names_layout.h"

struct kernel_names {
    struct bpf_object *object;
    struct bpf_program *program; /* once it has loaded */
    struct name_request request;
    bool has_tried;
};

void kernel_names_deinit(struct kernel_names *names);

/* For a kernel_lookup (binary/symbols/kernel_symbols.h), with a struct kernel_names as its context. */
bool kernel_names_find(void *context, uint64_t address, struct slice *text);
