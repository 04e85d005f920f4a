#include "http/common/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"

/* Splits HOST[:PORT] or [HOST][:PORT]. */
static bool split_address(struct slice address, struct slice *host, struct slice *port)
{
    bool bracketed = slice_starts_with(address, "[");
    const char *end = slice_find(address, bracketed ? "]" : ":");
    *host = address;
    *port = SLICE("");
    if (!end)
        return !bracketed;
    *host = slice_between(address.data + bracketed, end);
    struct slice rest = slice_skip(address, host->size + (bracketed ? 2 : 0));
    *port = slice_skip(rest, 1);
    uint64_t number;
    return !rest.size || (rest.data[0] == ':' && slice_to_u64(*port, 10, &number) && number <= UINT16_MAX);
}

static struct error *bind_first(struct listener *listener, const struct addrinfo *candidates, const char *address)
{
    int code = EADDRNOTAVAIL, on = 1;
    for (const struct addrinfo *candidate = candidates; candidate; candidate = candidate->ai_next) {
        listener->fd = socket(candidate->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (listener->fd >= 0 && setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
            bind(listener->fd, candidate->ai_addr, candidate->ai_addrlen) == 0 && listen(listener->fd, SOMAXCONN) == 0)
            return NULL;
        code = errno;
        fd_close(&listener->fd);
    }
    return error_from_system(code, "cannot listen on %s", address);
}

static struct error *describe(struct listener *listener, const char *host)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    socklen_t size = sizeof(bound);
    if (getsockname(listener->fd, &bound.any, &size))
        return error_from_system(errno, "cannot read the socket's address");

    bool is_v6 = bound.any.sa_family == AF_INET6;
    bool everywhere = is_v6 ? IN6_IS_ADDR_UNSPECIFIED(&bound.v6.sin6_addr) : bound.v4.sin_addr.s_addr == INADDR_ANY;
    listener->port = ntohs(is_v6 ? bound.v6.sin6_port : bound.v4.sin_port);
    listener->is_loopback =
        is_v6 ? IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr) : ntohl(bound.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;

    char machine[HOST_NAME_MAX + 1] = "";
    if (everywhere && gethostname(machine, HOST_NAME_MAX) == 0)
        host = machine;
    listener->host = strchr(host, ':') ? string_printf("[%s]", host) : memory_copy_string(host);
    return NULL;
}

struct error *listener_open(struct listener *listener, const char *address)
{
    *listener = (struct listener){.fd = -1};
    uint64_t number;
    bool only_port = slice_to_u64(slice_from_string(address), 10, &number);
    AUTO_FREE char *spelled = string_printf("%s%s", only_port ? ":" : "", address);
    struct slice host_part, port_part;
    if (!split_address(slice_from_string(spelled), &host_part, &port_part))
        return error_advise(error_create(ERROR_USAGE, "'%s' is not an address to listen on", address),
                            "Give HOST:PORT, [IPV6]:PORT, or one of the two parts. A port is at most 65535.");

    AUTO_FREE char *host =
        host_part.size ? memory_copy_text(host_part.data, host_part.size) : memory_copy_string("127.0.0.1");
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *candidates;
    int code = getaddrinfo(host, port_part.size ? port_part.data : "0", &hints, &candidates);
    if (code)
        return error_create(ERROR_FAILED, "cannot listen on %s: %s", address, gai_strerror(code));
    struct error *error = bind_first(listener, candidates, address);
    freeaddrinfo(candidates);
    return error ? error : describe(listener, host);
}

void listener_deinit(struct listener *listener)
{
    fd_close(&listener->fd);
    memory_free(listener->host);
    listener->host = NULL;
}

bool listener_answers_to(const struct listener *listener, const char *host_header)
{
    struct slice host_part, port;
    if (!split_address(slice_from_string(host_header), &host_part, &port) || !host_part.size)
        return false;
    AUTO_FREE char *host = memory_copy_text(host_part.data, host_part.size);
    struct in6_addr parsed;
    char machine[HOST_NAME_MAX + 1] = "";
    return inet_pton(AF_INET, host, &parsed) == 1 || inet_pton(AF_INET6, host, &parsed) == 1 ||
           strcasecmp(host, "localhost") == 0 || strcasecmp(host, listener->host) == 0 ||
           (gethostname(machine, HOST_NAME_MAX) == 0 && strcasecmp(host, machine) == 0);
}
