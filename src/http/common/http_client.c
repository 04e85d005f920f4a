#include "http/common/http_client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <sodium.h>
#include <strings.h>

enum { CONNECT_SECONDS = 10, DEFAULT_TIMEOUT_SECONDS = 30, REPLY_LIMIT = 64 << 20 };

#define CAN_SIGN CURL_AT_LEAST_VERSION(7, 75, 0)
const bool http_client_can_sign = CAN_SIGN;

struct url_facts {
    bool is_plain, is_secure, is_loopback;
};

struct error *http_client_prepare(void)
{
    if (sodium_init() < 0 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_create(ERROR_FAILED, "cannot start libsodium and libcurl");
    return NULL;
}

void http_client_deinit(struct http_client *client)
{
    curl_easy_cleanup(client->handle);
    client->handle = NULL;
}

void http_reply_deinit(struct http_reply *reply)
{
    buffer_deinit(&reply->body);
    *reply = (struct http_reply){0};
}

/* libcurl itself resolves "localhost" to loopback. */
static bool is_loopback(const char *host)
{
    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

static struct url_facts examine(const char *url)
{
    struct url_facts facts = {0};
    CURLU *parts = curl_url();
    char *scheme = NULL, *host = NULL;
    if (parts && !curl_url_set(parts, CURLUPART_URL, url, 0) && !curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) &&
        !curl_url_get(parts, CURLUPART_HOST, &host, 0))
        facts = (struct url_facts){strcmp(scheme, "http") == 0, strcmp(scheme, "https") == 0, is_loopback(host)};
    curl_free(scheme);
    curl_free(host);
    curl_url_cleanup(parts);
    return facts;
}

struct error *http_check_url(const char *what, const char *url, bool allow_plain)
{
    struct url_facts facts = examine(url);
    if (!facts.is_plain && !facts.is_secure)
        return error_create(ERROR_USAGE, "%s is not an http:// or https:// URL", what);
    if (facts.is_secure || facts.is_loopback || allow_plain)
        return NULL;
    return error_advise(error_create(ERROR_USAGE, "%s is plain HTTP, which is allowed only to loopback", what),
                        "Use https://. The server takes --cert and --key, and --ca trusts your own authority.");
}

struct reply_sink {
    struct buffer *body;
    size_t limit;
};

static size_t take_reply(char *data, UNUSED size_t one, size_t size, void *context)
{
    const struct reply_sink *sink = context;
    if (sink->body->size + size > sink->limit)
        return 0;
    buffer_append(sink->body, data, size);
    return size;
}

static int on_progress(void *context, UNUSED curl_off_t to_get, UNUSED curl_off_t got, UNUSED curl_off_t to_send,
                       UNUSED curl_off_t sent)
{
    const struct http_client *client = context;
    return client->is_interrupted && client->is_interrupted(client->context);
}

static void configure(struct http_client *client, const struct http_request *request)
{
    CURL *handle = client->handle;
    curl_easy_setopt(handle, CURLOPT_URL, request->url);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "sear/" SEAR_VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)(request->stall_timeout_s ?: DEFAULT_TIMEOUT_SECONDS));
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, client);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    if (request->body.data) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body.data);
    }
    if (request->signing.provider) {
#if CAN_SIGN
        curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, request->signing.provider);
#endif
        curl_easy_setopt(handle, CURLOPT_USERNAME, request->signing.key_id);
        curl_easy_setopt(handle, CURLOPT_PASSWORD, request->signing.secret_key);
    }
    if (client->ca_path) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, client->ca_path);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    /* Through a proxy, plain HTTP would leave the machine after all. */
    if (examine(request->url).is_loopback)
        curl_easy_setopt(handle, CURLOPT_PROXY, "");
}

static struct error *failure(CURLcode code, const char *detail)
{
    bool is_lasting = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    struct error *error =
        error_create(is_lasting ? ERROR_UNSUPPORTED : ERROR_FAILED, "%s", *detail ? detail : curl_easy_strerror(code));
    return is_lasting ? error_advise(error, "--ca or SEAR_CA names the authority that signed the certificate.") : error;
}

struct error *http_client_send(struct http_client *client, const struct http_request *request, struct http_reply *reply)
{
    http_reply_deinit(reply);
    if (!client->handle && !(client->handle = curl_easy_init()))
        return error_create(ERROR_FAILED, "cannot start libcurl");
    CURL *handle = client->handle;
    struct curl_slist *headers = NULL;
    for (const char *const *header = request->headers; header && *header; header++)
        headers = curl_slist_append(headers, *header);
    char detail[CURL_ERROR_SIZE] = "";
    configure(client, request);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_reply);
    struct reply_sink sink = {&reply->body, request->reply_limit ?: REPLY_LIMIT};
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &sink);

    CURLcode code = curl_easy_perform(handle);
    long status = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &retry_after_s);
    curl_easy_reset(handle);
    curl_slist_free_all(headers);
    if (code != CURLE_OK)
        return failure(code, detail);
    reply->status = (unsigned)status;
    reply->retry_after_s = retry_after_s;
    return NULL;
}
