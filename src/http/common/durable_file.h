/* The files of the server and the agent: they outlast a crash or a power cut, and only their owner can read them. They
 * are the process's own under sudo too. Paths are followed as base/destination.h does, and an error gives only the
 * cause. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* A file has this after its name until it is whole. */
#define DURABLE_PARTIAL_ENDING ".part"

/* Replaces the file, or leaves it as it was. A folder that is missing is made. */
struct error *durable_write(const char *path, struct slice content) MUST_CHECK;

/* The same in steps: a new file under the partial name of `path`, and then its final name. */
struct error *durable_begin(const char *path, int *fd) MUST_CHECK;
struct error *durable_commit(const char *path, int fd) MUST_CHECK;

/* With its partial file. One that is missing is no error. */
struct error *durable_remove(const char *path) MUST_CHECK;

/* With its parents. One that exists is no error. */
struct error *durable_make_folder(const char *path) MUST_CHECK;

/* Makes the folder, and fails if it, or one of the names in it, is another user's: a service believes what it finds
 * there. `names` ends with NULL. */
struct error *folder_claim(const char *path, const char *const *names) MUST_CHECK;

/* Makes the folder, and keeps other processes from it until `*fd` is closed. `user` names such a process. */
struct error *folder_lock(const char *path, const char *user, int *fd) MUST_CHECK;
