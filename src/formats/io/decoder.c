#include "formats/io/decoder.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <zstd.h>
#include <zstd_errors.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "formats/io/limits.h"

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

#define NO_CONVERTER ((iconv_t)-1)

static struct error *utf16_step(struct decoder *decoder, struct slice *from, char *out, size_t *size)
{
    iconv_t converter = decoder->state;
    char *source = (char *)from->data;
    size_t room = *size;
    *size = 0;
    if (converter == NO_CONVERTER)
        return error_create(ERROR_UNSUPPORTED, "this system's iconv cannot read it");
    char *target = out;
    bool invalid = iconv(converter, &source, &from->size, &target, &room) == (size_t)-1 && errno == EILSEQ;
    from->data = source;
    *size = (size_t)(target - out);
    return invalid ? error_create(ERROR_BAD_INPUT, "half a surrogate pair") : NULL;
}

static void utf16_release(void *converter)
{
    if (converter != NO_CONVERTER)
        iconv_close(converter);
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

bool decoder_init(struct decoder *decoder, struct slice start)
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
        *decoder = (struct decoder){"UTF-16", true, utf16_step, utf16_release,
                                    iconv_open("UTF-8", is_little_endian ? "UTF-16LE" : "UTF-16BE")};
    } else {
        return false;
    }
    return true;
}
