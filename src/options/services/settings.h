/* The commands that need a server, and their settings. sear has them for its help, man pages and completions, and to
 * check a command line; sear-http runs them. */
#pragma once

#include "formats/import/load.h"
#include "options/command.h"

extern const struct command server_command, upload_command, agent_command, schedule_command;

#define SERVER_DEFAULT_PORT "7327"

/* How to reach a server. What is NULL comes from the environment. */
struct client_settings {
    const char *server, *token_file, *ca;
};

extern const struct option_spec client_options[];

#define CLIENT_OPTION_GROUP(type)                                                                                      \
    {                                                                                                                  \
        "Reaching the server", client_options, offsetof(type, client)                                                  \
    }

struct server_settings {
    const char *data, *listen, *certificate, *key, *public_url, *webhook;
    bool new_admin_token;
    int64_t keep_ns, keep_bytes;
    double flag_percent;
    int64_t max_upload, rate_limit, request_timeout_ns, task_time_ns, task_memory;

    const char *catalog, *blobs, *s3_endpoint;
    bool repair; /* for `sear server verify` */

    /* For `sear server token`. */
    struct client_settings client;
    const char *role;
    bool json;
};

struct upload_settings {
    struct client_settings client;
    struct load_options input;
    const char *service, *time;
    string_vector labels;
    bool with_source, json;
};

struct agent_settings {
    struct client_settings client;
    bool json;
    const char *data, *host;
    string_vector resolvers; /* NAME=PATH */
    string_vector labels, debug_dirs;
    int64_t poll_ns, spool_bytes;
};

struct schedule_settings {
    struct client_settings client;
    bool json;
    const char *agent, *service;
    string_vector labels;
    int64_t every_ns, for_ns, rate_hz;
    bool waits;
    const char *pid, *process, *cgroup, *resolver;
    bool all;
};
