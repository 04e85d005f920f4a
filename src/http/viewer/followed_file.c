#include "http/viewer/followed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/io/sear_file.h"
#include "profile/chunk_frame.h"

enum { ANSWER_SIZE = 16 << 20 };

static bool append_bytes(int fd, uint64_t offset, size_t size, struct buffer *out)
{
    bool is_whole = pread(fd, buffer_reserve(out, size), size, (off_t)offset) == (ssize_t)size;
    out->size += is_whole ? size : 0;
    return is_whole;
}

struct error *followed_file_init(struct followed_file *file, const char *path)
{
    *file = (struct followed_file){path, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .generation = 1};
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return error_from_system(errno, "cannot follow %s", path);
    zstd_codec_init(&file->codec, 0);
    CLEANUP(buffer_deinit) struct buffer start = {0};
    if (S_ISREG(status.st_mode) &&
        (!append_bytes(file->fd, 0, FILE_MAGIC_SIZE, &start) || profile_encoding_detect(buffer_slice(&start))))
        return NULL;
    return error_advise(error_create(ERROR_BAD_INPUT, "cannot follow %s: it is not a .sear file", path),
                        "--follow takes the file that sear record is writing.");
}

void followed_file_deinit(struct followed_file *file)
{
    fd_close(&file->fd);
    zstd_codec_deinit(&file->codec);
}

/* The open descriptor keeps its inode from being reused. */
static void follow_path(struct followed_file *file)
{
    struct stat named, held;
    if (stat(file->path, &named) != 0 || !S_ISREG(named.st_mode) || fstat(file->fd, &held) != 0 ||
        (named.st_dev == held.st_dev && named.st_ino == held.st_ino))
        return;
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    close(file->fd);
    file->fd = fd;
    file->generation++;
}

/* Clears `has_more` if the chunk is not whole yet. */
static struct error *read_chunk(struct followed_file *file, struct file_place *place, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer stored = {0};
    struct chunk_header header;
    if (!(place->has_more = append_bytes(file->fd, place->offset, CHUNK_HEADER_SIZE, &stored)))
        return NULL;
    if (!chunk_header_read(stored.data, &header) || MAX(header.stored_size, header.raw_size) > CHUNK_MAX_SIZE)
        return error_create(ERROR_BAD_INPUT, "a chunk's header is damaged");
    stored.size = 0;
    if (!(place->has_more = append_bytes(file->fd, place->offset + CHUNK_HEADER_SIZE, header.stored_size, &stored)))
        return NULL;
    struct slice payload = buffer_slice(&stored);
    if (chunk_checksum(payload.data, payload.size) != header.payload_checksum)
        return error_create(ERROR_BAD_INPUT, "a chunk fails its checksum");

    CLEANUP(buffer_deinit) struct buffer raw = {0};
    if (header.compression == CHUNK_ZSTD) {
        if (!file->codec.decompress(file->codec.context, payload, buffer_reserve(&raw, header.raw_size),
                                    header.raw_size))
            return error_create(ERROR_BAD_INPUT, "the compressed data is damaged");
        payload = (struct slice){raw.data, header.raw_size};
        header.compression = CHUNK_PLAIN;
    }
    chunk_append(out, header, payload);
    place->offset += CHUNK_HEADER_SIZE + header.stored_size;
    place->is_finished = header.type == CHUNK_END;
    place->has_more = !place->is_finished;
    return NULL;
}

struct error *followed_file_read(struct followed_file *file, struct file_place *place, struct buffer *out)
{
    follow_path(file);
    *place = (struct file_place){file->generation, place->generation == file->generation ? place->offset : 0};
    if (!place->offset) {
        if (!append_bytes(file->fd, 0, FILE_HEADER_SIZE, out))
            return NULL;
        place->offset = FILE_HEADER_SIZE;
    }
    do {
        struct error *error = read_chunk(file, place, out);
        TRY(error_wrap(error, "cannot read %s: offset %" PRIu64, file->path, place->offset));
    } while (place->has_more && out->size < ANSWER_SIZE);
    return NULL;
}
