/* Names and labels. Any printable UTF-8 will do: they are only ever used as text. Errors are ERROR_USAGE. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "render/json/json.h"

enum { NAME_LIMIT = 128, LABEL_LIMIT = 384, LABEL_COUNT_LIMIT = 32 };

bool name_is_printable(struct slice text);

/* `what` is the name's role in the message, such as "the agent's name". */
struct error *name_check(const char *what, struct slice name) MUST_CHECK;

/* A copy of at most `limit` bytes, in which what cannot be printed is a space. For text that is not worth refusing. */
const char *name_clean(struct arena *memory, struct slice text, size_t limit);

/* Adds the line KEY=VALUE to `labels`, unless the key is there. */
struct error *labels_add(struct buffer *labels, struct slice key, struct slice value) MUST_CHECK;

/* The same from "KEY=VALUE". */
struct error *labels_add_pair(struct buffer *labels, struct slice pair) MUST_CHECK;

/* Takes the next line of such labels from `rest`. */
bool labels_next(struct slice *rest, struct slice *key, struct slice *value);

/* As an object. */
void labels_write_json(struct json *json, const char *name, struct slice labels);

/* Percent-encodes, for a URL's path or query. */
void url_append_encoded(struct buffer *url, struct slice text);

/* Appends ?NAME=VALUE or &NAME=VALUE, unless `value` is NULL. */
void url_append_parameter(struct buffer *url, const char *name, const char *value);
