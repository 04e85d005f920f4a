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

struct gzip_decoder {
    struct decoder base;
    z_stream stream;
};

static struct error *gzip_step(struct decoder *decoder, struct slice *from, char *out, size_t *size)
{
    z_stream *stream = &((struct gzip_decoder *)decoder)->stream;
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

static void gzip_destroy(struct decoder *decoder)
{
    inflateEnd(&((struct gzip_decoder *)decoder)->stream);
    memory_free(decoder);
}

static struct decoder *gzip_create(void)
{
    struct gzip_decoder *gzip = memory_new(struct gzip_decoder);
    gzip->base = (struct decoder){.name = "gzip", .step = gzip_step, .destroy = gzip_destroy};
    /* If this fails, so does inflate(). */
    inflateInit2(&gzip->stream, 16 + MAX_WBITS);
    return &gzip->base;
}

struct zstd_decoder {
    struct decoder base;
    ZSTD_DCtx *context;
};

static struct error *zstd_step(struct decoder *decoder, struct slice *from, char *out, size_t *size)
{
    ZSTD_DCtx *context = ((struct zstd_decoder *)decoder)->context;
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

static void zstd_destroy(struct decoder *decoder)
{
    ZSTD_freeDCtx(((struct zstd_decoder *)decoder)->context);
    memory_free(decoder);
}

static struct decoder *zstd_create(void)
{
    struct zstd_decoder *zstd = memory_new(struct zstd_decoder);
    zstd->base = (struct decoder){.name = "zstd", .step = zstd_step, .destroy = zstd_destroy};
    zstd->context = ZSTD_createDCtx();
    if (zstd->context)
        ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax, LIMIT_ZSTD_WINDOW_BITS);
    return &zstd->base;
}

struct utf16_decoder {
    struct decoder base;
    iconv_t converter;
};

#define NO_CONVERTER ((iconv_t)-1)

static struct error *utf16_step(struct decoder *decoder, struct slice *from, char *out, size_t *size)
{
    iconv_t converter = ((struct utf16_decoder *)decoder)->converter;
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

static void utf16_destroy(struct decoder *decoder)
{
    iconv_t converter = ((struct utf16_decoder *)decoder)->converter;
    if (converter != NO_CONVERTER)
        iconv_close(converter);
    memory_free(decoder);
}

static struct decoder *utf16_create(const char *encoding)
{
    struct utf16_decoder *utf16 = memory_new(struct utf16_decoder);
    utf16->base = (struct decoder){"UTF-16", true, utf16_step, utf16_destroy};
    utf16->converter = iconv_open("UTF-8", encoding);
    return &utf16->base;
}

/* Whether it begins with ASCII text in UTF-16, whose low byte comes at `low` in each pair. */
static bool is_wide_ascii(struct slice start, size_t low)
{
    for (size_t at = 0; at < DECODER_DETECT_BYTES; at += 2)
        if (at + 2 > start.size || start.data[at + !low] || (signed char)start.data[at + low] < '\t')
            return false;
    return true;
}

struct decoder *decoder_create(struct slice start)
{
    if (slice_starts_with(start, "\x1f\x8b"))
        return gzip_create();
    struct cursor cursor = cursor_over(start.data, start.size);
    uint32_t magic = cursor_u32(&cursor);
    if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return zstd_create();
    if (slice_starts_with(start, "\xff\xfe") || is_wide_ascii(start, 0))
        return utf16_create("UTF-16LE");
    if (slice_starts_with(start, "\xfe\xff") || is_wide_ascii(start, 1))
        return utf16_create("UTF-16BE");
    return NULL;
}
