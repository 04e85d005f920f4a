/* Two threads, one of whose names, stacks, zones and lines all say "covert". That one ends first. It holds a lock for
 * which the other waits. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sear/sear.h>
#include <time.h>
#include <unistd.h>

/* So that the lines of a function do not name what a selection may leave out beside it. */
#define first_inlined covert_inlined
#define first_work covert_work
#define FIRST_NAME "covert-thread"
#define FIRST_ZONE "covert zone"
#define FIRST_TEXT "covert text"

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held, first_ended;
static volatile unsigned sink;

static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    struct timespec now;
    do {
        for (unsigned i = 0; i < 100000; i++)
            sink += i;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while (now.tv_sec * 1000 + now.tv_nsec / 1000000 < milliseconds);
}

static inline __attribute__((always_inline)) void first_inlined(void)
{
    spin(200); /* covert line of an inlined function */
}

static __attribute__((noinline)) void first_work(void)
{
    SEAR_ZONE(FIRST_ZONE);
    SEAR_TEXT(FIRST_TEXT);
    SEAR_MARK("covert mark");
    SEAR_COUNTER("covert counter", 1);
    spin(100); /* covert line */
}

static __attribute__((noinline)) void open_work(long until_ms)
{
    SEAR_ZONE("open zone");
    SEAR_TEXT("open text");
    SEAR_MARK("open mark");
    SEAR_COUNTER("open counter", 2);
    spin(until_ms); /* open line */
}

/* Both threads run this, so its machine code calls both sides. */
static void *run(void *is_first)
{
    if (is_first) {
        pthread_mutex_lock(&gate);
        pthread_barrier_wait(&held);
        first_work();
        first_inlined();
        pthread_mutex_unlock(&gate);
        return NULL;
    }
    pthread_barrier_wait(&held);
    pthread_mutex_lock(&gate);
    pthread_barrier_wait(&first_ended);
    usleep(100000);
    for (long round = 1; round <= 4; round++)
        open_work(round * round * 10);
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    pthread_barrier_init(&held, NULL, 2);
    pthread_barrier_init(&first_ended, NULL, 2);
    pthread_mutex_lock(&gate);
    pthread_create(&threads[0], NULL, run, threads);
    pthread_setname_np(threads[0], FIRST_NAME);
    pthread_mutex_unlock(&gate);
    pthread_create(&threads[1], NULL, run, NULL);
    pthread_setname_np(threads[1], "open-thread");
    pthread_join(threads[0], NULL);
    pthread_barrier_wait(&first_ended);
    pthread_join(threads[1], NULL);
    return 0;
}
