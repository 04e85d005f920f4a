/* Reads a .sear file while it is written, for a page that follows it. The page's engine has no zstd, so chunks are
 * handed on uncompressed. One thread uses it at a time. */
#pragma once

#include "profile/encoding.h"

struct followed_file {
    const char *path;
    int fd;
    uint64_t generation; /* from 1. It goes up when another file takes the path, as under --keep-last */
    struct chunk_codec codec;
};

/* After a failure too, followed_file_deinit() must follow. */
struct error *followed_file_init(struct followed_file *file, const char *path) MUST_CHECK;
void followed_file_deinit(struct followed_file *file);

/* How far a reader has come. All zeros is the start. */
struct file_place {
    uint64_t generation, offset;
    bool has_more, is_finished;
};

/* Appends some of the whole chunks from `place` on, and moves it. One of another generation starts over. */
struct error *followed_file_read(struct followed_file *file, struct file_place *place, struct buffer *out) MUST_CHECK;
