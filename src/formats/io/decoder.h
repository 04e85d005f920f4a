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
    void (*release)(void *state);
    void *state; /* the library's */
};

enum { DECODER_DETECT_BYTES = 16 };

/* Sets up the decoder that data with this beginning needs. False if it needs none. */
bool decoder_init(struct decoder *decoder, struct slice start);
