#include "record/sources/zones/pause_requests.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"

static void wake_all(uint32_t *futex)
{
    syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX);
}

/* The timeout covers a stop that a target's own writes to the count have hidden. */
static void *listen_for_requests(void *argument)
{
    struct pause_requests *requests = argument;
    uint32_t *count = &requests->globals->pause_requests;
    for (uint32_t seen = 0; !__atomic_load_n(&requests->stops, __ATOMIC_ACQUIRE);) {
        syscall(SYS_futex, count, FUTEX_WAIT, seen, &(struct timespec){.tv_sec = 1});
        uint32_t now = __atomic_load_n(count, __ATOMIC_ACQUIRE);
        if (now != seen)
            eventfd_write(collector_ready_fd(requests->collector), 1);
        seen = now;
    }
    return NULL;
}

/* Few programs ever ask, so it starts at the first request. Without it, requests are still seen ten times a second. */
static void start_listening(struct pause_requests *requests)
{
    requests->is_listening = thread_start(&requests->listener, "sear-pauses", listen_for_requests, requests) == 0;
}

void pause_requests_take(struct pause_requests *requests, bool *paused)
{
    uint32_t count = __atomic_load_n(&requests->globals->pause_requests, __ATOMIC_ACQUIRE);
    if (count == requests->taken)
        return;
    requests->taken = count;
    *paused = __atomic_load_n(&requests->globals->wishes_pause, __ATOMIC_RELAXED);
    if (!requests->is_listening)
        start_listening(requests);
}

void pause_requests_answer(struct pause_requests *requests)
{
    if (requests->answered == requests->taken)
        return;
    __atomic_store_n(&requests->globals->pause_answers, requests->answered = requests->taken, __ATOMIC_RELEASE);
    wake_all(&requests->globals->pause_answers);
}

void pause_requests_deinit(struct pause_requests *requests)
{
    if (!requests->globals)
        return;
    __atomic_store_n(&requests->stops, true, __ATOMIC_RELEASE);
    requests->taken = __atomic_add_fetch(&requests->globals->pause_requests, 1, __ATOMIC_RELEASE);
    wake_all(&requests->globals->pause_requests);
    pause_requests_answer(requests);
    if (requests->is_listening)
        pthread_join(requests->listener, NULL);
}
