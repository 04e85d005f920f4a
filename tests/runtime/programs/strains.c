/* strains NAME [NUMBER]: goes to the edge of something that a library inside it might take: locks, stack or memory. */
#include "expect.h"

#include <alloca.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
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

static void use_much_stack(int number)
{
    char *volatile used = alloca(1 << 20);
    for (size_t at = 1 << 20; at; at -= PAGE)
        used[at - 1] = (char)number;
    work();
    used[0] = 0;
}

static void asks_for_a_signal_stack_that_it_lacks(void)
{
    struct sigaction action = {.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK};
    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &action) == 0);
    EXPECT((action.sa_flags & SA_ONSTACK) && raise(SIGUSR1) == 0);
}

static sigjmp_buf recovery;

static void recover(int number)
{
    spin();
    siglongjmp(recovery, number);
}

static void *overflow_and_recover(void *unused)
{
    sigaltstack(&(stack_t){.ss_sp = map_above_a_guard(64 << 10), .ss_size = 64 << 10}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(recovery, 1))
        for (;;)
            *(volatile char *)alloca(256) = 0;
    return work_in_thread(unused);
}

static void survives_an_overflow(void)
{
    EXPECT(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    overflow_and_recover(NULL);
}

/* As the manual's example has it, but with guards. */
static void runs_a_fiber_within_its_stack(void)
{
    _Alignas(PAGE) char stack[3 * PAGE];
    ucontext_t fiber, back;
    free(kept = malloc(1));
    EXPECT(mprotect(stack, PAGE, PROT_NONE) == 0 && mprotect(stack + 2 * PAGE, PAGE, PROT_NONE) == 0);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack + PAGE, .ss_size = STACK_LEFT};
    fiber.uc_link = &back;
    makecontext(&fiber, work, 0);
    swapcontext(&back, &fiber);
    mprotect(stack, sizeof stack, PROT_READ | PROT_WRITE);
}

static void add_up(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
    EXPECT(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8 && i == 9);
    work();
}

static void gives_a_fiber_many_arguments(void)
{
    ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = map_above_a_guard(64 << 10), .ss_size = 64 << 10};
    fiber.uc_link = &back;
    makecontext(&fiber, (void (*)(void))add_up, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    swapcontext(&back, &fiber);
}

static void work_at_the_end(void *unused)
{
    work_in_thread(unused);
}

static void *leave_work_behind(void *unused)
{
    pthread_key_t key;
    EXPECT(pthread_key_create(&key, work_at_the_end) == 0 && pthread_setspecific(key, &key) == 0);
    return unused;
}

static void works_in_a_destructor(void)
{
    in_thread(NULL, leave_work_behind);
}

static pthread_barrier_t all_alive;

FRAME static void *live(void *allocates)
{
    void *volatile block = allocates ? malloc(100) : NULL;
    pthread_barrier_wait(&all_alive);
    if (block)
        free(block);
    for (unsigned long left = allocates && rest[1] ? strtoul(rest[1], NULL, 10) : 0; left; left--)
        free(block = malloc(100));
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
    X(has_a_useless_signal_stack) X(has_many_threads) X(has_threads_that_never_allocate) X(counts_its_heap) \
    X(asks_for_a_signal_stack_that_it_lacks) X(survives_an_overflow) X(runs_a_fiber_within_its_stack) \
    X(gives_a_fiber_many_arguments) X(works_in_a_destructor)
/* clang-format on */
MAIN(NAMES)
