/* Serves one page, on a thread of its own, to whoever has its URL. */
#pragma once

#include "http/common/listener.h"
#include "http/viewer/followed_file.h"

struct page_server;

/* `listener`, `page` and `file` must outlive the server. With a `file`, /chunks serves that too. */
struct error *page_server_create(const struct listener *listener, struct slice page, struct followed_file *file,
                                 struct page_server **server) MUST_CHECK;
void page_server_destroy(struct page_server *server);

/* It holds a random token, without which every request is refused. */
const char *page_server_url(const struct page_server *server);

/* An address that is safe on a command line. It leads to the one above once, and only for this user on this machine. */
const char *page_server_ticket_url(const struct page_server *server);

/* When a page last asked for chunks, unless it then got the last; else 0. */
int64_t page_server_follower_seen_ns(const struct page_server *server);

/* Whether an answer with chunks is still on its way out. */
bool page_server_is_sending(const struct page_server *server);
