/* A listening socket, and the names by which it may be asked for. */
#pragma once

#include "base/error.h"

struct listener {
    int fd;
    char *host; /* as a URL spells it; this machine's name for a socket on every interface */
    unsigned port;
    bool is_loopback;
};

/* `address` is HOST:PORT, [IPV6]:PORT, HOST or PORT. The host defaults to loopback, and the port to any free one. */
struct error *listener_open(struct listener *listener, const char *address) MUST_CHECK;
void listener_deinit(struct listener *listener);

/* Whether a request's Host header is an IP address, localhost, the listener's host or this machine's name. Any other
 * name may be one that a foreign site has pointed here. The port is ignored, because tunnels change it. */
bool listener_answers_to(const struct listener *listener, const char *host_header);
