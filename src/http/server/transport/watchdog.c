#include "http/server/transport/watchdog.h"

#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <sys/queue.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/thread.h"

#define TICK_NS (250 * NS_PER_MS)

struct connection_watch {
    LIST_ENTRY(connection_watch) link;
    struct watchdog *watchdog;
    int fd;
    gnutls_session_t session; /* or NULL */
    int64_t deadline_ns;
    bool in_request, is_cut;
};

struct watchdog {
    const char *timeout_body;
    LIST_HEAD(, connection_watch) watches;
    pthread_mutex_t lock;
    pthread_cond_t closing;
    pthread_t thread;
    bool is_closing;
};

/* GnuTLS lets one thread send while another receives, and nothing else is sent while a request comes in. */
static void cut(struct connection_watch *watch, unsigned status, const char *body)
{
    if (body && !watch->is_cut) {
        AUTO_FREE char *text = string_printf(
            "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
            status, MHD_get_reason_phrase_for(status), strlen(body), body);
        if (watch->session)
            gnutls_record_send(watch->session, text, strlen(text));
        else
            send(watch->fd, text, strlen(text), MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    shutdown(watch->fd, SHUT_RDWR);
    watch->is_cut = true;
}

static void *enforce_deadlines(void *context)
{
    struct watchdog *watchdog = context;
    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->is_closing) {
        int64_t now_ns = clock_now_ns(), next_ns = now_ns + TICK_NS;
        for (struct connection_watch *watch = LIST_FIRST(&watchdog->watches); watch; watch = LIST_NEXT(watch, link))
            if (watch->deadline_ns && watch->deadline_ns < now_ns && !watch->is_cut)
                cut(watch, MHD_HTTP_REQUEST_TIMEOUT, watch->in_request ? watchdog->timeout_body : NULL);
        pthread_cond_clockwait(&watchdog->closing, &watchdog->lock, CLOCK_MONOTONIC,
                               &(struct timespec){next_ns / NS_PER_SECOND, next_ns % NS_PER_SECOND});
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

struct error *watchdog_create(const char *timeout_body, struct watchdog **result)
{
    struct watchdog *watchdog = memory_new(struct watchdog);
    *watchdog = (struct watchdog){timeout_body, .lock = PTHREAD_MUTEX_INITIALIZER, .closing = PTHREAD_COND_INITIALIZER};
    int code = thread_start(&watchdog->thread, "sear-watchdog", enforce_deadlines, watchdog);
    if (code) {
        memory_free(watchdog);
        return error_from_system(code, "cannot start a thread");
    }
    *result = watchdog;
    return NULL;
}

void watchdog_destroy(struct watchdog *watchdog)
{
    if (!watchdog)
        return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->is_closing = true;
    pthread_cond_signal(&watchdog->closing);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    memory_free(watchdog);
}

struct connection_watch *connection_watch_add(struct watchdog *watchdog, struct MHD_Connection *connection)
{
    const union MHD_ConnectionInfo *tls = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    struct connection_watch *watch = memory_new(struct connection_watch);
    watch->watchdog = watchdog;
    watch->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    watch->session = tls ? tls->tls_session : NULL;
    pthread_mutex_lock(&watchdog->lock);
    LIST_INSERT_HEAD(&watchdog->watches, watch, link);
    pthread_mutex_unlock(&watchdog->lock);
    return watch;
}

void connection_watch_remove(struct connection_watch *watch)
{
    pthread_mutex_lock(&watch->watchdog->lock);
    LIST_REMOVE(watch, link);
    pthread_mutex_unlock(&watch->watchdog->lock);
    memory_free(watch);
}

void connection_watch_set(struct connection_watch *watch, int64_t deadline_ns, bool in_request)
{
    pthread_mutex_lock(&watch->watchdog->lock);
    watch->deadline_ns = deadline_ns;
    watch->in_request = in_request;
    pthread_mutex_unlock(&watch->watchdog->lock);
}

void connection_watch_refuse(struct connection_watch *watch, unsigned status, const char *body)
{
    pthread_mutex_lock(&watch->watchdog->lock);
    cut(watch, status, body);
    pthread_mutex_unlock(&watch->watchdog->lock);
}
