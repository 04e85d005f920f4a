#include "formats/io/protobuf.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
    if (!cursor_remaining(message))
        return false;
    struct cursor rest = *message;
    uint64_t tag = cursor_varint(&rest);
    *field = (struct protobuf_field){.number = (uint32_t)(tag >> 3), .bytes = cursor_sub(&rest, 0)};
    switch (tag & 7) {
    case WIRE_VARINT:
        field->value = cursor_varint(&rest);
        break;
    case WIRE_FIXED64:
        field->value = cursor_u64(&rest);
        break;
    case WIRE_FIXED32:
        field->value = cursor_u32(&rest);
        break;
    case WIRE_BYTES:
        field->has_bytes = true;
        field->bytes = cursor_sub(&rest, cursor_varint(&rest));
        break;
    default:
        cursor_fail(&rest);
    }
    if (rest.failed || !field->number || tag > UINT32_MAX) {
        cursor_fail(message);
        return false;
    }
    *message = rest;
    return true;
}

bool protobuf_read_repeated(struct protobuf_field *field, u64_vector *numbers)
{
    if (!field->has_bytes)
        vector_push(numbers, field->value);
    while (cursor_remaining(&field->bytes))
        vector_push(numbers, cursor_varint(&field->bytes));
    return !field->bytes.failed;
}

void protobuf_write_number(struct buffer *out, uint32_t number, uint64_t value)
{
    if (!value)
        return;
    buffer_append_varint(out, (uint64_t)number << 3 | WIRE_VARINT);
    buffer_append_varint(out, value);
}

void protobuf_write_bytes(struct buffer *out, uint32_t number, struct slice bytes)
{
    buffer_append_varint(out, (uint64_t)number << 3 | WIRE_BYTES);
    buffer_append_varint(out, bytes.size);
    buffer_append_slice(out, bytes);
}

void protobuf_write_nested(struct buffer *out, uint32_t number, struct buffer *content)
{
    protobuf_write_bytes(out, number, buffer_slice(content));
    content->size = 0;
}
