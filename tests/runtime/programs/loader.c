/* A loader of no C library, for x86-64: it prints the entry of LD_PRELOAD, if there is one, in place of running the
 * program. */
#include <sys/syscall.h>

static void call(long number, long first, const char *second, long third)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
}

__attribute__((used)) static void run(char **stack)
{
    for (char **entry = stack + (long)stack[0] + 2; *entry; entry++) {
        if (__builtin_memcmp(*entry, "LD_PRELO", 8) == 0)
            for (const char *letter = *entry; *letter; letter++)
                call(SYS_write, 1, letter, 1);
    }
    call(SYS_exit, 0, 0, 0);
}

__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall run");
