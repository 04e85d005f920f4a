/* Prints the time of CLOCK_MONOTONIC, in nanoseconds, after each stall of a CPU, until its input ends. A stall is when
 * a real-time thread wakes far too late, which no load can cause. Without the right to such threads it ends at once. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { NAP_US = 25000, LATE_US = 30000 };

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *watch(void *cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((long)cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    for (long before = now_ns(), after;; before = after) {
        usleep(NAP_US);
        if (((after = now_ns()) - before) / 1000 > NAP_US + LATE_US)
            dprintf(STDOUT_FILENO, "%ld\n", after);
    }
}

int main(void)
{
    cpu_set_t allowed;
    pthread_t thread;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0)
        return 1;
    for (long cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            pthread_create(&thread, NULL, watch, (void *)cpu);
    return getchar() != EOF;
}
