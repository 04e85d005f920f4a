/* libmicrohttpd calls transaction_continue() on one of its own threads: once with a request's headers, once for each
 * piece of its body, and once at the end. Those threads serve every socket, so they must not wait. For a step that may,
 * the connection is suspended and its transaction goes to a pool, whose thread resumes it; libmicrohttpd then makes the
 * same call again, and `stage` tells how far the request has come. Only one thread has a transaction at a time. */
#include "http/server/transport/http_server.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number_format.h"
#include "http/server/transport/thread_pool.h"
#include "http/server/transport/watchdog.h"

enum {
    IDLE_SECONDS = 75,                  /* between the requests of a connection */
    LEAST_BYTES_PER_SECOND = 16 * 1024, /* of a body, once the timeout has passed */
    SMALL_BODY = 16 << 10,              /* is read before the request is admitted, which saves a turn */
    DRAINED_BODY = 4 << 20, /* is read even if refused: a client that is still sending may miss an early answer */
    SHUTDOWN_MS = 2000,     /* for the last answers to go out */
};

enum { CONNECTION_LIMIT = 20000, SPARE_DESCRIPTORS = 256, PEM_LIMIT = 1 << 20 };

struct http_server {
    struct http_options options;
    const struct http_application *application;
    struct MHD_Daemon *daemon;
    struct watchdog *watchdog;
    struct thread_pool *pools[QUEUE_COUNT];
    struct buffer certificate, key;
    char *timeout_body;
    atomic_size_t body_bytes, answering;
    pthread_mutex_t stop_lock; /* no connection is suspended once `is_stopping` is set */
    bool is_stopping;
};

enum stage { STAGE_HEADERS, STAGE_ADMISSION, STAGE_BODY, STAGE_WORK };

struct transaction {
    struct exchange exchange;
    struct http_server *server;
    struct connection_watch *watch;
    enum stage stage;
    struct error *error;
    bool is_chunked, is_admitted;
    uint64_t announced, received;
    size_t charged; /* to the server's budget */
};

static void expect_more(struct transaction *transaction)
{
    int64_t earned_ns = (int64_t)(transaction->received / LEAST_BYTES_PER_SECOND) * NS_PER_SECOND;
    int64_t from_ns = MIN(clock_now_ns(), transaction->exchange.start_ns + earned_ns);
    connection_watch_set(transaction->watch, from_ns + transaction->server->options.timeout_ns, true);
}

static void *transaction_begin(void *server, const char *target, struct MHD_Connection *connection)
{
    struct transaction *transaction = memory_new(struct transaction);
    struct exchange *exchange = &transaction->exchange;
    transaction->server = server;
    transaction->watch = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    exchange->connection = connection;
    exchange->start_ns = clock_now_ns();
    const struct sockaddr *peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    getnameinfo(peer, peer->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in),
                exchange->peer, sizeof exchange->peer, NULL, 0, NI_NUMERICHOST);
    transaction->error = exchange_set_target(exchange, target);
    expect_more(transaction);
    return transaction;
}

static void drop_body(struct transaction *transaction)
{
    buffer_deinit(&transaction->exchange.body);
    transaction->server->body_bytes -= transaction->charged;
    transaction->charged = 0;
}

static void transaction_end(void *context, UNUSED struct MHD_Connection *connection, void **state,
                            UNUSED enum MHD_RequestTerminationCode reason)
{
    struct http_server *server = context;
    struct transaction *transaction = *state;
    if (!transaction)
        return;
    connection_watch_set(transaction->watch, clock_now_ns() + IDLE_SECONDS * NS_PER_SECOND, false);
    drop_body(transaction);
    server->answering -= transaction->stage == STAGE_WORK;
    if (transaction->exchange.state)
        server->application->release(&transaction->exchange);
    exchange_deinit(&transaction->exchange);
    error_destroy(transaction->error);
    memory_free(transaction);
    *state = NULL;
}

static enum MHD_Result answer(struct transaction *transaction)
{
    struct exchange *exchange = &transaction->exchange;
    connection_watch_set(transaction->watch, 0, false);
    drop_body(transaction);
    transaction->server->application->finish(exchange, transaction->error);
    size_t size = exchange->response.size;
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(size, buffer_take_string(&exchange->response), memory_free);
    if (!response)
        return MHD_NO;
    if (exchange->content_type)
        MHD_add_response_header(response, "Content-Type", exchange->content_type);
    vector_for_each (header, &exchange->headers)
        MHD_add_response_header(response, header->name, header->value);
    enum MHD_Result result = MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    return result;
}

static struct error *too_busy(void)
{
    return http_error(429, "the server has reached its limit of waiting requests of this kind");
}

static void transaction_work(void *item)
{
    struct transaction *transaction = item;
    struct exchange *exchange = &transaction->exchange;
    const struct http_application *application = transaction->server->application;
    if (!transaction->is_admitted) {
        transaction->error = application->admit(exchange);
        transaction->is_admitted = true;
        if (!transaction->error && transaction->stage == STAGE_WORK && exchange->queue != QUEUE_QUICK) {
            if (thread_pool_submit(transaction->server->pools[exchange->queue], transaction))
                return;
            transaction->error = too_busy();
        }
    }
    if (!transaction->error && transaction->stage == STAGE_WORK)
        transaction->error = application->handle(exchange);
    MHD_resume_connection(exchange->connection);
}

static enum MHD_Result hand_over(struct transaction *transaction)
{
    struct http_server *server = transaction->server;
    struct exchange *exchange = &transaction->exchange;
    connection_watch_set(transaction->watch, 0, false);
    pthread_mutex_lock(&server->stop_lock);
    bool is_stopping = server->is_stopping;
    if (!is_stopping) {
        MHD_suspend_connection(exchange->connection);
        if (!thread_pool_submit(server->pools[transaction->is_admitted ? exchange->queue : QUEUE_QUICK], transaction)) {
            transaction->error = too_busy();
            MHD_resume_connection(exchange->connection);
        }
    }
    pthread_mutex_unlock(&server->stop_lock);
    if (!is_stopping)
        return MHD_YES;
    transaction->error = http_error(503, "the server is stopping");
    return answer(transaction);
}

static struct error *check_size(const struct exchange *exchange, uint64_t size)
{
    if (size <= exchange->body_limit)
        return NULL;
    struct error *error =
        http_error(413, "the body is larger than the limit of %s", format_bytes((int64_t)exchange->body_limit).text);
    return exchange->body_limit_option ? error_advise(error, "The server's %s sets it.", exchange->body_limit_option)
                                       : error;
}

static struct error *charge(struct transaction *transaction, size_t size)
{
    struct http_server *server = transaction->server;
    transaction->charged += size;
    if (atomic_fetch_add(&server->body_bytes, size) + size <= server->options.body_budget)
        return NULL;
    drop_body(transaction);
    return http_error(429, "the uploads under way have reached their limit of %s",
                      format_bytes((int64_t)server->options.body_budget).text);
}

static enum MHD_Result await_body(struct transaction *transaction)
{
    struct exchange *exchange = &transaction->exchange;
    if (!transaction->error && transaction->announced > SMALL_BODY)
        transaction->error = charge(transaction, transaction->announced);
    if (transaction->error && (transaction->announced > DRAINED_BODY || exchange_header(exchange, "Expect")))
        return answer(transaction);
    if (!transaction->error && transaction->announced)
        buffer_reserve(&exchange->body, transaction->announced);
    transaction->stage = STAGE_BODY;
    expect_more(transaction);
    return MHD_YES;
}

static enum MHD_Result take_headers(struct transaction *transaction, const char *method)
{
    struct exchange *exchange = &transaction->exchange;
    const struct http_application *application = transaction->server->application;
    exchange->method = method;
    const char *length = exchange_header(exchange, "Content-Length");
    const char *coding = exchange_header(exchange, "Transfer-Encoding");
    transaction->is_chunked = coding;
    if (coding && (length || strcasecmp(coding, "chunked") != 0)) {
        connection_watch_refuse(transaction->watch, 400,
                                "{\"error\":\"give a Content-Length, or else chunked encoding\"}\n");
        return MHD_NO;
    }
    if (length && !slice_to_u64(slice_trim(slice_from_string(length)), 10, &transaction->announced))
        transaction->announced = UINT64_MAX;

    struct error *error = application->route(application->context, exchange);
    if (transaction->error)
        error_destroy(error);
    else
        transaction->error = error ?: check_size(exchange, transaction->announced);
    if (transaction->error || (!transaction->is_chunked && transaction->announced <= SMALL_BODY))
        return await_body(transaction);
    transaction->stage = STAGE_ADMISSION;
    return hand_over(transaction);
}

static enum MHD_Result take_body(struct transaction *transaction, struct slice data)
{
    struct exchange *exchange = &transaction->exchange;
    transaction->received += data.size;
    if (!transaction->error && transaction->is_chunked)
        transaction->error = check_size(exchange, transaction->received) ?: charge(transaction, data.size);
    if (!transaction->error)
        buffer_append_slice(&exchange->body, data);
    else if (transaction->received > DRAINED_BODY) {
        transaction->server->application->finish(exchange, transaction->error);
        connection_watch_refuse(transaction->watch, exchange->status, buffer_string(&exchange->response));
        return MHD_NO;
    }
    expect_more(transaction);
    return MHD_YES;
}

static enum MHD_Result transaction_continue(UNUSED void *server, UNUSED struct MHD_Connection *connection,
                                            UNUSED const char *path, const char *method, UNUSED const char *version,
                                            const char *data, size_t *size, void **state)
{
    struct transaction *transaction = *state;
    struct slice piece = {data, *size};
    *size = 0;
    switch (transaction->stage) {
    case STAGE_HEADERS:
        return take_headers(transaction, method);
    case STAGE_ADMISSION:
        return await_body(transaction);
    case STAGE_BODY:
        if (piece.size)
            return take_body(transaction, piece);
        transaction->stage = STAGE_WORK;
        transaction->server->answering++;
        return transaction->error ? answer(transaction) : hand_over(transaction);
    default:
        return answer(transaction);
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **watch,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;
    if (event != MHD_CONNECTION_NOTIFY_STARTED) {
        connection_watch_remove(*watch);
        return;
    }
    *watch = connection_watch_add(server->watchdog, connection);
    connection_watch_set(*watch, clock_now_ns() + server->options.timeout_ns, false);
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
    server->timeout_body =
        string_printf("{\"error\":\"the request is too slow: its headers and each pause have a limit of %s "
                      "(--request-timeout), and its body must average %d KiB a second\"}\n",
                      format_duration(options->timeout_ns).text, LEAST_BYTES_PER_SECOND / 1024);
    TRY(watchdog_create(server->timeout_body, &server->watchdog));

    /* Uploads mostly wait for the disk, and queries compute. */
    size_t cores = (size_t)MAX(MIN(sysconf(_SC_NPROCESSORS_ONLN), 16), 2);
    TRY(thread_pool_create(8, 4096, transaction_work, &server->pools[QUEUE_QUICK]));
    TRY(thread_pool_create(MAX(cores, 8), 512, transaction_work, &server->pools[QUEUE_UPLOAD]));
    TRY(thread_pool_create(MIN(cores, 4), 32, transaction_work, &server->pools[QUEUE_QUERY]));
    return start_daemon(server, listener, (unsigned)MIN(cores, 4));
}

void http_server_destroy(struct http_server *server)
{
    pthread_mutex_lock(&server->stop_lock);
    server->is_stopping = true;
    pthread_mutex_unlock(&server->stop_lock);

    /* The quick queue feeds the others, so it ends first. */
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        thread_pool_destroy(server->pools[queue]);
    for (int waited_ms = 0; server->answering && waited_ms < SHUTDOWN_MS; waited_ms++)
        usleep(1000);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    watchdog_destroy(server->watchdog);
    buffer_deinit(&server->certificate);
    buffer_deinit(&server->key);
    memory_free(server->timeout_body);
    memory_free(server);
}
