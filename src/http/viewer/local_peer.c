#include "http/viewer/local_peer.h"

#include <netinet/in.h>

#include "base/file.h"

enum { MAX_TABLE_BYTES = 256 << 20, FIELDS_BEFORE_USER = 3 };

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* An IPv4 address is held in its mapped form, since either end may be a socket of either family. */
struct endpoint {
    struct in6_addr address;
    unsigned port;
};

static struct endpoint endpoint_of(const union socket_address *socket)
{
    if (socket->any.sa_family == AF_INET6)
        return (struct endpoint){socket->v6.sin6_addr, ntohs(socket->v6.sin6_port)};
    return (struct endpoint){{.s6_addr32 = {0, 0, htonl(0xffff), socket->v4.sin_addr.s_addr}},
                             ntohs(socket->v4.sin_port)};
}

static void append_endpoint(struct buffer *out, struct endpoint endpoint, size_t first_word)
{
    for (size_t word = first_word; word < ARRAY_COUNT(endpoint.address.s6_addr32); word++)
        buffer_printf(out, "%08X", endpoint.address.s6_addr32[word]);
    buffer_printf(out, ":%04X ", endpoint.port);
}

/* A line is "N: LOCAL REMOTE STATE QUEUES TIMER RETRIES UID ...". State 01 is established. A socket that its process
 * has closed is in another, and is listed as root's. */
static bool find_in_table(const char *path, struct endpoint peer, struct endpoint own, size_t first_word, uid_t *user)
{
    CLEANUP(buffer_deinit) struct buffer table = {0};
    CLEANUP(buffer_deinit) struct buffer wanted = {0};
    error_destroy(file_read(path, MAX_TABLE_BYTES, &table));
    buffer_append_string(&wanted, ": ");
    append_endpoint(&wanted, peer, first_word);
    append_endpoint(&wanted, own, first_word);
    buffer_append_string(&wanted, "01 ");
    const char *line = strstr(buffer_string(&table), buffer_string(&wanted));
    if (!line)
        return false;
    struct slice rest = slice_from_string(line + wanted.size), field = {0};
    for (int i = 0; i <= FIELDS_BEFORE_USER; i++) {
        rest = slice_trim(rest);
        slice_split(&rest, ' ', &field);
    }
    uint64_t number = 0;
    bool is_number = slice_to_u64(field, 10, &number);
    *user = (uid_t)number;
    return is_number;
}

bool local_peer_find_user(int fd, uid_t *user)
{
    union socket_address near = {0}, far = {0};
    if (getsockname(fd, &near.any, &(socklen_t){sizeof near}) != 0 ||
        getpeername(fd, &far.any, &(socklen_t){sizeof far}) != 0)
        return false;
    struct endpoint own = endpoint_of(&near), peer = endpoint_of(&far);
    return (IN6_IS_ADDR_V4MAPPED(&peer.address) && find_in_table("/proc/net/tcp", peer, own, 3, user)) ||
           find_in_table("/proc/net/tcp6", peer, own, 0, user);
}
