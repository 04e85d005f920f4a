/* From an address in the kernel to a location, which holds only its offset: see profile/kernel_addresses.h. */
#pragma once

#include "process/address_space.h"

struct kernel_locations {
    struct file_table *files;
    struct namer *namer;        /* its own, since the kernel takes longer to list its symbols than most files to read */
    struct address_space space; /* as /proc/modules, or a recording from elsewhere, lists it */
    uint64_t base;              /* where its text starts; 0 if unknown */
    struct name_source names;
    int64_t shift;
};

void kernel_locations_init(struct kernel_locations *kernel, struct file_table *files);
void kernel_locations_deinit(struct kernel_locations *kernel);

/* See tracker_use_kernel_symbols(). Only the first call counts. */
void kernel_locations_use_symbols(struct kernel_locations *kernel, const char *path, int64_t shift);

void kernel_locations_map(struct kernel_locations *kernel, const struct map_event *event);

/* Asks for the location's name if it is new. */
location_id kernel_locations_intern(struct kernel_locations *kernel, uint64_t address);
