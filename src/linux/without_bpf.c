/* Stands in for the folders called bpf, in a build with SEAR_WITH_BPF off. */
#include <errno.h>

#include "linux/bpf/kernel_names.h"
#include "linux/permissions/machine.h"

int machine_probe_bpf(void)
{
    return ENOPKG;
}

void kernel_names_deinit(UNUSED struct kernel_names *names)
{
}

bool kernel_names_find(UNUSED void *context, UNUSED uint64_t address, UNUSED struct slice *text)
{
    return false;
}
