/* Several streams of bytes over one connection, between the local sear and the one on the host. Both ends run this
 * code.
 *
 * A sender may be only a window ahead of its reader, for each stream apart. So a stream that nobody reads holds up no
 * other: a signal overtakes input that the command ignores, and a pager on its output costs no samples.
 *
 * At either end, a stream is in memory unless a descriptor is attached to it. Only link_move() waits. */
#pragma once

#include <poll.h>

#include "base/buffer.h"
#include "base/error.h"

enum link_stream {
    /* To the host. */
    STREAM_REQUEST, /* see remote/messages.h, also for the signals, the news and the status */
    STREAM_SIGNALS,
    STREAM_INPUT,

    /* From it. */
    STREAM_OUTPUT,
    STREAM_ERRORS,
    STREAM_PROFILE,
    STREAM_LOG, /* of sear trace */
    STREAM_NEWS,
    STREAM_STATUS,
    STREAM_COUNT
};

enum { LINK_WINDOW = 1 << 20 };

struct link;

/* Makes both descriptors non-blocking. They stay the caller's. */
struct link *link_create(int from_fd, int to_fd, bool is_on_host);
void link_destroy(struct link *link);

/* The stream is read from `fd`, or written to it. The link closes `fd` at the stream's end, or when its reader has
 * gone. Its flags stay as they are, since other processes may share them. */
void link_attach(struct link *link, enum link_stream stream, int fd);

/* Ends a stream that we send with what its pipe holds now, and returns the pipe; -1 if that was closed already. */
int link_detach(struct link *link, enum link_stream stream);

/* While it is held, the descriptor of a stream that we send is not read. */
void link_hold(struct link *link, enum link_stream stream, bool is_held);

/* To send from memory. */
void link_send(struct link *link, enum link_stream stream, struct slice bytes);
void link_end(struct link *link, enum link_stream stream);

/* Sends what the connection takes now, and not at the next link_move(). */
void link_flush(struct link *link);

/* Whether the reader has yet to take some of what was sent. */
bool link_is_ahead(const struct link *link, enum link_stream stream);

/* To receive in memory. What has arrived is valid until the next call that changes the link. */
struct slice link_peek(const struct link *link, enum link_stream stream);
void link_take(struct link *link, enum link_stream stream, size_t size);

/* Wants no more of the stream. The other end closes its descriptor, so that the writer there gets EPIPE. */
void link_refuse(struct link *link, enum link_stream stream);

/* Whether nothing more of it will arrive. */
bool link_has_ended(const struct link *link, enum link_stream stream);

/* The errno with which writing to the stream's descriptor failed, or 0. */
int link_write_failure(const struct link *link, enum link_stream stream);

/* Whether every stream that we send has ended and has left. */
bool link_has_sent_all(const struct link *link);

/* When anything last arrived. */
int64_t link_heard_ns(const struct link *link);

/* Whether the connection has ended. What came before can still be taken, or written out. */
bool link_is_closed(const struct link *link);

/* Takes bytes of the connection that were read elsewhere. After an error the link is closed. */
struct error *link_feed(struct link *link, struct slice bytes) MUST_CHECK;

/* Waits until something can move, one of `others` is ready, or `timeout_ms` is over, and moves what it can. */
struct error *link_move(struct link *link, struct pollfd *others, size_t other_count, int timeout_ms) MUST_CHECK;
