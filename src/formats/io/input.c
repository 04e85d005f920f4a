#include "formats/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/progress.h"
#include "formats/io/limits.h"
#include "formats/text/scan.h"
#include "render/text/text.h"

enum { BLOCK_BYTES = 128 << 10, PIPE_BYTES = 1 << 20, LONGEST_CHARACTER = 4, DECODER_DETECT_BYTES = 16 };

/* Until a pipe has given this much, the wait is for its writer, which may be using the terminal. */
enum { QUIET_PIPE_BYTES = 16 << 20 };

/* A layer that an input may be wrapped in: gzip, zstd or UTF-16. */
struct decoder {
    const char *name;
    bool is_whole; /* the bytes so far end where the data may end */

    /* Takes bytes from the front of `from`, and writes at most `*size` bytes, which is 4 or more; `*size` is then how
     * many it wrote. Doing neither means that it needs more bytes than `from` has. */
    struct error *(*step)(struct decoder *decoder, struct slice *from, char *out, size_t *size);
    void (*release)(void *state);
    void *state; /* the library's */
};

static struct error *gzip_step(struct decoder *decoder, struct slice *from, char *out, size_t *size)
{
    z_stream *stream = decoder->state;
    if (decoder->is_whole) {
        /* Another member may follow, or the zeros with which tapes and tar pad a file. */
        while (from->size && !from->data[0])
            *from = slice_skip(*from, 1);
        if (!from->size) {
            *size = 0;
            return NULL;
        }
        inflateReset(stream);
    }
    stream->next_in = (const Bytef *)from->data;
    stream->avail_in = (uInt)MIN(from->size, UINT_MAX);
    stream->next_out = (Bytef *)out;
    stream->avail_out = (uInt)MIN(*size, UINT_MAX);
    int status = inflate(stream, Z_NO_FLUSH);
    *from = slice_skip(*from, (size_t)((const char *)stream->next_in - from->data));
    *size = (size_t)((char *)stream->next_out - out);
    decoder->is_whole = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
        return NULL;
    return error_create(ERROR_BAD_INPUT, "%s", stream->msg ? stream->msg : zError(status));
}

static void gzip_release(void *stream)
{
    inflateEnd(stream);
    memory_free(stream);
}

static struct error *zstd_step(struct decoder *decoder, struct slice *from, char *out, size_t *size)
{
    ZSTD_DCtx *context = decoder->state;
    ZSTD_inBuffer source = {from->data, from->size, 0};
    ZSTD_outBuffer target = {out, *size, 0};
    *size = 0;
    if (!context)
        return error_from_system(ENOMEM, "cannot start");
    size_t status = ZSTD_decompressStream(context, &target, &source);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        return error_advise(error_create(ERROR_BAD_INPUT, "its window is larger than the limit of %d MiB",
                                         1 << (LIMIT_ZSTD_WINDOW_BITS - 20)),
                            "If you trust the file: zstd -dc --long=31 FILE | sear COMMAND -");
    if (ZSTD_isError(status))
        return error_create(ERROR_BAD_INPUT, "%s", ZSTD_getErrorName(status));
    if (source.pos || target.pos)
        decoder->is_whole = status == 0;
    *from = slice_skip(*from, source.pos);
    *size = target.pos;
    return NULL;
}

static void zstd_release(void *context)
{
    ZSTD_freeDCtx(context);
}

static int32_t utf16_unit(const char *bytes, bool is_little_endian)
{
    return (uint8_t)bytes[is_little_endian] << 8 | (uint8_t)bytes[!is_little_endian];
}

/* iconv() would load code from the machine, which the portable file cannot. */
static struct error *utf16_step(struct decoder *decoder, struct slice *from, char *out, size_t *size)
{
    enum { FIRST_HALF = 0xd800, SECOND_HALF = 0xdc00, HALF_MASK = 0xfc00 };
    const bool is_little_endian = *(const bool *)decoder->state;
    size_t room = *size;
    for (*size = 0; from->size >= 2 && room - *size >= TEXT_LONGEST_CHARACTER;) {
        int32_t character = utf16_unit(from->data, is_little_endian);
        bool is_pair = (character & HALF_MASK) == FIRST_HALF;
        if (is_pair && from->size < 4)
            break;
        int32_t last = is_pair ? utf16_unit(from->data + 2, is_little_endian) : character;
        if (is_pair != ((last & HALF_MASK) == SECOND_HALF))
            return error_create(ERROR_BAD_INPUT, "half a surrogate pair");
        if (is_pair)
            character = 0x10000 + ((character - FIRST_HALF) << 10) + last - SECOND_HALF;
        *size += text_put_character(character, out + *size);
        *from = slice_skip(*from, is_pair ? 4 : 2);
    }
    return NULL;
}

/* Whether it begins with ASCII text in UTF-16, whose low byte comes at `low` in each pair. */
static bool is_wide_ascii(struct slice start, size_t low)
{
    for (size_t at = 0; at < DECODER_DETECT_BYTES; at += 2)
        if (at + 2 > start.size || start.data[at + !low] || (signed char)start.data[at + low] < '\t')
            return false;
    return true;
}

static bool is_zstd(struct slice start)
{
    struct cursor cursor = cursor_over(start.data, start.size);
    uint32_t magic = cursor_u32(&cursor);
    return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

/* Sets up the decoder that data with this beginning needs. False if it needs none. */
static bool decoder_init(struct decoder *decoder, struct slice start)
{
    bool is_little_endian = slice_starts_with(start, "\xff\xfe") || is_wide_ascii(start, 0);
    if (slice_starts_with(start, "\x1f\x8b")) {
        *decoder = (struct decoder){"gzip", false, gzip_step, gzip_release, memory_new(z_stream)};
        /* If this fails, so does inflate(). */
        inflateInit2(decoder->state, 16 + MAX_WBITS);
    } else if (is_zstd(start)) {
        *decoder = (struct decoder){"zstd", false, zstd_step, zstd_release, ZSTD_createDCtx()};
        if (decoder->state)
            ZSTD_DCtx_setParameter(decoder->state, ZSTD_d_windowLogMax, LIMIT_ZSTD_WINDOW_BITS);
    } else if (is_little_endian || slice_starts_with(start, "\xfe\xff") || is_wide_ascii(start, 1)) {
        *decoder = (struct decoder){"UTF-16", true, utf16_step, memory_free, memory_new(bool)};
        *(bool *)decoder->state = is_little_endian;
    } else {
        return false;
    }
    return true;
}

/* Its bytes come from `fd`, or from `inner` through `decoder`, or are all in `window` from the start. */
struct input {
    char *name;
    int fd;
    uint64_t file_size; /* 0 unless `fd` is a regular file */
    bool is_announced;
    struct input *inner;
    struct decoder decoder;

    struct slice window; /* read, and not yet consumed */
    struct buffer storage, cleaned_line;
    struct slice mapping;
    uint64_t produced; /* the offset of the window's end */
    uint64_t line_number;
    bool ended, cut, line_is_open, cleans_lines;
    struct error *error;
};

void input_fail(struct input *input, struct error *error)
{
    if (input->error)
        error_destroy(error);
    else
        input->error = error;
    input->ended = true;
}

static void report_progress(struct input *input)
{
    if (!input->is_announced && (input->file_size || input->produced >= QUIET_PIPE_BYTES)) {
        progress_begin("reading %.*s", SLICE_ARGUMENTS(slice_basename(slice_from_string(input->name))));
        input->is_announced = true;
    }
    progress_count(input->produced, input->file_size);
}

static size_t read_descriptor(struct input *input, char *out, size_t size)
{
    report_progress(input);
    ssize_t count;
    do
        count = read(input->fd, out, size);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        input_fail(input, error_from_system(errno, "cannot read"));
    return count < 0 ? 0 : (size_t)count;
}

static struct error *check_expansion(const struct input *input)
{
    const struct input *stored = input;
    while (stored->inner)
        stored = stored->inner;
    if (input->produced <= LIMIT_EXPANSION_FLOOR || input->produced / LIMIT_EXPANSION <= input_offset(stored))
        return NULL;
    struct error *error =
        error_create(ERROR_BAD_INPUT, "at offset %" PRIu64 " it has expanded past the limit of %d times its size",
                     input_offset(stored), LIMIT_EXPANSION);
    return error_advise(error, "If you trust the file, decompress it first, or into a pipe.");
}

static size_t read_decoded(struct input *input, char *out, size_t room)
{
    struct decoder *decoder = &input->decoder;
    for (;;) {
        struct slice offered = input_peek(input->inner, LONGEST_CHARACTER), rest = offered;
        size_t size = room;
        struct error *error = decoder->step(decoder, &rest, out, &size);
        input_consume(input->inner, offered.size - rest.size);
        error = error_wrap(error, "damaged %s data before offset %" PRIu64, decoder->name, input_offset(input->inner));
        if (error || (error = check_expansion(input)))
            input_fail(input, error);
        if (size || error)
            return size;
        if (rest.size == offered.size) {
            input->cut = rest.size || !decoder->is_whole;
            return 0;
        }
    }
}

/* New bytes, past the window. `room` is LONGEST_CHARACTER or more. */
static size_t produce(struct input *input, char *out, size_t room)
{
    size_t size = input->inner ? read_decoded(input, out, room) : read_descriptor(input, out, room);
    input->produced += size;
    input->ended |= !size;
    return size;
}

struct slice input_peek(struct input *input, size_t wanted)
{
    if (input->window.size >= wanted || input->ended)
        return input->window;
    struct buffer *storage = &input->storage;
    buffer_consume(storage, storage->size - input->window.size);
    while (storage->size < wanted && !input->ended)
        storage->size += produce(input, buffer_reserve(storage, BLOCK_BYTES), BLOCK_BYTES);
    return input->window = buffer_slice(storage);
}

void input_consume(struct input *input, size_t size)
{
    input->window = slice_skip(input->window, size);
}

struct error *input_peek_for_parser(struct input *input, uint64_t token_offset, struct slice *block)
{
    uint64_t unfinished = input_offset(input) - MIN(token_offset, input_offset(input));
    size_t size = unfinished > LIMIT_LINE_BYTES ? 0 : MAX(BLOCK_BYTES, unfinished);
    *block = slice_take(input_peek(input, size), size);
    return size ? NULL : error_wrap(input_too_long(), "a value");
}

bool input_next_block(struct input *input, struct slice *block)
{
    *block = input_peek(input, 1);
    input_consume(input, block->size);
    return block->size;
}

size_t input_read(struct input *input, void *out, size_t size)
{
    size_t done = 0;
    while (done < size && (input->window.size || !input->ended)) {
        if (!input->window.size && size - done >= LONGEST_CHARACTER) {
            done += produce(input, (char *)out + done, size - done);
            continue;
        }
        struct slice held = slice_take(input_peek(input, 1), size - done);
        memcpy((char *)out + done, held.data, held.size);
        input_consume(input, held.size);
        done += held.size;
    }
    return done;
}

static void map_rest(struct input *input)
{
    struct stat status;
    if (input->fd < 0 || input->ended || fstat(input->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    off_t position = lseek(input->fd, 0, SEEK_CUR);
    if (position < (off_t)input->window.size || position >= status.st_size)
        return;
    const char *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, input->fd, 0);
    if (data == MAP_FAILED)
        return;
    input->mapping = (struct slice){data, (size_t)status.st_size};
    input->window = slice_skip(input->mapping, (size_t)position - input->window.size);
    input->produced += (uint64_t)(status.st_size - position);
    report_progress(input);
    input->ended = true;
}

struct error *input_read_all(struct input *input, struct slice *bytes)
{
    map_rest(input);
    *bytes = input_peek(input, LIMIT_WHOLE_INPUT_BYTES + 1);
    if (!input->ended) {
        struct error *error = error_create(ERROR_BAD_INPUT, "it is larger than the limit of %d GiB for this format",
                                           (int)(LIMIT_WHOLE_INPUT_BYTES >> 30));
        return error_advise(error, "A plain file, not compressed and not in a pipe, has no such limit.");
    }
    input_consume(input, bytes->size);
    return input_take_error(input);
}

struct error *input_too_long(void)
{
    return error_create(ERROR_BAD_INPUT, "longer than the limit of %d MiB", LIMIT_LINE_BYTES >> 20);
}

bool input_next_line(struct input *input, struct slice *line)
{
    for (size_t size = 0;; input_peek(input, input->window.size + 1)) {
        const char *start = input->window.data, *end = start + input->window.size;
        const char *line_end = line_find_end(start + size, end);
        size = (size_t)(line_end - start);
        if (size > LIMIT_LINE_BYTES) {
            input_fail(input, error_wrap(input_too_long(), "line %" PRIu64, input->line_number + 1));
            input_consume(input, input->window.size);
            return false;
        }
        /* A CR at the window's end may have an LF to come. */
        if (!input->ended && (line_end == end || (line_end + 1 == end && *line_end == '\r')))
            continue;
        if (start == end)
            return false;
        *line = slice_between(start, line_end);
        input->window = slice_between(line_skip_end(line_end, end), end);
        input->line_is_open = line_end == end;
        input->line_number++;
        if (input->cleans_lines)
            *line = text_clean_pasted(*line, &input->cleaned_line);
        return true;
    }
}

void input_clean_lines(struct input *input)
{
    input->cleans_lines = true;
}

static struct input *input_create(const char *name)
{
    struct input *input = memory_new(struct input);
    *input = (struct input){.name = memory_copy_string(name), .fd = -1, .window = SLICE("")};
    return input;
}

/* Wraps `input` in the decoders that it needs. */
static struct input *unpack(struct input *input)
{
    struct decoder decoder;
    for (int layers = 0; decoder_init(&decoder, input_peek(input, DECODER_DETECT_BYTES)); layers++) {
        struct input *outer = input_create(input->name);
        outer->inner = input;
        outer->decoder = decoder;
        input = outer;
        if (layers == LIMIT_COMPRESSION_LAYERS)
            input_fail(input, error_create(ERROR_BAD_INPUT, "packed in more than the limit of %d layers", layers));
    }
    while (slice_starts_with(input_peek(input, 3), "\xef\xbb\xbf"))
        input_consume(input, 3);
    return input;
}

struct error *input_open(const char *path, struct input **input)
{
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_system(errno, "cannot open %s", name);
    /* A larger pipe wakes both of its ends less often. Anything else refuses this. */
    fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
    struct input *stored = input_create(name);
    stored->fd = fd;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        stored->file_size = (uint64_t)status.st_size;
    *input = unpack(stored);
    return NULL;
}

struct input *input_from_memory(const char *name, struct slice bytes)
{
    struct input *input = input_create(name);
    input->window = bytes.size ? bytes : SLICE("");
    input->produced = bytes.size;
    input->ended = true;
    return unpack(input);
}

void input_destroy_at(struct input **outermost)
{
    for (struct input *input = *outermost, *inner; input; input = inner) {
        inner = input->inner;
        if (inner)
            input->decoder.release(input->decoder.state);
        if (input->mapping.size)
            munmap((void *)input->mapping.data, input->mapping.size);
        fd_close(&input->fd);
        buffer_deinit(&input->storage);
        buffer_deinit(&input->cleaned_line);
        error_destroy(input->error);
        memory_free(input->name);
        memory_free(input);
    }
}

const char *input_name(const struct input *input)
{
    return input->name;
}

uint64_t input_line_number(const struct input *input)
{
    return input->line_number;
}

bool input_line_is_open(const struct input *input)
{
    return input->line_is_open;
}

uint64_t input_offset(const struct input *input)
{
    return input->produced - input->window.size;
}

bool input_was_cut(const struct input *input)
{
    while (input && !input->cut)
        input = input->inner;
    return input;
}

struct error *input_take_error(struct input *input)
{
    /* The innermost fault is the cause of the others. */
    struct error *error = NULL;
    for (; input; input = input->inner) {
        if (input->error) {
            error_destroy(error);
            error = input->error;
            input->error = NULL;
        }
    }
    return error;
}
