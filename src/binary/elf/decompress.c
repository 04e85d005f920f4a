#include "binary/elf/decompress.h"

#include <elf.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/cursor.h"

/* Older elf.h lacks the second. */
enum { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2 };

/* Deflate cannot pass about 1,030 to 1, and debug sections come nowhere near it under any method. */
enum { MAX_RATIO = 2048, USUAL_RATIO = 8, MAX_XZ_SIZE = 1 << 28, XZ_STEP = 1 << 16 };

/* MADV_POPULATE_WRITE, which older headers lack. Linux before 5.14 refuses it, and no harm is done. */
enum { POPULATE_WRITE = 23 };

static struct error *damaged(const struct elf_section *section)
{
    return error_create(ERROR_BAD_INPUT, "section %s at offset %" PRIu64 ": its compressed data is damaged",
                        section->name, section->offset);
}

static bool is_gnu_style(const struct elf_section *section)
{
    return slice_starts_with(slice_from_string(section->name), ".zdebug") && slice_starts_with(section->bytes, "ZLIB");
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return (section->flags & SHF_COMPRESSED) || is_gnu_style(section);
}

static bool inflate_exactly(struct slice stored, void *content, size_t size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool whole = decompressor && libdeflate_zlib_decompress(decompressor, stored.data, stored.size, content, size,
                                                            NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return whole;
}

/* NULL on failure: a section too large for this machine must cost only its names. Pages are cheaper all at once than
 * by a fault for each, but the size is only a claim. Huge pages take several times as long in a virtual machine that
 * hands its free memory back to the host. */
static char *allocate_section(size_t size, size_t stored_size)
{
    char *bytes = malloc(size + 1);
    size_t lead = (uintptr_t)bytes % (size_t)getpagesize();
    if (bytes)
        madvise(bytes - lead, lead + MIN(size, stored_size * USUAL_RATIO), POPULATE_WRITE);
    return bytes;
}

struct error *elf_section_decompress(const struct elf_section *section, struct slice *content)
{
    struct cursor cursor = cursor_over(section->bytes.data, section->bytes.size);
    uint32_t method = cursor_u32(&cursor);
    uint64_t size;
    if (is_gnu_style(section)) {
        method = COMPRESSION_ZLIB;
        size = __builtin_bswap64(cursor_u64(&cursor));
    } else {
        cursor_skip(&cursor, 4);
        size = cursor_u64(&cursor);
        cursor_skip(&cursor, 8);
    }
    struct slice stored = cursor_slice(&cursor, cursor_remaining(&cursor));
    if (cursor.failed || size / MAX_RATIO > stored.size)
        return damaged(section);
    if (method != COMPRESSION_ZLIB && method != COMPRESSION_ZSTD)
        return error_create(ERROR_UNSUPPORTED, "section %s at offset %" PRIu64 ": unknown compression %u",
                            section->name, section->offset, method);

    char *bytes = allocate_section(size, stored.size);
    if (!bytes)
        return error_create(ERROR_FAILED, "section %s: no memory for its %" PRIu64 " bytes", section->name, size);
    if (method == COMPRESSION_ZLIB ? !inflate_exactly(stored, bytes, size)
                                   : ZSTD_decompress(bytes, size, stored.data, stored.size) != size) {
        free(bytes);
        return damaged(section);
    }
    *content = (struct slice){bytes, size};
    return NULL;
}

struct error *elf_section_decompress_xz(const struct elf_section *section, struct buffer *content)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_XZ_SIZE, 0);
    stream.next_in = (const uint8_t *)section->bytes.data;
    stream.avail_in = section->bytes.size;
    while (status == LZMA_OK && content->size < MAX_XZ_SIZE) {
        stream.next_out = (uint8_t *)buffer_reserve(content, XZ_STEP);
        stream.avail_out = XZ_STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        content->size += XZ_STEP - stream.avail_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END ? NULL : damaged(section);
}
