/* A read-only mapping of a file that someone else may cut short. Reading past the new end would raise SIGBUS; here it
 * gives zeros. The first mapping installs a handler for that signal, which passes other faults on. */
#pragma once

#include "base/slice.h"

struct mapped_file;

/* NULL with errno set on failure. `size` is not 0. */
struct mapped_file *mapped_file_create(int fd, size_t size);
void mapped_file_destroy(struct mapped_file *file); /* accepts NULL */

struct slice mapped_file_bytes(const struct mapped_file *file);

/* Whether a read has met the end of a file that was cut short. */
bool mapped_file_was_cut(const struct mapped_file *file);

/* Unmaps the file's pages until they are next read, if the process has mapped many since the last time. */
void mapped_file_limit_pages(struct mapped_file *file);
