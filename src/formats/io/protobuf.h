/* The wire format of protocol buffers: a message is a run of numbered fields.
 *
 *     for (struct protobuf_field field; protobuf_next(&message, &field);)
 *         if (field.number == 1)
 *             id = field.value;
 *     if (message.failed) ...
 *
 * Groups, which no profile format uses, count as damage. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vector.h"

struct protobuf_field {
    uint32_t number;
    bool has_bytes;      /* a string, a message or a packed list; else a number */
    uint64_t value;      /* 0 with `has_bytes` */
    struct cursor bytes; /* empty without `has_bytes` */
};

/* False at the end of the message, or at damage, which marks `message` as failed at the start of that field. */
bool protobuf_next(struct cursor *message, struct protobuf_field *field);

/* Appends a repeated field's numbers, packed or not. False if they are damaged. */
bool protobuf_read_repeated(struct protobuf_field *field, u64_vector *numbers);

/* Leaves out a 0, which is what readers assume. */
void protobuf_write_number(struct buffer *out, uint32_t number, uint64_t value);

void protobuf_write_bytes(struct buffer *out, uint32_t number, struct slice bytes);

/* Moves a finished message or packed list from `content` to a field of `out`. */
void protobuf_write_nested(struct buffer *out, uint32_t number, struct buffer *content);
