/* Two sides hand a byte to and fro through pipes, on one CPU.
 *
 *     switches thread|child|program ROUNDS [WORD...]
 *
 * The first thread asks. Its partner, which answers, is a thread, a forked child, or a child that has called exec.
 *
 *     held     prints "ready" once the partner exists, and waits for a line on stdin; and again before the end
 *     late     does so before it makes the partner
 *     apart    puts the two sides on different CPUs
 *     faults   does it all with 20 partners in turn. In a round, the asker takes two page faults and the partner one
 *     naps     in a round, the asker works while the partner sleeps, and leaves the CPU idle before it is answered
 *
 * It prints the nanoseconds that the rounds took: elapsed, on the asker's CPU clock, and on the partner's. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { QUESTIONS = 20, ANSWERS = 21, PARTNERS_WITH_FAULTS = 20, PAGE = 4096, WORK_US = 2000 };

static char **arguments;
static long rounds;
static bool has_faults, has_naps;

static bool has_word(const char *word)
{
    for (char **argument = arguments + 3; *argument; argument++)
        if (strcmp(*argument, word) == 0)
            return true;
    return false;
}

static long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void pin(int cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static volatile char *fresh_pages(long count)
{
    char *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
    return pages;
}

static void move(ssize_t moved)
{
    if (moved <= 0)
        abort();
}

static __attribute__((noinline)) void *answer(void *unused)
{
    volatile char *pages = has_faults ? fresh_pages(rounds) : NULL;
    char byte = 0;
    move(write(ANSWERS, &byte, 1));
    long start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < rounds; i++) {
        move(read(QUESTIONS, &byte, 1));
        if (pages)
            pages[i * PAGE] = 1;
        if (has_naps)
            usleep(2 * WORK_US);
        move(write(ANSWERS, &byte, 1));
    }
    long used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    move(write(ANSWERS, &used_ns, sizeof used_ns));
    move(read(QUESTIONS, &byte, 1));
    return unused;
}

static void work_alone(void)
{
    usleep(WORK_US / 10);
    for (long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + WORK_US * 1000L; clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        continue;
}

static __attribute__((noinline)) void ask(int questions, int answers)
{
    volatile char *pages = has_faults ? fresh_pages(2 * rounds) : NULL;
    long start_ns = clock_ns(CLOCK_MONOTONIC), start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), partner_ns;
    char byte = 0;
    for (long i = 0; i < rounds; i++) {
        if (pages)
            pages[2 * i * PAGE] = pages[(2 * i + 1) * PAGE] = 1;
        move(write(questions, &byte, 1));
        if (has_naps)
            work_alone();
        move(read(answers, &byte, 1));
    }
    move(read(answers, &partner_ns, sizeof partner_ns));
    printf("%ld %ld %ld\n", clock_ns(CLOCK_MONOTONIC) - start_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns,
           partner_ns);
    fflush(stdout);
}

static void hold_if(const char *word)
{
    if (!has_word(word))
        return;
    puts("ready");
    fflush(stdout);
    getchar();
}

static void start_child(void)
{
    if (fork())
        return;
    if (strcmp(arguments[1], "program") == 0) {
        arguments[1] = "answer";
        execv("/proc/self/exe", arguments);
        abort();
    }
    answer(NULL);
    _exit(0);
}

static void play(int questions, int answers, int own_cpu, int partners_cpu)
{
    bool is_thread = strcmp(arguments[1], "thread") == 0;
    pthread_t partner;
    char byte;
    hold_if("late");
    pin(partners_cpu);
    if (!is_thread)
        start_child();
    else if (pthread_create(&partner, NULL, answer, NULL) != 0)
        abort();
    pin(own_cpu);
    move(read(answers, &byte, 1));
    hold_if("held");
    ask(questions, answers);
    hold_if("held");
    move(write(questions, &byte, 1));
    if (is_thread)
        pthread_join(partner, NULL);
    else
        wait(NULL);
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    arguments = words;
    rounds = strtol(arguments[2], NULL, 10);
    has_faults = has_word("faults");
    has_naps = has_word("naps");
    if (strcmp(arguments[1], "answer") == 0)
        return answer(NULL) != NULL;

    int questions[2], answers[2], first_cpu = -1, last_cpu = 0;
    cpu_set_t allowed;
    if (pipe(questions) || pipe(answers) || dup2(questions[0], QUESTIONS) < 0 || dup2(answers[1], ANSWERS) < 0 ||
        sched_getaffinity(0, sizeof allowed, &allowed))
        return 1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            first_cpu = first_cpu < 0 ? cpu : first_cpu;
            last_cpu = cpu;
        }
    }
    for (int i = 0; i < (has_faults ? PARTNERS_WITH_FAULTS : 1); i++)
        play(questions[1], answers[0], first_cpu, has_word("apart") ? last_cpu : first_cpu);
    return 0;
}
