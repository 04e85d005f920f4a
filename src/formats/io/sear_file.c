#include "formats/io/sear_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"

/* A recording compresses a little at a time, while it has time to spare; a conversion keeps its user waiting. */
enum { RECORDING_LEVEL = 2, WHOLE_FILE_LEVEL = 3 };

struct zstd_state {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    int level;
};

/* Where zstd fails, nothing is appended, and the chunk is stored as it is. */
static void zstd_compress(void *context, struct slice raw, struct buffer *out)
{
    struct zstd_state *state = context;
    if (!state->compressor && !(state->compressor = ZSTD_createCCtx()))
        return;
    size_t room = ZSTD_compressBound(raw.size);
    size_t size =
        ZSTD_compressCCtx(state->compressor, buffer_reserve(out, room), room, raw.data, raw.size, state->level);
    if (!ZSTD_isError(size))
        out->size += size;
}

static bool zstd_decompress(void *context, struct slice stored, void *raw, size_t raw_size)
{
    struct zstd_state *state = context;
    if (!state->decompressor && !(state->decompressor = ZSTD_createDCtx()))
        return false;
    return ZSTD_decompressDCtx(state->decompressor, raw, raw_size, stored.data, stored.size) == raw_size;
}

void zstd_codec_init(struct chunk_codec *codec, int level)
{
    struct zstd_state *state = memory_new(struct zstd_state);
    state->level = level;
    *codec = (struct chunk_codec){zstd_compress, zstd_decompress, state};
}

void zstd_codec_deinit(struct chunk_codec *codec)
{
    struct zstd_state *state = codec->context;
    if (!state)
        return;
    ZSTD_freeCCtx(state->compressor);
    ZSTD_freeDCtx(state->decompressor);
    memory_free(state);
    *codec = (struct chunk_codec){0};
}

struct sear_writer {
    int fd;
    char *path;
    struct chunk_codec codec;
    struct profile_encoder *encoder;
    struct buffer bytes;
};

struct sear_writer *sear_writer_create(int fd, const char *path)
{
    struct sear_writer *writer = memory_new(struct sear_writer);
    writer->fd = fd;
    writer->path = memory_copy_string(path);
    zstd_codec_init(&writer->codec, RECORDING_LEVEL);
    writer->encoder = profile_encoder_create(&writer->codec);
    return writer;
}

void sear_writer_destroy(struct sear_writer *writer)
{
    if (!writer)
        return;
    fd_close(&writer->fd);
    profile_encoder_destroy(writer->encoder);
    zstd_codec_deinit(&writer->codec);
    buffer_deinit(&writer->bytes);
    memory_free(writer->path);
    memory_free(writer);
}

static struct error *write_bytes(struct sear_writer *writer)
{
    int code = fd_write_all(writer->fd, writer->bytes.data, writer->bytes.size);
    writer->bytes.size = 0;
    return code ? error_from_system(code, "cannot write %s", writer->path) : NULL;
}

struct error *sear_writer_flush(struct sear_writer *writer, struct profile *profile, bool drop_rows)
{
    profile_encoder_write(writer->encoder, profile, &writer->bytes);
    if (drop_rows)
        profile_encoder_drop_written(writer->encoder, profile);
    return write_bytes(writer);
}

int sear_writer_fd(const struct sear_writer *writer)
{
    return writer->fd;
}

int sear_writer_move(struct sear_writer *writer, int fd)
{
    profile_encoder_forget_run(writer->encoder);
    return dup3(fd, writer->fd, O_CLOEXEC) < 0 ? errno : 0;
}

struct error *sear_writer_finish(struct sear_writer *writer, struct profile *profile)
{
    profile_encoder_finish(writer->encoder, profile, &writer->bytes);
    TRY(write_bytes(writer));
    int result = close(writer->fd);
    writer->fd = -1;
    return result < 0 && errno != EINTR ? error_from_system(errno, "cannot write %s", writer->path) : NULL;
}

void sear_file_encode(struct profile *profile, struct buffer *out)
{
    CLEANUP(zstd_codec_deinit) struct chunk_codec codec;
    zstd_codec_init(&codec, WHOLE_FILE_LEVEL);
    profile_encode(profile, &codec, out);
}
