/* A growable run of bytes, for text and binary output. All zeros is an empty buffer. */
#pragma once

#include <stdarg.h>

#include "base/memory.h"
#include "base/slice.h"

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_deinit(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and a NUL, and returns where they go. The caller adds to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (UNLIKELY(extra >= buffer->capacity - buffer->size))
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (!size)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

static inline void buffer_append_char(struct buffer *buffer, char c)
{
    *buffer_reserve(buffer, 1) = c;
    buffer->size++;
}

static inline void buffer_append_string(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_slice(struct buffer *buffer, struct slice text)
{
    buffer_append(buffer, text.data, text.size);
}

/* Unsigned LEB128, which is also the varint of protocol buffers. */
static inline void buffer_append_varint(struct buffer *buffer, uint64_t value)
{
    char *start = buffer_reserve(buffer, 10), *out = start;
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    buffer->size += (size_t)(out - start);
}

/* The low `size` bytes of `value`, little-endian. */
void buffer_append_le(struct buffer *buffer, uint64_t value, size_t size);

void buffer_append_repeated(struct buffer *buffer, char c, size_t count);

/* In decimal digits; much faster than buffer_printf. */
void buffer_append_u64(struct buffer *buffer, uint64_t value);
void buffer_append_i64(struct buffer *buffer, int64_t value);

/* `value` divided by 10 to the power of `scale`, exactly, with no trailing zeros. */
void buffer_append_decimal(struct buffer *buffer, int64_t value, unsigned scale);

/* Two lower-case digits for each byte. */
void buffer_append_hex(struct buffer *buffer, const void *data, size_t size);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Removes the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer->data ? buffer->data : "", buffer->size};
}

/* The content with a NUL after it. Valid until the buffer changes. */
const char *buffer_string(struct buffer *buffer);

/* The same, but the caller owns it, and the buffer is left empty. */
char *buffer_take_string(struct buffer *buffer);

/* A new string that the caller owns. */
char *string_printf(const char *format, ...) PRINTF_LIKE(1, 2);

/* In a variadic function whose last named parameter is `format`: appends what that and the other arguments give. */
#define BUFFER_PRINT_ARGUMENTS(buffer, format)                                                                         \
    do {                                                                                                               \
        va_list arguments_;                                                                                            \
        va_start(arguments_, format);                                                                                  \
        buffer_vprintf(buffer, format, arguments_);                                                                    \
        va_end(arguments_);                                                                                            \
    } while (0)
