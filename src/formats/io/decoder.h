/* The layers that an input may be wrapped in: gzip, zstd and UTF-16. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct decoder {
    const char *name;
    bool is_whole; /* the bytes so far end where the data may end */

    /* Takes bytes from the front of `from`, and writes at most `*size` bytes, which is 4 or more; `*size` is then how
     * many it wrote. Doing neither means that it needs more bytes than `from` has. */
    struct error *(*step)(struct decoder *decoder, struct slice *from, char *out, size_t *size);
    void (*destroy)(struct decoder *decoder);
};

enum { DECODER_DETECT_BYTES = 16 };

/* The decoder that data with this beginning needs, or NULL. */
struct decoder *decoder_create(struct slice start);
