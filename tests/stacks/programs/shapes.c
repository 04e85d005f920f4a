/* Runs each named scenario. tests/stacks/test_shapes.py lists who truly calls whom. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

static volatile long sink;

static FRAME void spin(void)
{
    FOR_A_WHILE(100000)
    {
        sink++;
    }
}

/* These are so short that most samples land in a prologue or an epilogue. */
static FRAME long tiny_inner(long value)
{
#if defined(__aarch64__)
    __asm__ volatile("" : "+r"(value)::"x19", "x20", "x21", "x22", "x23");
#else
    __asm__ volatile("" : "+r"(value)::"rbx", "r12", "r13", "r14", "r15");
#endif
    return value + 1;
}

static FRAME long tiny_outer(long value)
{
    volatile char *room = alloca((size_t)(value & 15) + 1);
    room[0] = 1;
    return tiny_inner(value) + room[0];
}

static FRAME void run_tiny(void)
{
    FOR_A_WHILE(10000)
    {
        sink += tiny_outer(round_);
    }
}

static FRAME int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static FRAME void run_libc(void)
{
    static int numbers[200];
    FOR_A_WHILE(10)
    {
        for (int i = 0; i < 200; i++)
            numbers[i] = i * 7919 % 200;
        qsort(numbers, 200, sizeof *numbers, compare);
    }
}

static FRAME void run_vdso(void)
{
    struct timespec now;
    FOR_A_WHILE(10000)
    {
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    }
}

static FRAME void run_plt(void)
{
    const char *volatile text = "";
    FOR_A_WHILE(10000)
    {
        sink += (long)strlen(text);
    }
}

static FRAME void on_signal(int number)
{
    spin();
    sink = -number;
}

static FRAME void wait_for_signal(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL);
    while (sink != -SIGALRM)
        continue;
}

static FRAME void run_signal(void)
{
    static const struct sigaction action = {.sa_handler = on_signal}; /* on the stack, it could take a memset() */
    sink = 0;
    sigaction(SIGALRM, &action, NULL);
    wait_for_signal();
    KEEP_FRAME();
}

/* Alignment, alloca and an argument on the stack together make gcc keep the frame address in memory. */
static FRAME long realigned(long a, long b, long c, long d, long e, long f, long on_stack)
{
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char *room = alloca((size_t)(a & 15) + 1);
    aligned[0] = room[0] = (char)(b + c + d + e + f);
    return tiny_inner(on_stack) + aligned[0];
}

static FRAME void run_realigned(void)
{
    volatile char *room = alloca((size_t)(sink & 15) + 1);
    FOR_A_WHILE(10000)
    {
        room[0] = (char)realigned(round_, 2, 3, 4, 5, 6, 7);
    }
}

static FRAME void fiber_main(void)
{
    spin();
    KEEP_FRAME();
}

static FRAME void run_fiber(void)
{
    static char stack[1 << 16];
    static ucontext_t fiber, home;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, fiber_main, 0);
    swapcontext(&home, &fiber);
    KEEP_FRAME();
}

static FRAME void *thread_main(void *result)
{
    spin();
    KEEP_FRAME();
    return result;
}

static FRAME void run_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    pthread_join(thread, NULL);
    KEEP_FRAME();
}

static FRAME void run_fork(void)
{
    pid_t child = fork();
    if (!child) {
        spin();
        _exit(0);
    }
    waitpid(child, NULL, 0);
    KEEP_FRAME();
}

/* Assembly without tables, as GMP has it: it uses the frame pointer for data, loops, and calls back. */
long untabled(long (*callback)(long));
#if defined(__aarch64__)
__asm__(".text\n"
        ".type untabled, @function\n"
        "untabled: stp x30, x29, [sp, #-16]!; sub sp, sp, #32\n"
        "    mov x29, #20\n"
        "1:  subs x29, x29, #1; b.ne 1b\n"
        "    blr x0\n"
        "    add sp, sp, #32; ldp x30, x29, [sp], #16; ret\n"
        ".size untabled, . - untabled\n");
#else
__asm__(".text\n"
        ".type untabled, @function\n"
        "untabled: push %rbx; push %rbp; sub $24, %rsp\n"
        "    mov %rdi, %rbx; mov $20, %ebp\n"
        "1:  dec %ebp; jnz 1b\n"
        "    call *%rbx\n"
        "    add $24, %rsp; pop %rbp; pop %rbx; ret\n"
        ".size untabled, . - untabled\n");
#endif

static FRAME void run_untabled(void)
{
    volatile char *room = alloca((size_t)(sink & 15) + 1);
    FOR_A_WHILE(10000)
    {
        room[0] = (char)untabled(tiny_inner);
    }
}

static inline __attribute__((always_inline)) void inlined_leaf(void)
{
    for (int i = 0; i < 1000; i++)
        sink++;
}

static inline __attribute__((always_inline)) void inlined_middle(void)
{
    inlined_leaf();
    sink++;
}

static FRAME void run_inlined(void)
{
    FOR_A_WHILE(100)
    {
        inlined_middle();
    }
}

/* The last three are beyond a plain copy of the stack. */
static FRAME void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        spin();
    KEEP_FRAME();
}

static FRAME void run_deep(void)
{
    descend(9999);
    KEEP_FRAME();
}

static FRAME void run_large_frame(void)
{
    volatile char untouched[1 << 20];
    untouched[0] = 1;
    spin();
    sink = untouched[0] == 1;
}

static FRAME void run_alternate_stack(void)
{
    static char stack[1 << 16];
    sink = 0;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    wait_for_signal();
    KEEP_FRAME();
}

int main(int count, char **names)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"tiny", run_tiny},
        {"libc", run_libc},
        {"vdso", run_vdso},
        {"plt", run_plt},
        {"signal", run_signal},
        {"realigned", run_realigned},
        {"fiber", run_fiber},
        {"thread", run_thread},
        {"fork", run_fork},
        {"untabled", run_untabled},
        {"inlined", run_inlined},
        {"deep", run_deep},
        {"large_frame", run_large_frame},
        {"alternate_stack", run_alternate_stack},
    };
    for (int i = 1; i < count; i++)
        for (size_t at = 0; at < sizeof scenarios / sizeof *scenarios; at++)
            if (strcmp(names[i], scenarios[at].name) == 0)
                scenarios[at].run();
    return 0;
}
