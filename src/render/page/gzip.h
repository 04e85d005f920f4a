/* Native builds only. */
#pragma once

#include "base/buffer.h"

/* Both append `bytes` as one gzip member. The second is several times as fast, and its result a little larger. */
void gzip_compress(struct slice bytes, struct buffer *out);
void gzip_compress_quickly(struct slice bytes, struct buffer *out);
