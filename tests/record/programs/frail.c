/* Prints whether anything is preloaded, and then does what the macro says, which a preloaded timer would break. */
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifdef BARE_SANDBOX
static long bare_call(long number, long first, long second)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(0) : "rcx", "r11", "memory");
    return number;
}
#endif

int main(void)
{
    puts(getenv("LD_PRELOAD") ? "preloaded" : "alone");
    fflush(stdout);
#if defined(BARE_SANDBOX)
    if (bare_call(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        return 1;
    for (volatile long count = 0; count < 100000000; count++)
        continue;
    bare_call(SYS_exit, 0, 0);
#elif defined(LOCKS)
    return mlockall(MCL_CURRENT) != 0;
#elif defined(LOOK_ALIKE)
    /* The bytes of `syscall`, inside an operand, and in data beside the code. */
    static const char data[] = "\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x0f\x05";
    __asm__ volatile("mov $0x050f050f, %%eax" ::"m"(data) : "eax");
#endif
    return 0;
}
