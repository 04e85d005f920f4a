/* Takes one request through the application's steps. While a pool has it, its connection is suspended. */
#include <netdb.h>

#include "base/clock.h"
#include "base/number_format.h"
#include "http/server/transport/server_state.h"

enum {
    SMALL_BODY = 16 << 10,  /* is read before the request is admitted, which saves a turn */
    DRAINED_BODY = 4 << 20, /* is read even if refused: a client that is still sending may miss an early answer */
};

enum stage { STAGE_HEADERS, STAGE_ADMISSION, STAGE_BODY, STAGE_WORK };

struct transaction {
    struct exchange exchange;
    struct http_server *server;
    struct watch *watch;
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
    watch_set(transaction->watch, from_ns + transaction->server->options.timeout_ns, true);
}

void *transaction_begin(void *server, const char *target, struct MHD_Connection *connection)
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
    transaction->exchange.body = (struct buffer){0};
    transaction->server->body_bytes -= transaction->charged;
    transaction->charged = 0;
}

void transaction_end(void *context, UNUSED struct MHD_Connection *connection, void **state,
                     UNUSED enum MHD_RequestTerminationCode reason)
{
    struct http_server *server = context;
    struct transaction *transaction = *state;
    if (!transaction)
        return;
    watch_set(transaction->watch, clock_now_ns() + IDLE_SECONDS * NS_PER_SECOND, false);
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
    watch_set(transaction->watch, 0, false);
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

void transaction_work(void *item)
{
    struct transaction *transaction = item;
    struct exchange *exchange = &transaction->exchange;
    const struct http_application *application = transaction->server->application;
    if (!transaction->is_admitted) {
        transaction->error = application->admit(exchange);
        transaction->is_admitted = true;
        if (!transaction->error && transaction->stage == STAGE_WORK && exchange->lane != LANE_QUICK) {
            if (thread_pool_submit(transaction->server->lanes[exchange->lane], transaction))
                return;
            transaction->error = too_busy();
        }
    }
    if (!transaction->error && transaction->stage == STAGE_WORK)
        transaction->error = application->handle(exchange);
    MHD_resume_connection(exchange->connection);
}

/* libmicrohttpd repeats the call that suspended the connection, once it is resumed. */
static enum MHD_Result hand_over(struct transaction *transaction)
{
    struct http_server *server = transaction->server;
    struct exchange *exchange = &transaction->exchange;
    watch_set(transaction->watch, 0, false);
    pthread_mutex_lock(&server->stop_lock);
    bool is_stopping = server->is_stopping;
    if (!is_stopping) {
        MHD_suspend_connection(exchange->connection);
        if (!thread_pool_submit(server->lanes[transaction->is_admitted ? exchange->lane : LANE_QUICK], transaction)) {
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
        watch_refuse(transaction->watch, 400, "{\"error\":\"give a Content-Length, or else chunked encoding\"}\n");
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
        watch_refuse(transaction->watch, exchange->status, buffer_string(&exchange->response));
        return MHD_NO;
    }
    expect_more(transaction);
    return MHD_YES;
}

enum MHD_Result transaction_continue(UNUSED void *server, UNUSED struct MHD_Connection *connection,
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
