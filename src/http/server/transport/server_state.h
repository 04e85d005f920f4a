/* What http_server.c and transaction.c share. */
#pragma once

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>

#include "http/server/transport/http_server.h"
#include "http/server/transport/thread_pool.h"
#include "http/server/transport/watchdog.h"

enum {
    IDLE_SECONDS = 75,                  /* between the requests of a connection */
    LEAST_BYTES_PER_SECOND = 16 * 1024, /* of a body, once the timeout has passed */
};

struct http_server {
    struct http_options options;
    const struct http_application *application;
    struct MHD_Daemon *daemon;
    struct watchdog *watchdog;
    struct thread_pool *lanes[LANE_COUNT];
    struct buffer certificate, key;
    char *timeout_complaint;
    atomic_size_t body_bytes, answering;
    pthread_mutex_t stop_lock; /* no connection is suspended once `is_stopping` is set */
    bool is_stopping;
};

/* libmicrohttpd's callbacks for one request. */
void *transaction_begin(void *server, const char *target, struct MHD_Connection *connection);
enum MHD_Result transaction_continue(void *server, struct MHD_Connection *connection, const char *path,
                                     const char *method, const char *version, const char *data, size_t *size,
                                     void **state);
void transaction_end(void *context, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode reason);

/* What the pools run. */
void transaction_work(void *item);
