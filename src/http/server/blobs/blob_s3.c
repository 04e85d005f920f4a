/* Blobs as the objects below a prefix of an S3 bucket. */
#include <errno.h>

#include "http/server/blobs/blobs.h"
#include "http/server/blobs/s3_client.h"

#define UNRESERVED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

struct blob_bucket {
    struct blob_store store;
    struct s3_client *client;
    char *prefix; /* empty, or with a final slash */
};

static void append_escaped(struct buffer *out, const char *text, const char *kept)
{
    for (; *text; text++)
        buffer_printf(out, strchr(kept, *text) ? "%c" : "%%%02X", (unsigned char)*text);
}

static struct error *send_for(struct blob_store *store, const char *method, const char *key, struct slice body,
                              struct buffer *reply)
{
    struct blob_bucket *bucket = (struct blob_bucket *)store;
    CLEANUP(buffer_deinit) struct buffer target = {0};
    buffer_printf(&target, "/%s", bucket->prefix);
    append_escaped(&target, key, UNRESERVED "/");
    return s3_client_send(bucket->client, method, buffer_string(&target), body, reply);
}

static struct error *put(struct blob_store *store, const char *key, struct slice content)
{
    return error_wrap(send_for(store, "PUT", key, content.size ? content : SLICE(""), NULL), "cannot store the blob %s",
                      key);
}

static struct error *get(struct blob_store *store, const char *key, struct buffer *content)
{
    return error_wrap(send_for(store, "GET", key, (struct slice){0}, content), "cannot read the blob %s", key);
}

static struct error *remove_blob(struct blob_store *store, const char *key)
{
    struct error *error = send_for(store, "DELETE", key, (struct slice){0}, NULL);
    if (error && error->system_code != ENOENT)
        return error_wrap(error, "cannot remove the blob %s", key);
    error_destroy(error);
    return NULL;
}

static void take_objects(const struct blob_bucket *bucket, const struct s3_document *page, blob_list *blobs)
{
    struct slice key = {0};
    int64_t bytes = 0;
    vector_for_each (element, &page->elements) {
        if (strcmp(element->name, "Key") == 0)
            key = slice_from_string(element->text);
        else if (strcmp(element->name, "Size") == 0)
            bytes = strtoll(element->text, NULL, 10);
        else if (strcmp(element->name, "Contents") == 0 && key.size && !slice_ends_with(key, "/"))
            vector_push(blobs, {arena_copy(&blobs->text, slice_skip(key, strlen(bucket->prefix))), bytes});
    }
}

/* `token` is empty for the first page, and again after the last. */
static struct error *list_page(struct blob_bucket *bucket, const char *prefix, struct buffer *token, blob_list *blobs)
{
    CLEANUP(buffer_deinit) struct buffer target = {0};
    CLEANUP(buffer_deinit) struct buffer reply = {0};
    buffer_append_string(&target, token->size ? "?continuation-token=" : "?");
    append_escaped(&target, buffer_string(token), UNRESERVED);
    buffer_printf(&target, "%slist-type=2&max-keys=1000&prefix=", token->size ? "&" : "");
    append_escaped(&target, prefix, UNRESERVED);
    TRY(s3_client_send(bucket->client, "GET", buffer_string(&target), (struct slice){0}, &reply));

    CLEANUP(s3_document_deinit) struct s3_document page = {0};
    if (!s3_document_parse(&page, buffer_slice(&reply)) ||
        strcmp(vector_last(&page.elements)->name, "ListBucketResult") != 0)
        return store_unavailable("the endpoint's answer is not an S3 listing");
    bool goes_on = strcmp(s3_document_find(&page, "IsTruncated"), "true") == 0;
    const char *next = goes_on ? s3_document_find(&page, "NextContinuationToken") : "";
    if (goes_on && (!*next || slice_is(buffer_slice(token), next)))
        return store_unavailable("the endpoint cut the listing short, and gave no way to go on");
    take_objects(bucket, &page, blobs);
    token->size = 0;
    buffer_append_string(token, next);
    return NULL;
}

static struct error *list(struct blob_store *store, const char *folder, blob_list *blobs)
{
    struct blob_bucket *bucket = (struct blob_bucket *)store;
    AUTO_FREE char *prefix = string_printf("%s%s/", bucket->prefix, folder);
    CLEANUP(buffer_deinit) struct buffer token = {0};
    do
        TRY(error_wrap(list_page(bucket, prefix, &token, blobs), "cannot list the blobs"));
    while (token.size);
    return NULL;
}

static void destroy(struct blob_store *store)
{
    struct blob_bucket *bucket = (struct blob_bucket *)store;
    s3_client_destroy(bucket->client);
    memory_free(bucket->prefix);
    memory_free(bucket);
}

/* Dots and empty parts would be resolved away on their way to the server. */
static bool is_plain_path(const char *path)
{
    for (struct slice rest = slice_from_string(path), part; slice_split(&rest, '/', &part);)
        if (!part.size || slice_is(part, ".") || slice_is(part, ".."))
            return false;
    return *path && !path[strspn(path, UNRESERVED "/")];
}

struct error *blob_store_open_s3(const char *url, const char *endpoint, struct blob_store **store)
{
    if (!slice_starts_with(slice_from_string(url), "s3://") || !is_plain_path(url + strlen("s3://")))
        return error_advise(error_create(ERROR_USAGE, "--blobs is not s3://BUCKET or s3://BUCKET/PREFIX"),
                            "Both may have letters, digits and - . _ ~, and the prefix slashes too.");
    struct slice prefix = slice_from_string(url + strlen("s3://")), name;
    slice_split(&prefix, '/', &name);
    AUTO_FREE char *bucket_name = memory_copy_text(name.data, name.size);
    struct s3_client *client;
    TRY(s3_client_create(endpoint, bucket_name, &client));
    struct blob_bucket *bucket = memory_new(struct blob_bucket);
    *bucket = (struct blob_bucket){
        {put, get, remove_blob, list, destroy, .is_remote = true},
        client,
        string_printf("%.*s%s", SLICE_ARGUMENTS(prefix), !prefix.size || slice_ends_with(prefix, "/") ? "" : "/"),
    };
    *store = &bucket->store;
    return NULL;
}
