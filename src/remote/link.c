#include "remote/link.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/vector.h"

/* A frame is its kind and its stream, a byte each, and a size of four bytes. That many follow in a frame of data. */
enum link_frame { LINK_DATA, LINK_END, LINK_TAKEN, LINK_REFUSED };
enum { HEADER_SIZE = 6, MOST_DATA = 64 << 10 };

/* Bytes that leave at the front. */
struct byte_queue {
    struct buffer bytes;
    size_t start;
};

struct link_lane {
    bool is_sent; /* by this end */
    int fd;
    struct byte_queue queue;
    size_t ahead; /* sent, and not yet taken */
    bool is_ending, has_ended, is_held;
    size_t write_size;
    int write_failure;
};

struct link {
    int from_fd, to_fd;
    struct byte_queue arrived, leaving;
    struct link_lane lanes[STREAM_COUNT];
    int64_t heard_ns;
    bool is_closed;
};

static struct slice queue_slice(const struct byte_queue *queue)
{
    return slice_skip(buffer_slice(&queue->bytes), queue->start);
}

static void queue_drop(struct byte_queue *queue, size_t size)
{
    queue->start += size;
    if (queue->start && queue->start >= queue->bytes.size / 2) {
        buffer_consume(&queue->bytes, queue->start);
        queue->start = 0;
    }
}

/* False at the end of the input, or after an error. */
static bool queue_read(struct byte_queue *queue, int fd, size_t most)
{
    ssize_t size = read(fd, buffer_reserve(&queue->bytes, most), most);
    queue->bytes.size += (size_t)MAX(size, 0);
    return size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN));
}

struct link *link_create(int from_fd, int to_fd, bool is_on_host)
{
    struct link *link = memory_new(struct link);
    link->from_fd = from_fd;
    link->to_fd = to_fd;
    fcntl(from_fd, F_SETFL, O_NONBLOCK);
    fcntl(to_fd, F_SETFL, O_NONBLOCK);
    for (enum link_stream stream = 0; stream < STREAM_COUNT; stream++)
        link->lanes[stream] = (struct link_lane){.is_sent = (stream >= STREAM_OUTPUT) == is_on_host, .fd = -1};
    return link;
}

void link_destroy(struct link *link)
{
    if (!link)
        return;
    for (enum link_stream stream = 0; stream < STREAM_COUNT; stream++) {
        fd_close(&link->lanes[stream].fd);
        buffer_deinit(&link->lanes[stream].queue.bytes);
    }
    buffer_deinit(&link->arrived.bytes);
    buffer_deinit(&link->leaving.bytes);
    memory_free(link);
}

static void put_header(struct link *link, enum link_frame kind, enum link_stream stream, size_t size)
{
    buffer_append_le(&link->leaving.bytes, kind | stream << 8 | (uint64_t)size << 16, HEADER_SIZE);
}

/* If the other end has gone, reading will tell, after all that it has sent. */
void link_flush(struct link *link)
{
    struct slice frames = queue_slice(&link->leaving);
    ssize_t size = frames.size ? write(link->to_fd, frames.data, frames.size) : 0;
    if (size >= 0 || (errno != EINTR && errno != EAGAIN))
        queue_drop(&link->leaving, size < 0 ? frames.size : (size_t)size);
}

/* Frames as much as the window allows. */
static void send_queued(struct link *link, enum link_stream stream)
{
    struct link_lane *lane = &link->lanes[stream];
    while (queue_slice(&lane->queue).size && lane->ahead < LINK_WINDOW) {
        struct slice data = slice_take(queue_slice(&lane->queue), MIN(LINK_WINDOW - lane->ahead, (size_t)MOST_DATA));
        put_header(link, LINK_DATA, stream, data.size);
        buffer_append_slice(&link->leaving.bytes, data);
        lane->ahead += data.size;
        queue_drop(&lane->queue, data.size);
    }
    if (lane->is_ending && !lane->has_ended && !queue_slice(&lane->queue).size) {
        put_header(link, LINK_END, stream, 0);
        lane->has_ended = true;
    }
}

void link_attach(struct link *link, enum link_stream stream, int fd)
{
    /* A pipe that is ready has room for PIPE_BUF bytes, and more could block. */
    struct stat status;
    bool never_blocks = fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || fcntl(fd, F_GETFL) & O_NONBLOCK);
    link->lanes[stream].fd = fd;
    link->lanes[stream].write_size = never_blocks ? LINK_WINDOW : PIPE_BUF;
}

int link_detach(struct link *link, enum link_stream stream)
{
    struct link_lane *lane = &link->lanes[stream];
    int fd = lane->fd, size = 0;
    if (fd >= 0 && ioctl(fd, FIONREAD, &size) == 0 && size > 0)
        queue_read(&lane->queue, fd, (size_t)size);
    lane->fd = -1;
    link_end(link, stream);
    return fd;
}

void link_hold(struct link *link, enum link_stream stream, bool is_held)
{
    link->lanes[stream].is_held = is_held;
}

void link_send(struct link *link, enum link_stream stream, struct slice bytes)
{
    if (!link->lanes[stream].is_ending)
        buffer_append_slice(&link->lanes[stream].queue.bytes, bytes);
    send_queued(link, stream);
}

void link_end(struct link *link, enum link_stream stream)
{
    fd_close(&link->lanes[stream].fd);
    link->lanes[stream].is_ending = true;
    send_queued(link, stream);
}

bool link_is_ahead(const struct link *link, enum link_stream stream)
{
    return link->lanes[stream].ahead;
}

struct slice link_peek(const struct link *link, enum link_stream stream)
{
    return queue_slice(&link->lanes[stream].queue);
}

void link_take(struct link *link, enum link_stream stream, size_t size)
{
    queue_drop(&link->lanes[stream].queue, size);
    if (size && !link->lanes[stream].has_ended)
        put_header(link, LINK_TAKEN, stream, size);
}

static void abandon(struct link_lane *lane)
{
    fd_close(&lane->fd);
    queue_drop(&lane->queue, queue_slice(&lane->queue).size);
    lane->is_ending = lane->has_ended = true;
}

void link_refuse(struct link *link, enum link_stream stream)
{
    if (!link->lanes[stream].has_ended)
        put_header(link, LINK_REFUSED, stream, 0);
    abandon(&link->lanes[stream]);
}

bool link_has_ended(const struct link *link, enum link_stream stream)
{
    return link->lanes[stream].has_ended;
}

int link_write_failure(const struct link *link, enum link_stream stream)
{
    return link->lanes[stream].write_failure;
}

bool link_has_sent_all(const struct link *link)
{
    for (enum link_stream stream = 0; stream < STREAM_COUNT; stream++)
        if (link->lanes[stream].is_sent && !link->lanes[stream].has_ended)
            return false;
    return !queue_slice(&link->leaving).size;
}

int64_t link_heard_ns(const struct link *link)
{
    return link->heard_ns;
}

bool link_is_closed(const struct link *link)
{
    return link->is_closed;
}

/* False if the frame breaks the rules. Data may still be on its way when a stream is refused. */
static bool apply_frame(struct link *link, enum link_frame kind, enum link_stream stream, size_t size,
                        struct slice data)
{
    struct link_lane *lane = &link->lanes[stream];
    if (lane->is_sent != (kind == LINK_TAKEN || kind == LINK_REFUSED))
        return false;
    switch (kind) {
    case LINK_DATA:
        if (size > LINK_WINDOW - queue_slice(&lane->queue).size)
            return false;
        buffer_append_slice(&lane->queue.bytes, lane->has_ended ? SLICE("") : data);
        break;
    case LINK_END:
        lane->has_ended = true;
        break;
    case LINK_TAKEN:
        if (size > lane->ahead)
            return false;
        lane->ahead -= size;
        send_queued(link, stream);
        break;
    case LINK_REFUSED:
        abandon(lane);
        break;
    }
    return true;
}

static bool expects_data(const struct link *link)
{
    for (enum link_stream stream = 0; stream < STREAM_COUNT; stream++)
        if (!link->lanes[stream].is_sent && !link->lanes[stream].has_ended)
            return true;
    return false;
}

static struct error *apply_arrived(struct link *link)
{
    while (!link->is_closed) {
        struct slice bytes = queue_slice(&link->arrived);
        struct cursor cursor = cursor_over(bytes.data, bytes.size);
        uint8_t kind = cursor_u8(&cursor), stream = cursor_u8(&cursor);
        uint32_t size = cursor_u32(&cursor);
        bool is_valid = kind <= LINK_REFUSED && stream < STREAM_COUNT && size <= LINK_WINDOW;
        struct slice data = cursor_slice(&cursor, kind == LINK_DATA ? size : 0);
        if (is_valid && cursor.failed)
            break;
        if (!is_valid || !apply_frame(link, kind, stream, size, data)) {
            /* What has started sear on the host may print something after it. */
            queue_drop(&link->arrived, bytes.size);
            if (!expects_data(link))
                break;
            link->is_closed = true;
            return error_create(ERROR_BAD_INPUT, "something other than sear has written to the connection");
        }
        queue_drop(&link->arrived, cursor_offset(&cursor));
    }
    return NULL;
}

struct error *link_feed(struct link *link, struct slice bytes)
{
    buffer_append_slice(&link->arrived.bytes, bytes);
    return apply_arrived(link);
}

static void write_out(struct link *link, enum link_stream stream)
{
    struct link_lane *lane = &link->lanes[stream];
    struct slice data = queue_slice(&lane->queue);
    size_t done = 0;
    while (done < data.size && poll(&(struct pollfd){lane->fd, POLLOUT}, 1, 0) > 0) {
        ssize_t size = write(lane->fd, data.data + done, MIN(data.size - done, lane->write_size));
        if (size < 0 && errno != EINTR && errno != EAGAIN) {
            lane->write_failure = errno;
            link_refuse(link, stream);
            return;
        }
        if (size <= 0)
            break;
        done += (size_t)size;
    }
    link_take(link, stream, done);
    if (lane->has_ended && done == data.size)
        fd_close(&lane->fd);
}

static void read_in(struct link *link, enum link_stream stream)
{
    struct link_lane *lane = &link->lanes[stream];
    if (queue_read(&lane->queue, lane->fd, MOST_DATA))
        send_queued(link, stream);
    else
        link_end(link, stream);
}

static struct pollfd lane_wish(const struct link_lane *lane)
{
    bool has_bytes = queue_slice(&lane->queue).size;
    if (lane->is_sent)
        return (struct pollfd){has_bytes || lane->is_held ? -1 : lane->fd, POLLIN};
    return (struct pollfd){has_bytes ? lane->fd : -1, POLLOUT};
}

struct error *link_move(struct link *link, struct pollfd *others, size_t other_count, int timeout_ms)
{
    enum { FROM = STREAM_COUNT, TO, OTHERS };
    CLEANUP(vector_deinit) VECTOR(struct pollfd) watched = {0};
    for (enum link_stream stream = 0; stream < STREAM_COUNT; stream++)
        vector_push(&watched, lane_wish(&link->lanes[stream]));
    vector_push(&watched, {link->is_closed ? -1 : link->from_fd, POLLIN});
    vector_push(&watched, {queue_slice(&link->leaving).size ? link->to_fd : -1, POLLOUT});
    for (size_t i = 0; i < other_count; i++)
        vector_push(&watched, {others[i].fd, others[i].events});
    poll(watched.items, watched.count, timeout_ms);
    for (size_t i = 0; i < other_count; i++)
        others[i].revents = watched.items[OTHERS + i].revents;

    if (watched.items[FROM].revents) {
        link->is_closed = !queue_read(&link->arrived, link->from_fd, LINK_WINDOW);
        link->heard_ns = clock_now_ns();
    }
    struct error *error = apply_arrived(link);
    for (enum link_stream stream = 0; stream < STREAM_COUNT; stream++) {
        const struct link_lane *lane = &link->lanes[stream];
        if (lane->fd >= 0 && !lane->is_sent)
            write_out(link, stream);
        else if (lane->fd >= 0 && watched.items[stream].revents)
            read_in(link, stream);
    }
    link_flush(link);
    return error;
}
