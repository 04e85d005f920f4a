/* sandboxes NAME: enters a seccomp sandbox that kills it for any system call that it does not make itself. */
#include "expect.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum way { BY_PRCTL, FOR_ALL_THREADS, BY_INSTRUCTION, BY_HANDLE };

#define END (-1)
#define MEMORY SYS_brk, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_madvise, SYS_getrandom
#define THREADS SYS_clone3, SYS_clone, SYS_set_robust_list, SYS_rseq, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_futex

static long install_by_instruction(const struct sock_fprog *filter)
{
#if defined(WITHOUT_INSTRUCTIONS)
    long result = filter ? -1 : 0;
#elif defined(__aarch64__)
    register long number __asm__("x8") = SYS_seccomp, result __asm__("x0") = SECCOMP_SET_MODE_FILTER;
    register long flags __asm__("x1") = 0, address __asm__("x2") = (long)filter;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(flags), "r"(address) : "memory");
#else
    long result = SYS_seccomp;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(filter)
                     : "rcx", "r11", "memory");
#endif
    return result;
}

static void install(enum way way, struct sock_filter *steps, size_t count)
{
    struct sock_fprog filter = {(unsigned short)count, steps};
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    long result;
    if (way == BY_INSTRUCTION)
        result = install_by_instruction(&filter);
    else if (way == BY_HANDLE)
        result = ((__typeof__(prctl) *)dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl"))(PR_SET_SECCOMP,
                                                                                      SECCOMP_MODE_FILTER, &filter);
    else if (way == FOR_ALL_THREADS)
        result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
    else
        result = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    EXPECT(result == 0);
}

static void enter(enum way way, const int *numbers, unsigned for_these, unsigned for_others)
{
    struct sock_filter steps[128] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    size_t count = 1;
    for (; *numbers != END; numbers++) {
        steps[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)*numbers, 0, 1);
        steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, for_these);
    }
    steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, for_others);
    install(way, steps, count);
}

#define ALLOW(way, ...)                                                                                                \
    enter(way, (const int[]){SYS_write, SYS_exit, SYS_exit_group, __VA_ARGS__, END}, SECCOMP_RET_ALLOW,                \
          SECCOMP_RET_KILL_PROCESS)
#define FORBID(...) enter(BY_PRCTL, (const int[]){__VA_ARGS__, END}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW)

static void parser(void)
{
    ALLOW(BY_PRCTL, MEMORY, SYS_rt_sigreturn);
    work();
}

static void parser_with_a_plugin(void)
{
    void (*plugin_work)(void) = (void (*)(void))dlsym(dlopen(rest[0], RTLD_NOW), "plugin_work");
    ALLOW(BY_PRCTL, MEMORY, SYS_rt_sigreturn);
    plugin_work();
}

/* As a language's own runtime does it, where no library can see it. */
static void unseen(void)
{
    ALLOW(BY_INSTRUCTION, MEMORY, SYS_rt_sigreturn, SYS_clock_gettime);
    work();
}

static void *work_in_thread(void *unused)
{
    work();
    return unused;
}

static void starts_a_thread(void)
{
    ALLOW(BY_PRCTL, MEMORY, THREADS, SYS_rt_sigreturn);
    in_thread(NULL, work_in_thread);
}

static void forks(void)
{
    ALLOW(BY_PRCTL, MEMORY, THREADS, SYS_rt_sigreturn, SYS_wait4, SYS_newfstatat);
    pid_t child = fork();
    if (!child) {
        work();
        _exit(0);
    }
    expect_success_of(child);
}

static void runs_a_fiber(void)
{
    static char stack[1 << 16];
    ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &back;
    makecontext(&fiber, work, 0);
    ALLOW(BY_PRCTL, MEMORY, SYS_rt_sigreturn, SYS_rt_sigprocmask);
    swapcontext(&back, &fiber);
}

/* It has all the memory that it will need. */
static void maps_nothing(void)
{
    free(kept = malloc(4UL * KEPT_SIZE));
    free(kept = malloc(2UL * KEPT_SIZE));
    ALLOW(BY_PRCTL, SYS_rt_sigreturn);
    work();
}

static void handles_no_signal(void)
{
    ALLOW(BY_PRCTL, MEMORY);
    work();
}

static volatile int is_running, is_sandboxed;

static void *work_across_the_change(void *unused)
{
    while (!is_sandboxed)
        is_running = 1;
    work();
    return unused;
}

static void no_thread_handles_a_signal(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work_across_the_change, NULL) == 0);
    while (!is_running)
        continue;
    ALLOW(FOR_ALL_THREADS, MEMORY, THREADS);
    is_sandboxed = 1;
    pthread_join(thread, NULL);
}

static void strict(void)
{
    free(kept = malloc(4UL * KEPT_SIZE));
    free(kept = malloc(2UL * KEPT_SIZE));
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    work();
    syscall(SYS_exit, 0);
}

/* Any prctl() but the one that gives a name, by a test of its argument. */
static void judges_arguments(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 6),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_STMT(BPF_ALU | BPF_XOR | BPF_K, PR_SET_NAME),
        BPF_STMT(BPF_ST, 3),
        BPF_STMT(BPF_LDX | BPF_MEM, 3),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_X, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    install(BY_PRCTL, steps, sizeof steps / sizeof *steps);
    in_thread(NULL, work_in_thread);
}

/* Runs the rest of its arguments, with an environment from before the sandbox. */
static void launcher(void)
{
    char *environment[1024] = {0};
    for (size_t i = 0; environ[i] && i < 1023; i++)
        environment[i] = strdup(environ[i]);
    FORBID(SYS_timer_create, SYS_process_vm_readv, SYS_prctl);
    execve(rest[0], rest, environment);
    _exit(1);
}

static void uses_a_shell(void)
{
    FORBID(SYS_timer_create, SYS_process_vm_readv, SYS_prctl);
    EXPECT(system(rest[0]) == 0); /* NOLINT(cert-env33-c) */
}

/* As Python's ctypes does it. */
static void past_the_hooks(void)
{
    enter(BY_HANDLE, (const int[]){SYS_timer_create, END}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    EXPECT(system(rest[0]) == 0); /* NOLINT(cert-env33-c) */
}

/* Runs the rest of its arguments where only the system's files can be read. Its status is 77 without Landlock. */
static void landlock(void)
{
    enum { CREATE_RULESET = 444, ADD_RULE, RESTRICT_SELF, PATH_BENEATH = 1, READ_FILE = 4 };
    struct __attribute__((packed)) {
        uint64_t access;
        int folder;
    } rule = {READ_FILE, open("/usr", O_PATH)};
    long rules = syscall(CREATE_RULESET, &rule, sizeof rule.access, 0);
    if (rules < 0)
        _exit(77);
    EXPECT(syscall(ADD_RULE, rules, PATH_BENEATH, &rule, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT(syscall(RESTRICT_SELF, rules, 0) == 0);
    execv(rest[0], rest);
    _exit(1);
}

/* clang-format off */
#define NAMES(X) \
    X(work) X(parser) X(parser_with_a_plugin) X(unseen) X(starts_a_thread) X(forks) X(runs_a_fiber) X(maps_nothing) \
    X(handles_no_signal) X(no_thread_handles_a_signal) X(strict) X(judges_arguments) X(launcher) X(uses_a_shell) \
    X(past_the_hooks) X(landlock)
/* clang-format on */
MAIN(NAMES)
