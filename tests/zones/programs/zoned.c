/* Uses libsear in the way that its first argument names. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sear/sear.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, no_icf, noclone))

static volatile long sink;

static long long read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin_us(long us)
{
    for (long long end = read_ns(CLOCK_THREAD_CPUTIME_ID) + us * 1000; read_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 5000; i++)
            sink++;
}

#define SPINNER(name)                                                                                                  \
    static NOINLINE void name(long us)                                                                                 \
    {                                                                                                                  \
        spin_us(us);                                                                                                   \
    }
SPINNER(usual_work)
SPINNER(rare_work)
SPINNER(set_up)
SPINNER(measured)
SPINNER(tear_down)

static NOINLINE void rare_sleep(long us)
{
    usleep((useconds_t)us);
    sink++;
}

static void recurse(int depth)
{
    SEAR_ZONE("recurse");
    if (depth > 1)
        recurse(depth - 1);
}

/* Inlined with two constants, it must still tell them apart. */
static inline __attribute__((always_inline)) void zone_named(const char *name)
{
    SEAR_ZONE(name);
}

static void *end_jobs(void *jobs)
{
    pthread_setname_np(pthread_self(), "worker");
    SEAR_ZONE("work");
    usleep(2000);
    for (int i = 0; i < 5; i++)
        sear_zone_end(((sear_zone *)jobs)[i]);
    return NULL;
}

static void *short_thread(void *unused)
{
    SEAR_ZONE("short thread");
    return unused;
}

static void run_thread(void *(*start)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, start, argument);
    pthread_join(thread, NULL);
}

static void fork_inside_zone(void)
{
    pid_t child;
    {
        SEAR_ZONE("fork");
        child = fork();
    }
    if (child == 0) {
        recurse(2);
        zone_named("child");
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

/* Prints the clock's view of the zone "timed": the least and the most that it can have lasted. */
static void time_a_zone(void)
{
    long long outer_start = read_ns(CLOCK_MONOTONIC), inner_start, inner_end;
    {
        SEAR_ZONE("timed");
        inner_start = read_ns(CLOCK_MONOTONIC);
        usleep(30000);
        inner_end = read_ns(CLOCK_MONOTONIC);
    }
    printf("%lld %lld\n", inner_end - inner_start, read_ns(CLOCK_MONOTONIC) - outer_start);
    fflush(stdout);
}

static void shapes(void)
{
    for (int frame = 0; frame < 10; frame++) {
        SEAR_ZONE("outer");
        char text[32];
        snprintf(text, sizeof text, "level %d", frame);
        SEAR_TEXT(text);
        for (int i = 0; i < 3; i++) {
            SEAR_ZONE("inner");
            SEAR_TEXT("one");
            SEAR_TEXT("<two>\x1b");
        }
        snprintf(text, sizeof text, "dynamic %d", frame % 2);
        zone_named(text);
        SEAR_COUNTER("level", frame * 1.5);
        SEAR_FRAME();
    }
    zone_named("first");
    zone_named("second");
    recurse(5);
    SEAR_MARK("halfway");
    time_a_zone();

    sear_zone jobs[5];
    for (int i = 0; i < 5; i++)
        jobs[i] = sear_zone_begin("job");
    run_thread(end_jobs, jobs);
    for (int i = 0; i < 100; i++)
        run_thread(short_thread, NULL);
    fork_inside_zone();
    SEAR_ZONE("exit");
    exit(0);
}

static void misnest(void)
{
    sear_zone first = sear_zone_begin("first"), second = sear_zone_begin("second");
    sear_zone_end(first);
    sear_zone_end(second);
    sear_zone_end(second);
    sear_zone_end(0);
    {
        SEAR_ZONE("around");
        sink = (long)sear_zone_begin("forgotten");
    }
    zone_named("after");
}

static void tail(void)
{
    for (int i = 0; i < 200; i++) {
        SEAR_ZONE("request");
        if (i % 100 != 50) {
            usual_work(1000);
            continue;
        }
        SEAR_TEXT(i == 50 ? "first slow" : "second slow");
        SEAR_ZONE("miss");
        rare_work(60000);
        rare_sleep(400000);
    }
}

/* Waits that are far shorter than a tick, beside a zone that has none. */
static void naps(void)
{
    for (int i = 0; i < 500; i++) {
        {
            SEAR_ZONE("nap");
            usleep(100);
        }
        SEAR_ZONE("awake");
        usual_work(100);
    }
}

static void pauses(void)
{
    zone_named("before");
    set_up(60000);
    sear_resume();
    sear_zone across = sear_zone_begin("across");
    zone_named("during");
    measured(100000);
    sear_pause();
    sear_zone_end(across);
    zone_named("after");
    tear_down(60000);
}

static void flood(long count)
{
    for (long i = 0; i < count / 2; i++) {
        SEAR_ZONE("flood");
        if (i % 1000 == 0)
            SEAR_TEXT("long enough to leave a gap at the end of some blocks, which the reader has to step over");
        zone_named("drop");
    }
}

static volatile long handled;

static void on_alarm(int number)
{
    SEAR_ZONE("handler");
    handled += number == SIGALRM;
}

static void signals(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    flood(400000);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld\n", handled);
}

/* Overwrites parts of all the memory that this process shares with sear. */
static void scribble(unsigned seed)
{
    flood(100000);
    unsigned long starts[16], sizes[16], count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512], *end; fgets(line, sizeof line, maps) && count < 16;
         count += strstr(line, "memfd:sear-") != NULL) {
        starts[count] = strtoul(line, &end, 16);
        sizes[count] = strtoul(end + 1, NULL, 16) - starts[count];
    }
    for (int round = 0; round < 30; round++, usleep(10000)) {
        flood(20000);
        for (unsigned long i = 0; i < count * 20000; i++) {
            /* The first bytes of the header are spared, so that recording goes on. */
            size_t reach = i % 1000 < count ? 512 : 2 << 20, offset = 8 + (size_t)rand_r(&seed) % (reach - 8);
            ((char *)starts[i % count])[offset < sizes[i % count] ? offset : 8 + offset / 2] = (char)rand_r(&seed);
        }
    }
    printf("%lu\n", count);
}

/* Each line of input is a count of zones, and gets an answer. */
static void serve(void)
{
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        if (strcmp(line, "resume\n") == 0) {
            sear_resume();
        } else {
            line[strcspn(line, "\n")] = 0;
            zone_named(line);
            flood(strtol(line, NULL, 10));
        }
        puts("done");
    }
}

static pthread_barrier_t all_alive;

static void *join_crowd(void *count)
{
    for (long i = 0; i < (long)count; i++) {
        SEAR_ZONE("crowd");
    }
    pthread_barrier_wait(&all_alive);
    return NULL;
}

/* Many threads at once, of which one has a burst. */
static void crowd(void)
{
    enum { COUNT = 200 };
    pthread_t threads[COUNT];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    pthread_barrier_init(&all_alive, NULL, COUNT + 1);
    for (long i = 0; i < COUNT; i++)
        if (pthread_create(&threads[i], &small, join_crowd, (void *)(i ? 1L : 300000L)) != 0)
            exit(1);
    pthread_barrier_wait(&all_alive);
    for (long i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
}

static void frames(long count)
{
    for (long frame = 0; frame < count; frame++) {
        SEAR_ZONE(frame < 20 ? "early" : "late");
        usual_work(500);
        usleep(10000);
        SEAR_COUNTER("frame", frame);
        SEAR_FRAME();
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"shapes", shapes}, {"misnest", misnest}, {"tail", tail},   {"naps", naps},
                 {"pauses", pauses}, {"signals", signals}, {"serve", serve}, {"crowd", crowd}};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(mode, modes[i].name) == 0)
            modes[i].run();
    if (strcmp(mode, "flood") == 0)
        flood(number);
    else if (strcmp(mode, "scribble") == 0)
        scribble((unsigned)number);
    else if (strcmp(mode, "frames") == 0)
        frames(number);
    return 0;
}
