/* Whole-file reading and writing. Native builds only. Errors name the path. */
#pragma once

#include "base/buffer.h"
#include "base/destination.h"
#include "base/error.h"

/* Closes `*fd` unless it is negative, and sets it to -1. A scope guard: `CLEANUP(fd_close) int fd = open(...);`. */
void fd_close(int *fd);

/* Both carry on after EINTR and short counts, and return 0 or an errno. fd_read_all gives EFBIG past `limit`. */
int fd_write_all(int fd, const void *data, size_t size) MUST_CHECK;
int fd_read_all(int fd, size_t limit, struct buffer *content) MUST_CHECK;

/* Appends the file to `content`. Suits /proc, whose files have no size. */
struct error *file_read(const char *path, size_t limit, struct buffer *content) MUST_CHECK;

/* The number that a file such as a sysctl holds. */
bool file_read_integer(const char *path, int64_t *value);

/* A file being written, that takes the place of `path` only when whole. So a failure leaves an earlier file as it was.
 * "-" is standard output; it, a descriptor's path, a device and a FIFO are written in place.
 *
 * Only its owner can read it. Under sudo that is the caller. Another user's link or FIFO is refused: see
 * base/destination.h. */
struct output_file {
    int fd;
    char *name; /* for messages */
    struct destination place;
    char *temporary_name; /* in the place's folder, until the file has its own */
    bool replaces;        /* else it is written in place */
    bool is_for_caller;
};

struct error *output_file_open(struct output_file *file, const char *path) MUST_CHECK;

/* For a file that is to replace `earlier` in its turn, wherever the path leads by now. */
struct error *output_file_open_next(struct output_file *file, const struct output_file *earlier) MUST_CHECK;

struct error *output_file_write(struct output_file *file, struct slice bytes) MUST_CHECK;

/* The file that this one is to replace, if there is one, becomes NAME.old. */
struct error *output_file_keep_earlier(struct output_file *file) MUST_CHECK;

/* Both give the file its name. The first leaves it open, for a file that is read as it grows. */
struct error *output_file_publish(struct output_file *file) MUST_CHECK;
struct error *output_file_commit(struct output_file *file) MUST_CHECK;

/* Discards the file unless it has its name. Safe on all zeros, and after a failed open. */
void output_file_deinit(struct output_file *file);

/* Open, write and commit in one. */
struct error *file_write(const char *path, struct slice content) MUST_CHECK;

/* The same for a file that holds nothing of a recording. Its mode is the earlier file's, or as the umask has it. */
struct error *file_write_public(const char *path, struct slice content) MUST_CHECK;

/* A folder for such files, by the same rules. One that exists is no error. */
struct error *output_folder_make(const char *path) MUST_CHECK;
