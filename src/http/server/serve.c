#include "http/server/serve.h"

#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console/console.h"
#include "http/common/http_client.h"
#include "http/server/api/application.h"
#include "http/server/core/background.h"
#include "http/server/maintenance/maintenance.h"
#include "http/server/store/tokens.h"

enum { FAILURES_PER_SECOND = 20, LEAST_BODY_BUDGET = 64 << 20 };

static void server_deinit(struct server *server)
{
    background_destroy(server->background);
    store_deinit(&server->store);
    sandbox_deinit(&server->sandbox);
    rate_limit_deinit(&server->by_token);
    rate_limit_deinit(&server->failures_by_address);
    statistics_deinit(&server->statistics);
    memory_free(server->url);
}

static struct error *check_settings(struct server_settings *settings)
{
    if (settings->repair)
        return error_create(ERROR_USAGE, "--repair is for `sear server verify`");
    if (!settings->certificate != !settings->key)
        return error_create(ERROR_USAGE, "--cert and --key go together");
    if (settings->task_time_ns < NS_PER_MS || settings->request_timeout_ns < NS_PER_MS || !settings->task_memory ||
        !settings->max_upload)
        return error_create(ERROR_USAGE,
                            "--task-time, --task-memory, --request-timeout and --max-upload must be above 0");
    if (settings->webhook)
        TRY(http_check_url("the webhook", settings->webhook, true));
    return settings->public_url ? http_check_url("--public-url", settings->public_url, true) : NULL;
}

static struct error *open_store(struct server *server)
{
    const struct server_settings *settings = server->settings;
    if (!settings->catalog)
        TRY(store_claim_folder(settings->data));
    TRY(maintenance_open_store(settings, &server->store));
    AUTO_FREE char *path = string_printf("%s/admin.token", settings->data);
    bool is_new;
    TRY(tokens_ensure_admin(server->store.catalog, path, settings->new_admin_token, &is_new));
    AUTO_FREE char *line = string_printf("sear: the admin token is in %s\n", path);
    if (is_new || (isatty(STDERR_FILENO) && access(path, F_OK) == 0))
        error_destroy(console_write(STDERR_FILENO, slice_from_string(line)));
    return NULL;
}

/* An address without a port gets the usual one. */
static struct error *listen_on(const char *address, struct listener *listener)
{
    const char *colon = strrchr(address, ':');
    bool has_port = (colon && !strchr(colon, ']')) || (*address && !address[strspn(address, "0123456789")]);
    AUTO_FREE char *whole = string_printf("%s%s", address, has_port ? "" : ":" SERVER_DEFAULT_PORT);
    return listener_open(listener, whole);
}

static struct error *wait_for_the_end(const struct server *server, const sigset_t *endings)
{
    for (siginfo_t signal = {0}; sigwaitinfo(endings, &signal) < 0 || signal.si_signo == SIGCHLD;)
        if (signal.si_pid == server->sandbox.pid && signal.si_code != CLD_STOPPED && signal.si_code != CLD_CONTINUED)
            return error_create(ERROR_FAILED, "the process that reads profiles has ended, so the server stops");
    return NULL;
}

static struct error *serve(struct server *server, const struct listener *listener, const sigset_t *endings)
{
    const struct server_settings *settings = server->settings;
    AUTO_FREE char *own_url =
        string_printf("%s://%s:%u", settings->certificate ? "https" : "http", listener->host, listener->port);
    struct slice url = slice_from_string(settings->public_url ?: own_url);
    server->url = memory_copy_text(url.data, url.size - slice_ends_with(url, "/"));
    if (!listener->is_loopback && !settings->certificate && !slice_starts_with(url, "https:"))
        console_warn("other machines can reach this address without TLS; give --cert and --key, or use a proxy");
    TRY(background_start(server));

    struct http_application application = application_for(server);
    struct http_options options = {settings->certificate, settings->key, settings->request_timeout_ns,
                                   (size_t)MAX(MIN(settings->max_upload, INT64_MAX / 2) * 2, LEAST_BODY_BUDGET)};
    struct http_server *http;
    struct error *error = http_server_create(listener, &options, &application, &http);
    AUTO_FREE char *line = string_printf("%s\n", own_url);
    if (!error) {
        error_destroy(console_write(STDOUT_FILENO, slice_from_string(line)));
        error = wait_for_the_end(server, endings);
    }
    http_server_destroy(http);
    return error;
}

struct error *server_run(struct invocation *invocation)
{
    struct server_settings *settings = invocation->settings;
    TRY(maintenance_complete_settings(settings));
    umask(077);
    if (invocation->operand_count == 1 && strcmp(invocation->operands[0], "migrate") == 0)
        return maintenance_migrate(settings);
    if (invocation->operand_count == 1 && strcmp(invocation->operands[0], "verify") == 0)
        return maintenance_verify(settings);
    if (invocation->operand_count)
        return error_advise(error_create(ERROR_USAGE, "sear server has no action '%s'", invocation->operands[0]),
                            "See `sear server --help`.");
    TRY(check_settings(settings));

    CLEANUP(server_deinit)
    struct server server = {
        settings,
        .store.lock_fd = -1,
        .by_token = RATE_LIMIT(settings->rate_limit),
        .failures_by_address = RATE_LIMIT(FAILURES_PER_SECOND),
        .statistics.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    TRY(sandbox_init(&server.sandbox, (struct sandbox_limits){settings->task_time_ns, settings->task_memory}));

    /* Else glibc learns to keep large bodies in its threads' arenas, and never gives them back. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);

    /* Blocked before any thread starts, so that only this one takes them. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);

    TRY(open_store(&server));
    CLEANUP(listener_deinit) struct listener listener = {.fd = -1};
    TRY(listen_on(settings->listen, &listener));
    return serve(&server, &listener, &endings);
}
