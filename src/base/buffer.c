#include "base/buffer.h"

#include <stdio.h>

void buffer_deinit(struct buffer *buffer)
{
    memory_free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t needed = extra < SIZE_MAX - buffer->size ? buffer->size + extra + 1 : SIZE_MAX;
    size_t ample = MAX(buffer->capacity + buffer->capacity / 2, 64);
    buffer->capacity = MAX(needed, ample);
    buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

void buffer_append_le(struct buffer *buffer, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        buffer_append_char(buffer, (char)value);
}

void buffer_append_repeated(struct buffer *buffer, char c, size_t count)
{
    memset(buffer_reserve(buffer, count), c, count);
    buffer->size += count;
}

void buffer_append_u64(struct buffer *buffer, uint64_t value)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    buffer_append(buffer, digits + start, sizeof digits - start);
}

void buffer_append_i64(struct buffer *buffer, int64_t value)
{
    if (value < 0)
        buffer_append_char(buffer, '-');
    buffer_append_u64(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_append_decimal(struct buffer *buffer, int64_t value, unsigned scale)
{
    for (; scale && value % 10 == 0; scale--)
        value /= 10;
    size_t start = buffer->size + (value < 0);
    buffer_append_i64(buffer, value);
    if (!scale)
        return;

    /* Pad with zeros in front until a digit stands before the point, then open a gap for the point. */
    size_t digits = buffer->size - start;
    size_t padding = digits > scale ? 0 : scale + 1 - digits;
    buffer_reserve(buffer, padding + 1);
    memmove(buffer->data + start + padding, buffer->data + start, digits);
    memset(buffer->data + start, '0', padding);
    char *point = buffer->data + buffer->size + padding - scale;
    memmove(point + 1, point, scale);
    *point = '.';
    buffer->size += padding + 1;
}

void buffer_append_hex(struct buffer *buffer, const void *data, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = data;
    for (size_t i = 0; i < size; i++) {
        buffer_append_char(buffer, digits[bytes[i] >> 4]);
        buffer_append_char(buffer, digits[bytes[i] & 15]);
    }
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *out = buffer_reserve(buffer, 32);
    size_t room = buffer->capacity - buffer->size;
    int length = vsnprintf(out, room, format, arguments);
    if (length > 0) {
        if ((size_t)length >= room)
            vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, again);
        buffer->size += (size_t)length;
    }
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    BUFFER_PRINT_ARGUMENTS(buffer, format);
}

void buffer_consume(struct buffer *buffer, size_t count)
{
    if (!count)
        return;
    buffer->size -= count;
    memmove(buffer->data, buffer->data + count, buffer->size);
}

const char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

char *buffer_take_string(struct buffer *buffer)
{
    buffer_string(buffer);
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

char *string_printf(const char *format, ...)
{
    struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    return buffer_take_string(&text);
}
