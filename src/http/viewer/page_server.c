#include "http/viewer/page_server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <sys/random.h>

#include "base/caller.h"
#include "base/clock.h"
#include "http/viewer/local_peer.h"
#include "render/page/gzip.h"

enum { TOKEN_BYTES = 16, IDLE_SECONDS = 60, CONNECTION_LIMIT = 64 };

/* Takes `response`, which may be NULL. */
static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status, const char *type,
                                     struct MHD_Response *response)
{
    static const char *const headers[][2] = {
        {"Allow", "GET, HEAD"},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", "frame-ancestors 'none'"}, /* the page carries the rest of its policy */
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
    };
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", type);
    for (size_t i = 0; i < ARRAY_COUNT(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

#define PLAIN_TEXT "text/plain; charset=utf-8"

/* `body` outlives the server. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, struct slice body)
{
    return send_response(connection, status, status == MHD_HTTP_OK ? "text/html; charset=utf-8" : PLAIN_TEXT,
                         MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_PERSISTENT));
}

static struct MHD_Response *copied_response(struct slice body)
{
    return MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
}

static bool read_number(struct MHD_Connection *connection, const char *name, uint64_t *number)
{
    const char *text = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return slice_to_u64(slice_from_string(text), 10, number) && *number <= INT64_MAX / 2;
}

/* Even on loopback, which may be the end of a tunnel. */
static struct MHD_Response *chunks_response(struct MHD_Connection *connection, struct slice chunks)
{
    const char *encodings = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding");
    if (!chunks.size || !encodings || !strstr(encodings, "gzip"))
        return copied_response(chunks);
    CLEANUP(buffer_deinit) struct buffer compressed = {0};
    gzip_compress_quickly(chunks, &compressed);
    struct MHD_Response *response = copied_response(buffer_slice(&compressed));
    if (response)
        MHD_add_response_header(response, "Content-Encoding", "gzip");
    return response;
}

/* The header Sear-Place has the generation and offset to ask for next, and "more", "waiting" or "finished". */
static enum MHD_Result respond_with_chunks(struct page_server *server, struct MHD_Connection *connection)
{
    struct file_place place = {0};
    if (!read_number(connection, "generation", &place.generation) || !read_number(connection, "offset", &place.offset))
        return respond(connection, MHD_HTTP_BAD_REQUEST, SLICE("The generation and the offset must be numbers.\n"));
    CLEANUP(buffer_deinit) struct buffer chunks = {0};
    struct error *error = followed_file_read(server->file, &place, &chunks);
    if (error) {
        struct MHD_Response *refusal = copied_response(slice_from_string(error->message));
        error_destroy(error);
        return send_response(connection, MHD_HTTP_CONFLICT, PLAIN_TEXT, refusal);
    }
    server->follower_seen_ns = place.is_finished ? 0 : clock_now_ns();
    const char *state = place.has_more ? "more" : "waiting";
    AUTO_FREE char *next = string_printf("%" PRIu64 " %" PRIu64 " %s", place.generation, place.offset,
                                         place.is_finished ? "finished" : state);
    struct MHD_Response *response = chunks_response(connection, buffer_slice(&chunks));
    if (response)
        MHD_add_response_header(response, "Sear-Place", next);
    return send_response(connection, MHD_HTTP_OK, "application/octet-stream", response);
}

/* Takes the same time wherever the two differ. secret_equals() needs libsodium, which a build may leave out. */
static bool is_token(const char *token, const char *offered)
{
    size_t size = strlen(token);
    if (!offered || strlen(offered) != size)
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= token[i] ^ offered[i];
    return !difference;
}

/* Every user can read the ticket on the browser's command line, so it is the kernel that vouches for the browser. The
 * ticket is there for a proxy or a tunnel of the user's own, through which anyone would pass for the user. */
static enum MHD_Result redeem_ticket(struct page_server *server, struct MHD_Connection *connection)
{
    const union MHD_ConnectionInfo *info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    uid_t user;
    if (server->is_ticket_used ||
        !is_token(server->ticket, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "ticket")) || !info ||
        !local_peer_find_user(info->connect_fd, &user) || !user_is_trusted(user))
        return respond(connection, MHD_HTTP_FORBIDDEN,
                       SLICE("This address works once, and only for the user who started sear, on the same machine. "
                             "Open the address that sear printed.\n"));
    server->is_ticket_used = true;
    AUTO_FREE char *location = string_printf("/?token=%s", server->token);
    struct MHD_Response *response = copied_response(SLICE(""));
    if (response)
        MHD_add_response_header(response, "Location", location);
    return send_response(connection, MHD_HTTP_SEE_OTHER, PLAIN_TEXT, response);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version UNUSED, const char *upload UNUSED, size_t *upload_size UNUSED,
                              void **request_state)
{
    struct page_server *server = context;
    if (!listener_answers_to(server->listener, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return respond(connection, MHD_HTTP_MISDIRECTED_REQUEST,
                       SLICE("sear view does not answer to this host name. Use an IP address, or --listen NAME.\n"));
    if (strcmp(path, "/open") == 0 && strcmp(method, "GET") == 0)
        return redeem_ticket(server, connection);
    if (!is_token(server->token, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token")))
        return respond(connection, MHD_HTTP_FORBIDDEN,
                       SLICE("The token is missing or wrong. Open the whole address that sear view printed.\n"));
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, SLICE("Only GET and HEAD are allowed.\n"));
    if (server->file && strcmp(path, "/chunks") == 0) {
        *request_state = server;
        server->sending++;
        return respond_with_chunks(server, connection);
    }
    if (strcmp(path, "/") != 0)
        return respond(connection, MHD_HTTP_NOT_FOUND, SLICE("There is no such page.\n"));
    return respond(connection, MHD_HTTP_OK, server->page);
}

static void note_completion(void *context, struct MHD_Connection *connection UNUSED, void **request_state,
                            enum MHD_RequestTerminationCode reason UNUSED)
{
    if (*request_state)
        ((struct page_server *)context)->sending--;
}

/* `url` is `route` on this server, followed by the token. */
static struct error *make_token(const struct listener *listener, const char *route, char **token, char **url)
{
    uint8_t secret[TOKEN_BYTES];
    if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
        return error_from_system(errno, "cannot make a token");
    struct buffer digits = {0};
    buffer_append_hex(&digits, secret, sizeof(secret));
    *token = buffer_take_string(&digits);
    *url = string_printf("http://%s:%u%s%s", listener->host, listener->port, route, *token);
    return NULL;
}

struct error *page_server_start(struct page_server *server)
{
    TRY(make_token(server->listener, "/?token=", &server->token, &server->url));
    TRY(make_token(server->listener, "/open?ticket=", &server->ticket, &server->ticket_url));

    /* The daemon closes its socket, so it gets a copy. */
    int fd = fcntl(server->listener->fd, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0)
        server->daemon =
            MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, fd,
                             MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT,
                             MHD_OPTION_NOTIFY_COMPLETED, note_completion, server, MHD_OPTION_END);
    return server->daemon ? NULL : error_from_system(errno, "cannot start the HTTP server");
}

void page_server_deinit(struct page_server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    memory_free(server->token);
    memory_free(server->url);
    memory_free(server->ticket);
    memory_free(server->ticket_url);
}
