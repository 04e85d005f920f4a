#include "render/page/gzip.h"

#include <libdeflate.h>

enum { FASTEST_LEVEL = 1, USUAL_LEVEL = 6 };

static void compress_at(int level, struct slice bytes, struct buffer *out)
{
    /* So that running out of memory is reported as everywhere else. */
    libdeflate_set_memory_allocator(memory_alloc, memory_free);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    size_t room = libdeflate_gzip_compress_bound(compressor, bytes.size);
    char *start = buffer_reserve(out, room);
    out->size += libdeflate_gzip_compress(compressor, bytes.data, bytes.size, start, room);
    libdeflate_free_compressor(compressor);
}

void gzip_compress(struct slice bytes, struct buffer *out)
{
    compress_at(USUAL_LEVEL, bytes, out);
}

void gzip_compress_quickly(struct slice bytes, struct buffer *out)
{
    compress_at(FASTEST_LEVEL, bytes, out);
}
