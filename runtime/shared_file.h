/* Finds and maps memory that the recorder shares: see runtime/layout.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/layout.h"

struct shared_file {
    int fd;
    uint64_t inode, size;
    char path[48]; /* of the recorder's own descriptor */
};

/* False unless this variable of the environment names one. */
bool shared_file_find(struct shared_file *file, const char *variable, uint64_t size);

/* NULL on failure. A child inherits the mapping, and a core dump leaves it out. */
void *shared_file_map(const struct shared_file *file, uint64_t offset, size_t size);

/* Maps its start, if a recorder of this version still watches. */
void *shared_file_map_header(const struct shared_file *file, size_t size, uint32_t version);

/* A process in another pid namespace would report ids that mean something else to the recorder. */
bool shared_file_shares_pids(const struct runtime_header *header);

/* The digits at the start. strtoul() goes by another name in newer versions of glibc, which other C libraries lack. */
uint64_t shared_file_read_number(const char *text);
