#include "options/services/settings.h"

#define FIELD(name) offsetof(struct server_settings, name)

static const struct option_spec serving_options[] = {
    {"data", 0, "DIR", "where everything is kept (sear-data)", option_store_string, FIELD(data)},
    {"listen", 0, "ADDRESS", "HOST:PORT, HOST or PORT (127.0.0.1:" SERVER_DEFAULT_PORT "); port 0 is any free one",
     option_store_string, FIELD(listen)},
    {"cert", 0, "FILE", "serve TLS with this certificate chain, in PEM", option_store_string, FIELD(certificate)},
    {"key", 0, "FILE", "its private key", option_store_string, FIELD(key)},
    {"public-url", 0, "URL", "the address for links, behind a proxy", option_store_string, FIELD(public_url)},
    {"webhook", 0, "URL", "post each flagged change here ($SEAR_WEBHOOK)", option_store_string, FIELD(webhook)},
    {"flag-above", 0, "PERCENT", "flag a significant change only if it is this much of the total (5)",
     option_store_number, FIELD(flag_percent)},
    {"new-admin-token", 0, NULL, "revoke the token 'admin', and write a new one", option_store_true,
     FIELD(new_admin_token)},
    {0},
};

static const struct option_spec store_options[] = {
    {"catalog", 0, "URL", "keep the catalog in PostgreSQL: postgres://USER@HOST/DATABASE ($SEAR_CATALOG)",
     option_store_string, FIELD(catalog)},
    {"blobs", 0, "URL", "keep the profiles in S3: s3://BUCKET/PREFIX ($SEAR_BLOBS)", option_store_string, FIELD(blobs)},
    {"s3-endpoint", 0, "URL", "the S3 service ($AWS_ENDPOINT_URL)", option_store_string, FIELD(s3_endpoint)},
    {"repair", 0, NULL, "with verify: remove stray blobs, and profiles whose blobs are lost", option_store_true,
     FIELD(repair)},
    {0},
};

static const struct option_spec limit_options[] = {
    {"keep-for", 0, "D", "remove a profile this long after its upload (90d); 0 for never", option_store_duration,
     FIELD(keep_ns)},
    {"keep-bytes", 0, "SIZE", "remove the oldest profiles beyond this (20G); 0 for no limit", option_store_size,
     FIELD(keep_bytes)},
    {"max-upload", 0, "SIZE", "of one upload (128M)", option_store_size, FIELD(max_upload)},
    {"rate-limit", 0, "N", "requests a second, for each token (500); 0 for no limit", option_store_integer,
     FIELD(rate_limit), .maximum = 1000000},
    {"request-timeout", 0, "D", "for a request's headers, and for a pause in its body (10s)", option_store_duration,
     FIELD(request_timeout_ns)},
    {"task-time", 0, "D", "for reading an upload, a merge or a comparison (60s)", option_store_duration,
     FIELD(task_time_ns)},
    {"task-memory", 0, "SIZE", "for each of those (2G)", option_store_size, FIELD(task_memory)},
    {0},
};

static const struct option_spec token_options[] = {
    {"role", 0, "ROLE", "of a new token (read)", option_store_string, FIELD(role),
     (const char *const[]){"admin", "read", "upload", NULL}},
    {"json", 0, NULL, "print the server's answer", option_store_true, FIELD(json)},
    {0},
};

const struct command server_command = {
    .name = "server",
    .rank = 72,
    .operands = "[token new NAME | token list | token revoke NAME | migrate | verify]",
    .summary = "keep, share and compare profiles: the service that agents report to",
    .description = "Serves until Ctrl-C, and prints its address. The first start writes an admin token to\n"
                   "DIR/admin.token. With `token`, it manages the tokens of a running server instead.\n"
                   "`migrate` copies the store in DIR to --catalog and --blobs, which any number of servers can\n"
                   "share. `verify` checks that a store's catalog and blobs agree.\n\n"
                   "  sear server\n"
                   "  sear server --data /var/lib/sear --listen 0.0.0.0:443 --cert cert.pem --key key.pem\n"
                   "  sear server --catalog postgres://sear@db/sear --blobs s3://profiles/sear\n"
                   "  sear server token new ci --role upload",
    .groups = (const struct option_group[]){{"Serving", serving_options},
                                            {"Several servers", store_options},
                                            {"Limits", limit_options},
                                            {"Tokens", token_options},
                                            CLIENT_OPTION_GROUP(struct server_settings),
                                            {0}},
    .settings_size = sizeof(struct server_settings),
    .defaults =
        &(const struct server_settings){
            .data = "sear-data",
            .listen = "127.0.0.1",
            .keep_ns = NS_PER_SECOND * 3600 * 24 * 90,
            .keep_bytes = INT64_C(20) << 30,
            .flag_percent = 5,
            .max_upload = 128 << 20,
            .rate_limit = 500,
            .request_timeout_ns = 10 * NS_PER_SECOND,
            .task_time_ns = 60 * NS_PER_SECOND,
            .task_memory = INT64_C(2) << 30,
            .role = "read",
        },
};
