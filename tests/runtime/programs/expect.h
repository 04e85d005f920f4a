/* What the programs here share. Each takes the name of one thing to do, and fails if that does not go as it should. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

#define FRAME __attribute__((noinline, unused))

/* Defines main(), given a list that calls X on each name. */
#define RUN_IF_NAMED(name)                                                                                             \
    if (strcmp(arguments[1], #name) == 0)                                                                              \
        return name(), 0;
#define MAIN(LIST)                                                                                                     \
    int main(int count, char **arguments)                                                                              \
    {                                                                                                                  \
        EXPECT(count >= 2);                                                                                            \
        rest = arguments + 2;                                                                                          \
        LIST(RUN_IF_NAMED)                                                                                             \
        return 2;                                                                                                      \
    }

static char **rest __attribute__((unused));
static void *volatile kept;

/* For about 0.1 s, with no system call and next to no stack. */
FRAME static void spin(void)
{
    for (unsigned long i = 0, value = 1; i < 60000000; i++) {
        value = value * value + i;
        __asm__ volatile("" : "+r"(value));
    }
}

/* Large enough to be sampled for certain. */
enum { KEPT_SIZE = 1000000 };

FRAME static void work(void)
{
    spin();
    kept = malloc(KEPT_SIZE);
}

FRAME static void in_thread(const pthread_attr_t *attributes, void *(*start)(void *))
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, attributes, start, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

FRAME static void expect_success_of(pid_t child)
{
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}
