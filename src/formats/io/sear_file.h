/* .sear files on disk: profile/encoding.h with zstd and a file descriptor. */
#pragma once

#include "profile/encoding.h"

/* A codec on zstd, at compression `level`. One thread uses it at a time. */
void zstd_codec_init(struct chunk_codec *codec, int level);
void zstd_codec_deinit(struct chunk_codec *codec);

/* Writes a recording as it grows. What has been flushed survives the writer's death. */
struct sear_writer;

/* Takes `fd`. `path` is for messages. */
struct sear_writer *sear_writer_create(int fd, const char *path);
void sear_writer_destroy(struct sear_writer *writer);

/* Appends what is new in `profile`. With `drop_rows`, the profile then forgets its rows and spans. After a failure the
 * file is valid up to its last whole chunk, and the writer can only be destroyed. */
struct error *sear_writer_flush(struct sear_writer *writer, struct profile *profile, bool drop_rows) MUST_CHECK;

int sear_writer_fd(const struct sear_writer *writer);

/* Goes on in another file, which has the chunks that later ones refer to. The caller keeps `fd`. Returns 0 or an
 * errno. */
int sear_writer_move(struct sear_writer *writer, int fd) MUST_CHECK;

/* Flushes, marks the file as finished, and closes it. */
struct error *sear_writer_finish(struct sear_writer *writer, struct profile *profile) MUST_CHECK;

/* Appends a whole compressed file to `out`. */
void sear_file_encode(struct profile *profile, struct buffer *out);
