/* habits NAME: does something that a profiler's signal or library could disturb, and fails if it was. */
#include "expect.h"

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <threads.h>

static volatile unsigned long sink, handled;

__attribute__((noinline)) static void burn(void)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        errno = ENOTTY;
        for (int i = 0; i < 200000; i++)
            sink += (unsigned long)i;
        EXPECT(*(volatile int *)&errno == ENOTTY);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 150);
}

static void *wait_with_all_blocked(void *all)
{
    sigset_t now, none;
    sigemptyset(&none);
    burn();
    pthread_sigmask(SIG_BLOCK, NULL, &now);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        EXPECT(sigismember(&now, number));
    EXPECT(sigpending(&now) == 0 && sigisemptyset(&now));
    struct timespec moment = {0, 1000000};
    EXPECT(sigtimedwait(all, NULL, &moment) < 0 && errno == EAGAIN);
    EXPECT(poll(&(struct pollfd){.fd = signalfd(-1, all, 0), .events = POLLIN}, 1, 0) == 0);
    EXPECT(ppoll(NULL, 0, &moment, &none) == 0);
    return NULL;
}

static void blocks_all_signals(void)
{
    sigset_t all;
    pthread_t thread;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    pthread_create(&thread, NULL, wait_with_all_blocked, &all);
    pthread_join(thread, NULL);
}

static void count_signal(int number)
{
    handled += (unsigned long)number;
}

static void resets_and_takes_every_signal(void)
{
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        EXPECT(signal(number, SIG_DFL) == SIG_DFL);
    burn();
    unsigned long expected = 0;
    for (int number = SIGRTMIN; number <= SIGRTMAX; expected += (unsigned long)number++)
        EXPECT(sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0 && raise(number) == 0);
    burn();
    EXPECT(handled == expected);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void resets_every_signal_in_other_ways(void)
{
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        unsigned long raw_action[4] = {(unsigned long)SIG_DFL};
        EXPECT(sigignore(number) == 0 && sigset(number, SIG_DFL) == SIG_IGN && sysv_signal(number, SIG_DFL) == SIG_DFL);
        EXPECT(syscall(SYS_rt_sigaction, number, raw_action, NULL, sizeof(long)) == 0);
    }
    struct sigaction action = {.sa_handler = count_signal};
    sigfillset(&action.sa_mask);
    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &action) == 0);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        EXPECT(sigismember(&action.sa_mask, number));
    burn();
}

static void waits_for_every_signal(void)
{
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        sigset_t one, pending;
        siginfo_t info;
        struct signalfd_siginfo taken;
        sigemptyset(&one);
        sigaddset(&one, number);
        sigprocmask(SIG_BLOCK, &one, NULL);
        EXPECT(sigqueue(getpid(), number, (union sigval){7}) == 0);
        EXPECT(sigpending(&pending) == 0 && sigismember(&pending, number));
        EXPECT(sigwaitinfo(&one, &info) == number && info.si_int == 7 && raise(number) == 0);
        EXPECT(read(signalfd(-1, &one, SFD_NONBLOCK), &taken, sizeof taken) > 0 && (int)taken.ssi_signo == number);
        signal(number, count_signal);
        handled = 0;
        EXPECT(raise(number) == 0 && !handled && sigprocmask(SIG_UNBLOCK, &one, NULL) == 0 && handled);
    }
    burn();
}

static void jumps_back_to_an_open_mask(void)
{
    static sigjmp_buf before;
    sigset_t all;
    sigfillset(&all);
    if (!sigsetjmp(before, 1)) {
        sigprocmask(SIG_BLOCK, &all, NULL);
        siglongjmp(before, 1);
    }
    resets_and_takes_every_signal();
    EXPECT(sigprocmask(SIG_BLOCK, NULL, &all) == 0 && sigisemptyset(&all));
}

static void is_interrupted_by_every_signal(void)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    alarm(20);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        timer_t timer;
        sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL);
        EXPECT(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = number}, &timer) == 0);
        timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
        EXPECT(read(ends[0], &(char){0}, 1) < 0 && errno == EINTR && timer_delete(timer) == 0);
    }
    burn();
}

static void *burn_for_good(void *done)
{
    burn();
    pthread_barrier_wait(done);
    pause();
    return NULL;
}

/* The process ends with its other thread. */
static void names_its_threads(void)
{
    pthread_t thread;
    static pthread_barrier_t done; /* the other thread may still be inside it when this returns */
    pthread_barrier_init(&done, NULL, 2);
    EXPECT(pthread_create(&thread, NULL, burn_for_good, &done) == 0 && pthread_setname_np(thread, "other") == 0);
    EXPECT(prctl(PR_SET_NAME, "first") == 0);
    burn();
    pthread_barrier_wait(&done);
}

static void burn_in_handler(int number)
{
    burn();
    handled = (unsigned long)number;
}

static void works_in_a_handler(void)
{
    struct sigaction action = {.sa_handler = burn_in_handler};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    EXPECT(handled == SIGUSR1);
}

static void has_its_own_profiling_timer(void)
{
    signal(SIGPROF, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    burn();
    EXPECT(handled >= 5UL * SIGPROF);
}

static int burn_in_c11_thread(void *result)
{
    burn();
    thrd_exit(*(int *)result);
}

static void closes_descriptors_then_forks(void)
{
    EXPECT(close_range(3, ~0U, 0) == 0);
    if (fork() == 0) {
        thrd_t thread;
        int wanted = 7, result = 0;
        EXPECT(thrd_create(&thread, burn_in_c11_thread, &wanted) == thrd_success);
        EXPECT(thrd_join(thread, &result) == thrd_success && dup(0) == 3);
        _exit(result);
    }
    int status;
    EXPECT(wait(&status) > 0 && WEXITSTATUS(status) == 7);
}

static void moves_large_blocks(void)
{
    static char block[4 << 20];
    int ends[2];
    EXPECT(pipe(ends) == 0);
    if (fork() == 0) {
        close(ends[1]);
        for (ssize_t count; (count = read(ends[0], block, sizeof block));)
            EXPECT(count > 0);
        _exit(0);
    }
    for (int i = 0; i < 100; i++)
        EXPECT(write(ends[1], block, sizeof block) == sizeof block);
    close(ends[1]);
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
    burn();
}

/* Random words, mostly small so that they pass for sizes, at the start of all that is shared with the recorder. */
static void scribbles(void)
{
    char line[512];
    for (int round = 0; round < 3; round++) {
        burn();
        FILE *maps = fopen("/proc/self/maps", "r");
        while (fgets(line, sizeof line, maps)) {
            uint32_t *words = (uint32_t *)strtoul(line, NULL, 16);
            for (int i = 16; strstr(line, "memfd:sear") && i < 400000; i++)
                words[i] = i % 4 == round ? 0 : (uint32_t)random() % (random() % 4 ? 64 : 1U << 30);
            handled += strstr(line, "memfd:sear") != NULL;
        }
        fclose(maps);
    }
    EXPECT(handled == 3);
    burn();
}

/* clang-format off */
#define NAMES(X) \
    X(blocks_all_signals) X(resets_and_takes_every_signal) X(resets_every_signal_in_other_ways) \
    X(waits_for_every_signal) X(works_in_a_handler) X(has_its_own_profiling_timer) X(closes_descriptors_then_forks) \
    X(moves_large_blocks) X(names_its_threads) X(scribbles) X(burn) \
    X(jumps_back_to_an_open_mask) X(is_interrupted_by_every_signal)
/* clang-format on */
MAIN(NAMES)
