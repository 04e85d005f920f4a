/* A profile as the chunks of a .sear file, and back. docs/format.md is the specification. No I/O; compression comes
 * from the caller, so that this also runs in a browser. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

enum { SEAR_FORMAT_VERSION = 1 };

/* zstd, as formats/io/sear_file.h supplies it. */
struct chunk_codec {
    /* Appends one frame to `out`. */
    void (*compress)(void *context, struct slice raw, struct buffer *out);
    /* False unless `stored` gives exactly `raw_size` bytes. */
    bool (*decompress)(void *context, struct slice stored, void *raw, size_t raw_size);
    void *context;
};

/* Whether these first bytes of a file are those of a .sear file. */
bool profile_encoding_detect(struct slice start);

/* Writes a growing profile in steps. With no codec, chunks are not compressed. */
struct profile_encoder;

struct profile_encoder *profile_encoder_create(const struct chunk_codec *codec);
void profile_encoder_destroy(struct profile_encoder *encoder);

/* Appends to `out` all that was added or changed since the last call; the first call starts with the file's header. */
void profile_encoder_write(struct profile_encoder *encoder, struct profile *profile, struct buffer *out);

/* Forgets the rows, spans, call sums, counter values and markers, once written, so that a recording stays small. */
void profile_encoder_drop_written(struct profile_encoder *encoder, struct profile *profile);

/* Has the run and its quality written again, even if they do not change. */
void profile_encoder_forget_run(struct profile_encoder *encoder);

/* Writes what is left, and the END chunk. */
void profile_encoder_finish(struct profile_encoder *encoder, struct profile *profile, struct buffer *out);

/* A whole file at once. */
void profile_encode(struct profile *profile, const struct chunk_codec *codec, struct buffer *out);

/* Reads a file, in pieces of any size, into a new profile that nothing else adds to meanwhile. */
struct profile_decoder;

struct profile_decoder *profile_decoder_create(struct profile *profile, const struct chunk_codec *codec);
void profile_decoder_destroy(struct profile_decoder *decoder);

/* Applies each chunk that is now whole. An error gives the offset; after one, the profile can only be destroyed. */
struct error *profile_decoder_feed(struct profile_decoder *decoder, struct slice bytes) MUST_CHECK;

/* Whether the END chunk has been read. */
bool profile_decoder_finished(const struct profile_decoder *decoder);

/* The input has ended. A cut file is no error: it is marked in `quality.unfinished`. */
struct error *profile_decoder_end(struct profile_decoder *decoder) MUST_CHECK;

/* A whole file at once. Call profile_finish() before querying. */
struct error *profile_decode(struct profile *profile, const struct chunk_codec *codec, struct slice bytes) MUST_CHECK;
