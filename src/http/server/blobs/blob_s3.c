/* Blobs as the objects below a prefix of an S3 bucket, which is addressed by path. */
#include <errno.h>
#include <pthread.h>
#include <sodium.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "http/common/http_client.h"
#include "http/common/secret.h"
#include "http/server/blobs/blobs.h"
#include "http/server/blobs/s3_document.h"

enum {
    DEFAULT_ATTEMPTS = 4,
    FIRST_BACKOFF_MS = 200,
    LONGEST_BACKOFF_MS = 5000,
    SILENCE_SECONDS = 10,
    RETRY_SECONDS = 20, /* no attempt starts later than this after the first */
};

#define UNRESERVED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

struct s3_client {
    struct blob_store store;
    char *bucket, *url, *token_header;
    char *prefix;   /* empty, or with a final slash */
    char *provider; /* as libcurl takes it */
    const char *key_id, *secret_key, *ca_path;
    uint64_t attempt_limit;
    pthread_mutex_t lock;
    VECTOR(struct http_client) idle;
};

static const char *advice_for(const char *code)
{
    static const char *const advice[][2] = {
        {"NoSuchBucket", "Create the bucket first."},
        {"InvalidAccessKeyId", "Check AWS_ACCESS_KEY_ID."},
        {"SignatureDoesNotMatch", "Check AWS_SECRET_ACCESS_KEY."},
        {"ExpiredToken", "Start again with a new AWS_SESSION_TOKEN."},
        {"AccessDenied", "The key needs s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket."},
        {"AuthorizationHeaderMalformed", "Check that AWS_REGION is the bucket's."},
        {"PermanentRedirect", "Check that the endpoint is that of the bucket's region."},
        {"RequestTimeTooSkewed", "Set this machine's clock."},
    };
    for (size_t i = 0; i < ARRAY_COUNT(advice); i++)
        if (strcmp(advice[i][0], code) == 0)
            return advice[i][1];
    return NULL;
}

/* Only the code is shown: the rest of a refusal may quote the request's credentials. */
static struct error *refusal(const struct s3_client *client, const struct http_reply *reply, bool *may_pass)
{
    CLEANUP(s3_document_deinit) struct s3_document document = {0};
    s3_document_parse(&document, buffer_slice(&reply->body));
    const char *code = s3_document_find(&document, "Code"), *advice = advice_for(code);
    unsigned status = reply->status;
    *may_pass = (status >= 500 && status != 501) || status == 408 || status == 429 ||
                strcmp(code, "RequestTimeout") == 0 || strcmp(code, "OperationAborted") == 0;
    if (status == 404 && strcmp(code, "NoSuchKey") == 0)
        return error_from_system(ENOENT, "the bucket %s lacks it", client->bucket);
    struct error *error =
        store_unavailable("the bucket %s answered with HTTP %u%s%.64s", client->bucket, status, *code ? " " : "", code);
    return advice ? error_advise(error, "%s", advice) : error;
}

/* After a failure that may pass, the next attempt gets a new connection, which may lead to another machine. */
static struct error *attempt(struct s3_client *client, const struct http_request *request, bool is_first,
                             struct http_reply *reply, bool *may_pass)
{
    pthread_mutex_lock(&client->lock);
    struct http_client connection = {client->ca_path};
    if (is_first && client->idle.count)
        connection = vector_pop(&client->idle);
    pthread_mutex_unlock(&client->lock);

    struct error *error = NULL, *cause = http_client_send(&connection, request, reply);
    *may_pass = cause && cause->kind != ERROR_UNSUPPORTED;
    if (cause)
        error = store_unavailable("cannot reach the bucket %s: %s", client->bucket, cause->message);
    else if (reply->status / 100 != 2)
        error = refusal(client, reply, may_pass);
    if (cause && !*may_pass)
        error_advise(error, "AWS_CA_BUNDLE names the authority that signed the certificate.");
    error_destroy(cause);

    if (*may_pass || !is_first) {
        http_client_deinit(&connection);
        return error;
    }
    pthread_mutex_lock(&client->lock);
    vector_push(&client->idle, connection);
    pthread_mutex_unlock(&client->lock);
    return error;
}

/* Exponential backoff with full jitter. */
static struct error *persist(struct s3_client *client, const struct http_request *request, struct http_reply *reply)
{
    int64_t deadline_ns = clock_now_ns() + RETRY_SECONDS * NS_PER_SECOND, backoff_ms = FIRST_BACKOFF_MS;
    for (uint64_t count = 1;; count++) {
        bool may_pass;
        struct error *error = attempt(client, request, count == 1, reply, &may_pass);
        int64_t pause_ms = random_below(backoff_ms) + MIN(MAX(reply->retry_after_s, 0), RETRY_SECONDS) * 1000;
        if (!may_pass || count >= client->attempt_limit || clock_now_ns() + pause_ms * NS_PER_MS > deadline_ns)
            return error;
        error_destroy(error);
        usleep((useconds_t)pause_ms * 1000);
        backoff_ms = MIN(backoff_ms * 2, LONGEST_BACKOFF_MS);
    }
}

/* `target` follows the bucket in the URL, in the form that is signed: escaped, and with its query sorted. What may
 * pass is tried again. NoSuchKey gives ENOENT, and any other failure STORE_UNAVAILABLE. Appends to `content`. */
static struct error *send_signed(struct s3_client *client, const char *method, const char *target, struct slice body,
                                 struct buffer *content)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)(body.data ?: ""), body.size);
    CLEANUP(buffer_deinit) struct buffer digest_header = {0};
    buffer_append_string(&digest_header, "x-amz-content-sha256: ");
    buffer_append_hex(&digest_header, digest, sizeof digest);
    const char *headers[] = {"Content-Type: application/octet-stream", buffer_string(&digest_header),
                             client->token_header, NULL};
    AUTO_FREE char *url = string_printf("%s%s", client->url, target);
    struct http_request request = {method,
                                   url,
                                   headers,
                                   body,
                                   SILENCE_SECONDS,
                                   .reply_limit = UINT32_MAX,
                                   .signing = {client->provider, client->key_id, client->secret_key}};
    CLEANUP(http_reply_deinit) struct http_reply reply = {0};
    TRY(persist(client, &request, &reply));
    if (content)
        buffer_append_slice(content, buffer_slice(&reply.body));
    return NULL;
}

static void append_escaped(struct buffer *out, const char *text, const char *kept)
{
    for (; *text; text++)
        buffer_printf(out, strchr(kept, *text) ? "%c" : "%%%02X", (unsigned char)*text);
}

static struct error *send_for(struct blob_store *store, const char *method, const char *key, struct slice body,
                              struct buffer *reply)
{
    struct s3_client *client = (struct s3_client *)store;
    CLEANUP(buffer_deinit) struct buffer target = {0};
    buffer_printf(&target, "/%s", client->prefix);
    append_escaped(&target, key, UNRESERVED "/");
    return send_signed(client, method, buffer_string(&target), body, reply);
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

static void take_objects(const struct s3_client *client, const struct s3_document *page, blob_list *blobs)
{
    struct slice key = {0};
    int64_t bytes = 0;
    vector_for_each (element, &page->elements) {
        if (strcmp(element->name, "Key") == 0)
            key = slice_from_string(element->text);
        else if (strcmp(element->name, "Size") == 0)
            bytes = strtoll(element->text, NULL, 10);
        else if (strcmp(element->name, "Contents") == 0 && key.size && !slice_ends_with(key, "/"))
            vector_push(blobs, {arena_copy(&blobs->text, slice_skip(key, strlen(client->prefix))), bytes});
    }
}

/* `token` is empty for the first page, and again after the last. */
static struct error *list_page(struct s3_client *client, const char *prefix, struct buffer *token, blob_list *blobs)
{
    CLEANUP(buffer_deinit) struct buffer target = {0};
    CLEANUP(buffer_deinit) struct buffer reply = {0};
    buffer_append_string(&target, token->size ? "?continuation-token=" : "?");
    append_escaped(&target, buffer_string(token), UNRESERVED);
    buffer_printf(&target, "%slist-type=2&max-keys=1000&prefix=", token->size ? "&" : "");
    append_escaped(&target, prefix, UNRESERVED);
    TRY(send_signed(client, "GET", buffer_string(&target), (struct slice){0}, &reply));

    CLEANUP(s3_document_deinit) struct s3_document page = {0};
    if (!s3_document_parse(&page, buffer_slice(&reply)) ||
        strcmp(vector_last(&page.elements)->name, "ListBucketResult") != 0)
        return store_unavailable("the endpoint's answer is not an S3 listing");
    bool goes_on = strcmp(s3_document_find(&page, "IsTruncated"), "true") == 0;
    const char *next = goes_on ? s3_document_find(&page, "NextContinuationToken") : "";
    if (goes_on && (!*next || slice_is(buffer_slice(token), next)))
        return store_unavailable("the endpoint cut the listing short, and gave no way to go on");
    take_objects(client, &page, blobs);
    token->size = 0;
    buffer_append_string(token, next);
    return NULL;
}

static struct error *list(struct blob_store *store, const char *folder, blob_list *blobs)
{
    struct s3_client *client = (struct s3_client *)store;
    AUTO_FREE char *prefix = string_printf("%s%s/", client->prefix, folder);
    CLEANUP(buffer_deinit) struct buffer token = {0};
    do
        TRY(error_wrap(list_page(client, prefix, &token, blobs), "cannot list the blobs"));
    while (token.size);
    return NULL;
}

static void destroy(struct blob_store *store)
{
    struct s3_client *client = (struct s3_client *)store;
    vector_for_each (connection, &client->idle)
        http_client_deinit(connection);
    vector_deinit(&client->idle);
    memory_free(client->bucket);
    memory_free(client->prefix);
    memory_free(client->url);
    memory_free(client->token_header);
    memory_free(client->provider);
    memory_free(client);
}

static struct error *check_variables(uint64_t *attempt_limit)
{
    static const char *const sent[] = {"AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"};
    if (!http_client_can_sign)
        return error_create(ERROR_UNSUPPORTED, "S3 needs a sear that was built with libcurl 7.75 or later");
    if (!environment_get("AWS_ACCESS_KEY_ID") || !environment_get("AWS_SECRET_ACCESS_KEY"))
        return error_create(ERROR_USAGE, "--blobs needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    for (size_t i = 0; i < ARRAY_COUNT(sent); i++)
        if (strpbrk(environment_get(sent[i]) ?: "", " \t\r\n"))
            return error_create(ERROR_USAGE, "%s has white space in it", sent[i]);
    const char *attempts = environment_get("AWS_MAX_ATTEMPTS");
    if (attempts && (!slice_to_u64(slice_from_string(attempts), 10, attempt_limit) || !*attempt_limit))
        return error_create(ERROR_USAGE, "AWS_MAX_ATTEMPTS is not a number above 0");
    return NULL;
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
    endpoint = endpoint ?: environment_get("AWS_ENDPOINT_URL_S3") ?: environment_get("AWS_ENDPOINT_URL");
    if (!endpoint)
        return error_advise(error_create(ERROR_USAGE, "--blobs needs --s3-endpoint or AWS_ENDPOINT_URL"),
                            "Amazon's is https://s3.REGION.amazonaws.com.");
    TRY(http_check_url("the S3 endpoint", endpoint, true));
    if (strpbrk(endpoint, "@?#"))
        return error_create(ERROR_USAGE, "the S3 endpoint cannot have a user, a password or a query");
    uint64_t attempt_limit = DEFAULT_ATTEMPTS;
    TRY(check_variables(&attempt_limit));

    struct slice prefix = slice_from_string(url + strlen("s3://")), name;
    slice_split(&prefix, '/', &name);
    char *bucket = memory_copy_text(name.data, name.size);
    const char *token = environment_get("AWS_SESSION_TOKEN");
    struct s3_client *client = memory_new(struct s3_client);
    *client = (struct s3_client){
        .store = {put, get, remove_blob, list, destroy, .is_remote = true},
        .bucket = bucket,
        .prefix = string_printf("%.*s%s", SLICE_ARGUMENTS(prefix), !prefix.size || slice_ends_with(prefix, "/") ? "" : "/"),
        .url = string_printf("%s%s%s", endpoint, slice_ends_with(slice_from_string(endpoint), "/") ? "" : "/", bucket),
        .token_header = token ? string_printf("x-amz-security-token: %s", token) : NULL,
        .provider =
            string_printf("aws:amz:%s:s3", environment_get("AWS_REGION") ?: environment_get("AWS_DEFAULT_REGION") ?: "us-east-1"),
        .key_id = environment_get("AWS_ACCESS_KEY_ID"),
        .secret_key = environment_get("AWS_SECRET_ACCESS_KEY"),
        .ca_path = environment_get("AWS_CA_BUNDLE"),
        .attempt_limit = attempt_limit,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *store = &client->store;
    return NULL;
}
