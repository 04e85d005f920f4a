/* Works once in each kind of thread and process, and keeps a block from each allocator. Built with ALONE it names no
 * function of threads, and takes them from the library that is its argument. */
#include "../../runtime/programs/expect.h"

#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>

#define PART(name)                                                                                                     \
    FRAME static void *name(void *unused)                                                                              \
    {                                                                                                                  \
        work();                                                                                                        \
        __asm__ volatile("/* " #name " */" : "+r"(unused));                                                            \
        return unused;                                                                                                 \
    }

#define KEEPS(name, ...)                                                                                               \
    FRAME static void name(void)                                                                                       \
    {                                                                                                                  \
        EXPECT(kept = (__VA_ARGS__));                                                                                  \
    }

static void *aligned;

PART(first_thread)
PART(forked_child)
PART(second_thread)
PART(thread_on_given_stack)
KEEPS(by_calloc, calloc(1000, 1000))
KEEPS(by_realloc, (kept = malloc(10), realloc(kept, KEPT_SIZE)))
KEEPS(by_memalign, memalign(4096, KEPT_SIZE))
KEEPS(by_aligned_alloc, aligned_alloc(64, KEPT_SIZE))
KEEPS(by_posix_memalign, posix_memalign(&aligned, 64, KEPT_SIZE) ? NULL : aligned)
KEEPS(by_valloc, valloc(KEPT_SIZE))

FRAME static void at_exit(void)
{
    work();
    EXPECT(write(STDOUT_FILENO, "done\n", 5) == 5);
}

void run_threads(void);

#ifndef ALONE
void run_threads(void)
{
    static _Alignas(4096) char stack[256 << 10];
    pthread_attr_t given;
    EXPECT(pthread_attr_init(&given) == 0 && pthread_attr_setstack(&given, stack, sizeof stack) == 0);
    in_thread(NULL, second_thread);
    in_thread(&given, thread_on_given_stack);
}
#endif

int main(__attribute__((unused)) int count, __attribute__((unused)) char **arguments)
{
    sigset_t all;
    EXPECT(sigfillset(&all) == 0 && sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    pid_t child = fork();
    if (!child)
        exit(forked_child(NULL) != NULL);
    expect_success_of(child);
    first_thread(NULL);
    by_calloc();
    by_realloc();
    by_memalign();
    by_aligned_alloc();
    by_posix_memalign();
    by_valloc();
#ifdef ALONE
    ((__typeof__(run_threads) *)dlsym(dlopen(arguments[1], RTLD_NOW), "run_threads"))();
#else
    run_threads();
#endif
    atexit(at_exit);
    exit(0);
}
