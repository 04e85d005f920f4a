/* Reads an import's JSON into values. The items of chosen arrays are handed over one by one and then forgotten, so that
 * memory need not follow the size of the file. */
#pragma once

#include "formats/import/importer.h"
#include "formats/import/json/json_value.h"

/* An array whose items are streamed. In the document it is left empty. */
struct json_stream {
    const char *key; /* under which it lies; "" for the document itself, or an item of an array */
    size_t depth;    /* how many arrays and objects are around it */
    struct error *(*take)(void *context, const struct json_value *item);
};

struct json_document {
    struct json_value root;
    bool is_cut; /* it ends, or is damaged, before its last bracket. All that was open has been closed */
    struct arena memory;
};

/* `streams` ends with an entry without `take`, and may be NULL. A cut or damage is no error: it is marked in `import`,
 * and what came before it is kept. A document that is an array may end after any item, as traces do. */
struct error *json_document_read(struct json_document *document, struct import *import,
                                 const struct json_stream *streams, void *context) MUST_CHECK;

void json_document_deinit(struct json_document *document);

/* The first character after white space, or 0. */
char json_first_character(struct slice start);

/* `start` from the line on which its JSON begins, past a title or a tool's chatter; all of it if no line does. */
struct slice json_find_start(struct slice start);
