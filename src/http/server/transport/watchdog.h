/* Deadlines for connections. libmicrohttpd's own timeout starts again with every byte, and it cannot answer a request
 * that has not ended; so a late or oversized one is answered here, on the socket. Thread-safe. */
#pragma once

#include "base/error.h"

struct MHD_Connection;
struct watchdog;
struct connection_watch;

/* `timeout_body` is the body of the 408, and must outlast the watchdog. */
struct error *watchdog_create(const char *timeout_body, struct watchdog **result) MUST_CHECK;
void watchdog_destroy(struct watchdog *watchdog);

/* A watch is removed before its connection closes. */
struct connection_watch *connection_watch_add(struct watchdog *watchdog, struct MHD_Connection *connection);
void connection_watch_remove(struct connection_watch *watch);

/* At `deadline_ns`, or never for 0, the connection is cut: after a 408 if it is `in_request`. */
void connection_watch_set(struct connection_watch *watch, int64_t deadline_ns, bool in_request);

/* Answers with a JSON body now, and cuts the connection. */
void connection_watch_refuse(struct connection_watch *watch, unsigned status, const char *body);
