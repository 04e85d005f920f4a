/* strains NAME [NUMBER]: goes to the edge of something that a library inside it might take: locks, stack or memory. */
#include "expect.h"

#include <alloca.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

enum { PAGE = 4096, STACK_LEFT = 1024, DEADLINE_SECONDS = 20 };

static sem_t has_the_lock, may_go_on;

static int hold_the_lock(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)library, (void)size, (void)unused;
    sem_post(&has_the_lock);
    sem_wait(&may_go_on);
    return 1;
}

static void *list_libraries(void *unused)
{
    dl_iterate_phdr(hold_the_lock, NULL);
    return unused;
}

static void *work_in_thread(void *unused)
{
    work();
    return unused;
}

static void while_the_loader_is_locked(void (*act)(void))
{
    pthread_t thread;
    alarm(DEADLINE_SECONDS);
    EXPECT(pthread_create(&thread, NULL, list_libraries, NULL) == 0 && sem_wait(&has_the_lock) == 0);
    act();
    EXPECT(sem_post(&may_go_on) == 0 && pthread_join(thread, NULL) == 0);
}

static void work_in_child(void)
{
    pid_t child = fork();
    if (!child) {
        alarm(DEADLINE_SECONDS);
        work();
        _exit(0);
    }
    expect_success_of(child);
}

static void forks_while_the_loader_is_locked(void)
{
    while_the_loader_is_locked(work_in_child);
}

static void allocates_while_the_loader_is_locked(void)
{
    while_the_loader_is_locked(work);
}

static volatile int is_over;

static void *load_and_unload(void *unused)
{
    while (!is_over) {
        void *library = dlopen(rest[0], RTLD_NOW);
        EXPECT(library && dlclose(library) == 0);
        free(kept = malloc(KEPT_SIZE));
    }
    return unused;
}

/* A fork may find the other thread anywhere in the loader, or in the library that watches it. */
static void forks_while_libraries_come_and_go(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, load_and_unload, NULL) == 0);
    for (int i = 0; i < 300; i++) {
        pid_t child = fork();
        if (!child) {
            alarm(DEADLINE_SECONDS);
            free(kept = malloc(KEPT_SIZE));
            _exit(0);
        }
        expect_success_of(child);
    }
    work();
    is_over = 1;
    pthread_join(thread, NULL);
}

static char *stack_bottom;

static void *work_at_the_bottom(void *unused)
{
    free(kept = malloc(1));
    if (!stack_bottom) {
        pthread_attr_t attributes;
        size_t size;
        pthread_getattr_np(pthread_self(), &attributes);
        pthread_attr_getstack(&attributes, (void **)&stack_bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    char *volatile used = alloca((size_t)((char *)__builtin_frame_address(0) - stack_bottom) - STACK_LEFT);
    work();
    used[0] = 0;
    return unused;
}

static void fills_a_small_stack(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    in_thread(&attributes, work_at_the_bottom);
}

static char *map_above_a_guard(size_t size)
{
    char *pages = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED && mprotect(pages, PAGE, PROT_NONE) == 0);
    return pages + PAGE;
}

static void fills_a_stack_of_its_own(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstack(&attributes, stack_bottom = map_above_a_guard(PTHREAD_STACK_MIN), PTHREAD_STACK_MIN) ==
           0);
    in_thread(&attributes, work_at_the_bottom);
}

static void runs_a_small_fiber(void)
{
    ucontext_t fiber, back;
    free(kept = malloc(1));
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = map_above_a_guard(PAGE), .ss_size = STACK_LEFT};
    fiber.uc_link = &back;
    makecontext(&fiber, work, 0);
    swapcontext(&back, &fiber);
}

static void spin_at_the_bottom(int number)
{
    char *volatile used = alloca((size_t)((char *)__builtin_frame_address(0) - stack_bottom) - STACK_LEFT / 2);
    spin();
    used[0] = (char)number;
}

static void fills_its_signal_stack(void)
{
    stack_t earlier, own = {.ss_sp = stack_bottom = map_above_a_guard(16 << 10), .ss_size = 16 << 10};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = spin_at_the_bottom, .sa_flags = SA_ONSTACK}, NULL);
    EXPECT(sigaltstack(&own, &earlier) == 0 && earlier.ss_flags == SS_DISABLE);
    raise(SIGUSR1);
    EXPECT(sigaltstack(&earlier, &own) == 0 && own.ss_sp == stack_bottom);
    EXPECT(sigaltstack(NULL, &own) == 0 && own.ss_flags == SS_DISABLE);
    runs_a_small_fiber();
}

/* The least that old headers promise, and less than the registers of most CPUs take. */
static void has_a_useless_signal_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = map_above_a_guard(PAGE), .ss_size = 2048}, NULL);
    spin();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    work();
}

static pthread_barrier_t all_alive;

FRAME static void *live(void *allocates)
{
    void *volatile block = allocates ? malloc(100) : NULL;
    pthread_barrier_wait(&all_alive);
    if (block)
        free(block);
    return NULL;
}

static void start_threads(void *allocates)
{
    size_t count = strtoul(rest[0], NULL, 10);
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_barrier_init(&all_alive, NULL, (unsigned)count + 1);
    for (size_t i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], &attributes, live, allocates) == 0);
    pthread_barrier_wait(&all_alive);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    in_thread(&attributes, work_in_thread);
}

static void has_many_threads(void)
{
    mallopt(M_ARENA_MAX, 2);
    start_threads(&all_alive);
}

/* glibc gives a thread an arena of 64 MiB at its first malloc() or free(). */
static void has_threads_that_never_allocate(void)
{
    start_threads(NULL);
    EXPECT((kept = malloc(strtoul(rest[1], NULL, 10) << 20)));
}

static size_t heap_in_use(void)
{
    struct mallinfo2 figures = mallinfo2();
    return figures.uordblks + figures.hblkhd;
}

static void counts_its_heap(void)
{
    kept = malloc(1);
    size_t before = heap_in_use();
    work();
    EXPECT(heap_in_use() - before < KEPT_SIZE + PAGE);
}

/* clang-format off */
#define NAMES(X) \
    X(forks_while_the_loader_is_locked) X(allocates_while_the_loader_is_locked) X(forks_while_libraries_come_and_go) \
    X(fills_a_small_stack) X(fills_a_stack_of_its_own) X(runs_a_small_fiber) X(fills_its_signal_stack) \
    X(has_a_useless_signal_stack) X(has_many_threads) X(has_threads_that_never_allocate) X(counts_its_heap)
/* clang-format on */
MAIN(NAMES)
