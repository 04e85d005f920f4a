/* Serves one page, on a thread of its own, to whoever has its URL. */
#pragma once

#include "http/common/listener.h"
#include "http/viewer/followed_file.h"

/* Set the first three, which must outlive it, and leave the rest zero. */
struct page_server {
    const struct listener *listener;
    struct slice page;
    struct followed_file *file; /* for /chunks; or NULL */

    char *token, *url; /* the token is random, and without it every request is refused */

    /* An address that is safe on a command line. It leads to `url` once, and only for this user on this machine. */
    char *ticket, *ticket_url;
    bool is_ticket_used;

    _Atomic int64_t follower_seen_ns; /* when a page last asked for chunks, unless it then got the last; else 0 */
    _Atomic int64_t sending;          /* answers with chunks that are still on their way out */
    struct MHD_Daemon *daemon;
};

/* Whether or not it fails, call page_server_deinit(). */
struct error *page_server_start(struct page_server *server) MUST_CHECK;
void page_server_deinit(struct page_server *server);
