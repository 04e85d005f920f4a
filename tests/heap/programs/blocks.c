/* blocks STEP...: each step allocates a known amount from a function of its own name. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

static char **rest;
static void *volatile kept;

/* Keeps the compiler from removing the allocation, and from making its call a jump. */
static inline __attribute__((always_inline)) void *used(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

APART static void temporaries(void)
{
    for (int i = 0; i < 1000; i++)
        free(used(malloc(100)));
}

APART static void leak(void)
{
    for (int i = 0; i < 300; i++)
        used(malloc(3000));
}

APART static void hold(void)
{
    void *blocks[50];
    for (int i = 0; i < 50; i++)
        blocks[i] = used(malloc(100000));
    used(blocks);
    for (int i = 0; i < 50; i++)
        free(blocks[i]);
}

APART static void family(void)
{
    void *aligned = NULL;
    errno = ENOTTY;
    EXPECT(posix_memalign(&aligned, 64, 1) == 0);
    used(aligned);
    used(calloc(2, 5));
    used(aligned_alloc(4, 100));
    used(memalign(32, 1000));
    used(valloc(10000));
    void *grown = used(realloc(used(realloc(kept, 7)), 100000));
    EXPECT(errno == ENOTTY);
    static volatile size_t too_much = SIZE_MAX / 2;
    EXPECT(!used(realloc(grown, too_much)) && !used(malloc(too_much)) && errno == ENOMEM);
}

enum { PASSED = 200000, QUEUE = 256 };
static void *queue[QUEUE];

static void *consume(void *result)
{
    for (int i = 0; i < PASSED; i++) {
        void *block;
        while (!(block = __atomic_exchange_n(&queue[i % QUEUE], NULL, __ATOMIC_ACQUIRE)))
            usleep(1);
        free(block);
    }
    return result;
}

APART static void produce(void)
{
    for (int i = 0; i < PASSED; i++) {
        while (__atomic_load_n(&queue[i % QUEUE], __ATOMIC_RELAXED))
            usleep(1);
        __atomic_store_n(&queue[i % QUEUE], malloc(48), __ATOMIC_RELEASE);
    }
}

static void hand_over(void)
{
    pthread_t consumer;
    pthread_create(&consumer, NULL, consume, NULL);
    produce();
    pthread_join(consumer, NULL);
}

/* Its first allocation is under the thread's own lock, and its last free comes as the thread ends. */
APART static void *short_life(void *key)
{
    pthread_attr_t attributes;
    EXPECT(pthread_getattr_np(pthread_self(), &attributes) == 0 && pthread_attr_destroy(&attributes) == 0);
    pthread_setspecific(*(pthread_key_t *)key, used(malloc(1000)));
    return NULL;
}

static void threads(void)
{
    pthread_key_t key;
    pthread_key_create(&key, free);
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, short_life, &key) == 0 && pthread_join(thread, NULL) == 0);
    }
}

APART static void *shared_leaf(size_t size)
{
    return used(malloc(size));
}

/* These two call with the same stack pointer, and that one's frame has no fixed size. */
APART static void left(void)
{
    used(shared_leaf(1));
}

APART static void right(void)
{
    used(shared_leaf(1000));
}

APART static void with_array(int count, void (*call)(void))
{
    used(__builtin_alloca((size_t)count));
    call();
    used(NULL);
}

APART static void twins(void)
{
    for (int i = 0; i < 100; i++) {
        with_array(16 + i % 5 * 16, left);
        with_array(16 + i % 5 * 16, right);
    }
}

APART static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        used(malloc(77));
    used(NULL);
}

static void deep(void)
{
    descend(10000);
}

static void fiber(void)
{
    static char stack[64 << 10];
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, leak, 0);
    swapcontext(&outer, &inner);
}

APART static void small_blocks(void)
{
    for (int i = 0; i < 4000000; i++)
        free(used(malloc(64)));
}

APART static void mixed_blocks(void)
{
    for (int i = 0; i < 10000; i++)
        free(used(malloc(i % 100 ? 1000 : 2000000)));
}

static void in_child(pid_t child)
{
    if (!child) {
        free(kept);
        leak();
        _exit(0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void children(void)
{
    kept = malloc(5000);
    in_child(fork());
    in_child(fork());
    in_child((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static void exec(void)
{
    rest[-1] = "blocks";
    execv("/proc/self/exe", rest - 1);
    EXPECT(!"exec");
}

static void load(void)
{
    void *library = dlopen(*rest++, RTLD_NOW);
    EXPECT(library);
    ((void (*)(void))dlsym(library, "plugin_main"))();
    dlclose(library);
}

static void stop_recorder(void)
{
    kill(getppid(), SIGSTOP);
}

static void continue_recorder(void)
{
    kill(getppid(), SIGCONT);
}

static void kill_recorder(void)
{
    usleep(1500000);
    kill(getppid(), SIGKILL);
}

static void crash(void)
{
    raise(SIGKILL);
}

static void count_a_childs_naps(void)
{
    struct rusage usage;
    pid_t child = fork();
    if (!child)
        execl("/proc/self/exe", "blocks", "leak", NULL);
    EXPECT(child && wait4(child, NULL, 0, &usage) == child);
    printf("%ld\n", usage.ru_nvcsw);
}

static void done(void)
{
    puts("done");
}

/* Words that pass for records, over what the recorder has yet to read. */
static void scribble(void)
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    while (fgets(line, sizeof line, maps)) {
        char *end;
        uint64_t *words = (uint64_t *)strtoul(line, &end, 16);
        if (!strstr(line, "memfd:sear") || strtoul(end + 1, NULL, 16) - (uintptr_t)words < 16 << 20)
            continue;
        for (int i = 0; i < 1 << 19; i++)
            words[i] = random() % 50 ? words[i] : (uint64_t)random() << (random() % 34) >> (random() % 30);
        count++;
    }
    fclose(maps);
    EXPECT(count);
}

/* clang-format off */
#define STEPS(X) \
    X(temporaries) X(leak) X(hold) X(family) X(hand_over) X(threads) X(twins) X(deep) X(fiber) X(small_blocks) \
    X(mixed_blocks) X(children) X(exec) X(load) X(stop_recorder) X(continue_recorder) X(kill_recorder) X(crash) \
    X(done) X(scribble) X(count_a_childs_naps)
#define RUN_IF_NAMED(step) if (strcmp(name, #step) == 0) step();
/* clang-format on */

int main(int count, char **arguments)
{
    for (rest = arguments + 1; rest < arguments + count;) {
        const char *name = *rest++;
        STEPS(RUN_IF_NAMED)
    }
    return 0;
}
