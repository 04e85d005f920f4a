#include "http/server/blobs/s3_client.h"

#include <errno.h>
#include <pthread.h>
#include <sodium.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "http/common/http_client.h"
#include "http/common/secret.h"
#include "http/server/sql/database.h"

enum {
    DEFAULT_ATTEMPTS = 4,
    FIRST_BACKOFF_MS = 200,
    LONGEST_BACKOFF_MS = 5000,
    SILENCE_SECONDS = 10,
    RETRY_SECONDS = 20, /* no attempt starts later than this after the first */
};

struct s3_client {
    char *bucket, *url, *token_header;
    char *provider; /* as libcurl takes it */
    const char *key_id, *secret_key, *ca_path;
    uint64_t attempt_limit;
    pthread_mutex_t lock;
    VECTOR(struct http_client) idle;
};

static struct error *check_variables(uint64_t *attempt_limit)
{
    static const char *const sent[] = {"AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"};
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

struct error *s3_client_create(const char *endpoint, const char *bucket, struct s3_client **result)
{
    endpoint = endpoint ?: environment_get("AWS_ENDPOINT_URL_S3") ?: environment_get("AWS_ENDPOINT_URL");
    if (!endpoint)
        return error_advise(error_create(ERROR_USAGE, "--blobs needs --s3-endpoint or AWS_ENDPOINT_URL"),
                            "Amazon's is https://s3.REGION.amazonaws.com.");
    TRY(http_check_url("the S3 endpoint", endpoint, true));
    if (strpbrk(endpoint, "@?#"))
        return error_create(ERROR_USAGE, "the S3 endpoint cannot have a user, a password or a query");
    uint64_t attempt_limit = DEFAULT_ATTEMPTS;
    TRY(check_variables(&attempt_limit));
    const char *token = environment_get("AWS_SESSION_TOKEN");
    struct s3_client *client = *result = memory_new(struct s3_client);
    *client = (struct s3_client){
        .bucket = memory_copy_string(bucket),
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
    return NULL;
}

void s3_client_destroy(struct s3_client *client)
{
    vector_for_each (connection, &client->idle)
        http_client_deinit(connection);
    vector_deinit(&client->idle);
    memory_free(client->bucket);
    memory_free(client->url);
    memory_free(client->token_header);
    memory_free(client->provider);
    memory_free(client);
}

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

struct error *s3_client_send(struct s3_client *client, const char *method, const char *target, struct slice body,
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
