/* The XML of S3's replies. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

/* The elements of an XML reply in the order that they end, each with the text after its last child. */
struct s3_element {
    const char *name, *text;
};

struct s3_document {
    VECTOR(struct s3_element) elements;
    struct arena memory;
};

/* False if it is not well-formed. Start with all zeros. */
bool s3_document_parse(struct s3_document *document, struct slice xml);
void s3_document_deinit(struct s3_document *document);

/* The text of the first element of that name, or "". */
const char *s3_document_find(const struct s3_document *document, const char *name);
