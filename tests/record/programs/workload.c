/* Known amounts of work, measured by each thread's CPU clock so that a busy machine changes nothing.
 *
 * The arguments are steps, each a word and a number: `workload first 200 second 100`. The step `serve 0` reads further
 * steps from stdin, a line each. Every step prints the CPU time that the process and its children spent on it, in
 * nanoseconds. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

static long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(long microseconds, int rounds_per_look)
{
    long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1000;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < rounds_per_look; i++)
            __asm__ volatile("");
}

/* They differ, or the compiler would fold them into one. */
STEP first(long milliseconds)
{
    spin(milliseconds * 1000, 1000001);
}

STEP second(long milliseconds)
{
    spin(milliseconds * 1000, 1000002);
}

STEP third(long milliseconds)
{
    spin(milliseconds * 1000, 1000003);
}

STEP read_zeros(long milliseconds)
{
    static char block[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end && read(fd, block, sizeof block) > 0)
        continue;
    close(fd);
}

STEP touch_pages(long count)
{
    char *pages = mmap(NULL, count * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * 4096, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        ((volatile char *)pages)[i * 4096] = 1;
    munmap(pages, count * 4096);
}

STEP map_code(long count)
{
    for (long i = 0; i < count; i++)
        munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static pthread_t start_thread(void *(*function)(void *), long argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 17);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, function, (void *)argument) != 0)
        abort();
    return thread;
}

static void *helper(void *milliseconds)
{
    pthread_setname_np(pthread_self(), "helper");
    second((long)milliseconds);
    return NULL;
}

STEP in_thread(long milliseconds)
{
    pthread_join(start_thread(helper, milliseconds), NULL);
}

STEP in_child(long milliseconds)
{
    char number[24];
    snprintf(number, sizeof number, "%ld", milliseconds);
    if (fork() == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execl("/proc/self/exe", "workload", "third", number, NULL);
        abort();
    }
    wait(NULL);
}

static void *replace_process(void *milliseconds)
{
    char number[24];
    snprintf(number, sizeof number, "%ld", (long)milliseconds);
    second((long)milliseconds);
    execl("/proc/self/exe", "workload", "third", number, NULL);
    abort();
}

STEP exec_from_thread(long milliseconds)
{
    pthread_join(start_thread(replace_process, milliseconds), NULL);
}

static void *brief_work(void *unused)
{
    spin(300, 10000);
    return unused;
}

static void *start_brief_threads(void *count)
{
    for (long i = 0; i < (long)count; i++)
        pthread_join(start_thread(brief_work, 0), NULL);
    return NULL;
}

/* From a second thread, with which the kernel lets them share a timer. */
STEP brief_threads(long count)
{
    pthread_join(start_thread(start_brief_threads, count), NULL);
}

STEP brief_processes(long count)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    }
}

/* The pool's threads sleep until `wake`, work once, and end. */
enum { POOL_LIMIT = 8192 };
static pthread_t pool[POOL_LIMIT];
static _Atomic long pool_size, pool_microseconds;
static pthread_rwlock_t pool_gate = PTHREAD_RWLOCK_INITIALIZER;

static void add_member(void *(*function)(void *), long argument)
{
    pthread_t thread = start_thread(function, argument);
    pool[pool_size++] = thread;
}

static void *pool_member(void *unused)
{
    pthread_rwlock_rdlock(&pool_gate);
    spin(pool_microseconds, 100000);
    return unused;
}

STEP make_pool(long count)
{
    pthread_rwlock_wrlock(&pool_gate);
    while (pool_size < count)
        add_member(pool_member, 0);
}

static void *start_all(void *count)
{
    for (long i = 1; i < (long)count; i++) {
        usleep(2000);
        add_member(pool_member, 0);
    }
    return pool_member(NULL);
}

static void *start_next(void *count)
{
    usleep(2000);
    if ((long)count > 1)
        add_member(start_next, (long)count - 1);
    return pool_member(NULL);
}

/* Adds members slowly: half from one old thread, and half each from the one before it. */
STEP grow_pool(long count)
{
    add_member(start_all, count / 2);
    add_member(start_next, count / 2);
}

STEP wake_pool(long microseconds)
{
    pool_microseconds = microseconds;
    pthread_rwlock_unlock(&pool_gate);
    for (long i = 0; i < pool_size; i++)
        pthread_join(pool[i], NULL);
}

STEP pause_for(long milliseconds)
{
    usleep(milliseconds * 1000);
}

STEP die_of(long number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    raise((int)number);
}

STEP ignore(long number)
{
    signal((int)number, SIG_IGN);
}

STEP leave(long status)
{
    exit((int)status);
}

static void serve(long unused);

static const struct {
    const char *name;
    void (*run)(long);
} steps[] = {
    {"first", first},
    {"second", second},
    {"third", third},
    {"read", read_zeros},
    {"touch", touch_pages},
    {"map-code", map_code},
    {"thread", in_thread},
    {"child", in_child},
    {"exec-from-thread", exec_from_thread},
    {"brief-threads", brief_threads},
    {"brief-processes", brief_processes},
    {"pool", make_pool},
    {"grow", grow_pool},
    {"wake", wake_pool},
    {"sleep", pause_for},
    {"die", die_of},
    {"ignore", ignore},
    {"exit", leave},
    {"serve", serve},
};

static long used_ns(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000000L +
           (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1000L;
}

static void run_step(const char *name, const char *number)
{
    long before = used_ns();
    size_t step = 0;
    while (strcmp(steps[step].name, name) != 0)
        if (++step == sizeof steps / sizeof steps[0])
            abort();
    steps[step].run(strtol(number, NULL, 10));
    printf("%ld\n", used_ns() - before);
    fflush(stdout);
}

static void serve(long unused)
{
    (void)unused;
    for (char name[32], number[32]; scanf("%31s %31s", name, number) == 2;)
        run_step(name, number);
}

int main(int count, char **arguments)
{
    for (int i = 1; i + 1 < count; i += 2)
        run_step(arguments[i], arguments[i + 1]);
    return 0;
}
