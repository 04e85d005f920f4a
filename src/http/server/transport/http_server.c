#include <errno.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number_format.h"
#include "http/server/transport/server_state.h"

enum { CONNECTION_LIMIT = 20000, SPARE_DESCRIPTORS = 256, PEM_LIMIT = 1 << 20, FAREWELL_MS = 2000 };

static void on_connection(void *context, struct MHD_Connection *connection, void **watch,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;
    if (event != MHD_CONNECTION_NOTIFY_STARTED) {
        watch_remove(*watch);
        return;
    }
    *watch = watch_add(server->watchdog, connection);
    watch_set(*watch, clock_now_ns() + server->options.timeout_ns, false);
}

/* libmicrohttpd would only say that it could not start. */
static struct error *read_credentials(struct http_server *server)
{
    const struct http_options *options = &server->options;
    TRY(file_read(options->certificate_path, PEM_LIMIT, &server->certificate));
    TRY(file_read(options->key_path, PEM_LIMIT, &server->key));
    gnutls_certificate_credentials_t credentials;
    int code = gnutls_certificate_allocate_credentials(&credentials);
    if (code >= 0) {
        gnutls_datum_t certificate = {(uint8_t *)server->certificate.data, (unsigned)server->certificate.size};
        gnutls_datum_t key = {(uint8_t *)server->key.data, (unsigned)server->key.size};
        code = gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(credentials);
    }
    if (code >= 0)
        return NULL;
    struct slice cause = slice_from_string(gnutls_strerror(code));
    cause.size -= slice_ends_with(cause, ".");
    return error_advise(error_create(ERROR_FAILED, "cannot use %s with %s: %.*s", options->certificate_path,
                                     options->key_path, SLICE_ARGUMENTS(cause)),
                        "Give a certificate chain and its unencrypted key, both in PEM.");
}

static unsigned connection_limit(void)
{
    struct rlimit limit = {1024, 1024};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return (unsigned)MIN(limit.rlim_cur - MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 2), CONNECTION_LIMIT);
}

static struct error *start_daemon(struct http_server *server, const struct listener *listener, unsigned thread_count)
{
    bool uses_tls = server->options.certificate_path;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)buffer_string(&server->certificate)},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)buffer_string(&server->key)},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END},
    };
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, fcntl(listener->fd, F_DUPFD_CLOEXEC, 0)}, /* the daemon closes it */
        {MHD_OPTION_THREAD_POOL_SIZE, thread_count},
        {MHD_OPTION_CONNECTION_LIMIT, connection_limit()},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS + server->options.timeout_ns / NS_PER_SECOND},
        {MHD_OPTION_ARRAY, 0, uses_tls ? tls : &tls[ARRAY_COUNT(tls) - 1]},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (uses_tls ? MHD_USE_TLS : 0);
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, transaction_continue, server, MHD_OPTION_ARRAY, options,
                                      MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_URI_LOG_CALLBACK,
                                      transaction_begin, server, MHD_OPTION_NOTIFY_COMPLETED, transaction_end, server,
                                      MHD_OPTION_END);
    return server->daemon ? NULL : error_from_system(errno, "cannot start the HTTP server");
}

struct error *http_server_create(const struct listener *listener, const struct http_options *options,
                                 const struct http_application *application, struct http_server **result)
{
    struct http_server *server = *result = memory_new(struct http_server);
    server->options = *options;
    server->application = application;
    pthread_mutex_init(&server->stop_lock, NULL);
    if (options->certificate_path)
        TRY(read_credentials(server));
    server->timeout_complaint =
        string_printf("{\"error\":\"the request is too slow: its headers and each pause have a limit of %s "
                      "(--request-timeout), and its body must average %d KiB a second\"}\n",
                      format_duration(options->timeout_ns).text, LEAST_BYTES_PER_SECOND / 1024);
    TRY(watchdog_create(server->timeout_complaint, &server->watchdog));

    /* Uploads mostly wait for the disk, and queries compute. */
    size_t cores = (size_t)MAX(MIN(sysconf(_SC_NPROCESSORS_ONLN), 16), 2);
    TRY(thread_pool_create(8, 4096, transaction_work, &server->lanes[LANE_QUICK]));
    TRY(thread_pool_create(MAX(cores, 8), 512, transaction_work, &server->lanes[LANE_UPLOAD]));
    TRY(thread_pool_create(MIN(cores, 4), 32, transaction_work, &server->lanes[LANE_QUERY]));
    return start_daemon(server, listener, (unsigned)MIN(cores, 4));
}

void http_server_destroy(struct http_server *server)
{
    if (!server)
        return;
    pthread_mutex_lock(&server->stop_lock);
    server->is_stopping = true;
    pthread_mutex_unlock(&server->stop_lock);

    /* The quick lane feeds the others, so it ends first. */
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        thread_pool_destroy(server->lanes[lane]);
    for (int waited_ms = 0; server->answering && waited_ms < FAREWELL_MS; waited_ms++)
        usleep(1000);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    watchdog_destroy(server->watchdog);
    buffer_deinit(&server->certificate);
    buffer_deinit(&server->key);
    memory_free(server->timeout_complaint);
    memory_free(server);
}
