/* One thread holds a mutex while one of its lines is busy in several library calls. Another waits for it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static volatile double sum;

static void *wait_for_guard(void *unused)
{
    pthread_mutex_lock(&guard);
    pthread_mutex_unlock(&guard);
    return unused;
}

__attribute__((noinline)) static void hold(void)
{
    char text[64];
    for (int i = 0; i < 1000000; i++)
        sum += snprintf(text, sizeof text, "%f", i / 7.0) + strtod(text, NULL);
}

int main(void)
{
    pthread_t waiter;
    pthread_mutex_lock(&guard);
    pthread_create(&waiter, NULL, wait_for_guard, NULL);
    hold();
    pthread_mutex_unlock(&guard);
    return pthread_join(waiter, NULL);
}
