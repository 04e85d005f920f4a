/* Small JSON messages, read strictly. */
#pragma once

#include "formats/import/json/json_reader.h"

/* `text` must be one object. Errors are ERROR_USAGE. Whether or not it fails, call json_document_deinit(). */
struct error *json_parse_object(struct slice text, struct json_document *document) MUST_CHECK;

/* A member's text up to any NUL, which lasts as long as the document; "" unless it is a string. */
static inline const char *json_member_string(const struct json_value *object, const char *key)
{
    return json_member_text(object, key).data;
}

/* Visits an array's items. `array` is evaluated twice. */
#define json_for_each(item, array)                                                                                     \
    for (const struct json_value *item = json_item(array, 0), *item##_end = item + json_length(array);                 \
         item < item##_end; item++)
