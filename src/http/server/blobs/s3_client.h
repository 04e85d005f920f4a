/* Signed requests to one bucket, addressed by path. Thread-safe. The keys come from the environment alone, and the
 * endpoint has no default, so nothing is contacted that the operator has not named. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct s3_client;

/* A NULL `endpoint` comes from AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL. Sends nothing yet. */
struct error *s3_client_create(const char *endpoint, const char *bucket, struct s3_client **result) MUST_CHECK;
void s3_client_destroy(struct s3_client *client);

/* `target` follows the bucket in the URL, in the form that is signed: escaped, and with its query sorted. What may
 * pass is tried again. NoSuchKey gives ENOENT, and any other failure STORE_UNAVAILABLE. Appends to `content`. */
struct error *s3_client_send(struct s3_client *client, const char *method, const char *target, struct slice body,
                             struct buffer *content) MUST_CHECK;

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
