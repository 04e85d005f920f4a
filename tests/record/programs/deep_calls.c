/* deep_calls kernel|PLUGIN: works 200 KiB down its stack. With `kernel`, it takes turns between `compute` and two
 * functions that spend their time in the kernel. Else it closes a plug-in, built from this file, whose destructor
 * computes. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noipa)) static void

static volatile unsigned long sink;

KEPT compute(long rounds)
{
    for (long value = 1; rounds--; sink = value)
        value = value * 31 % 1000003;
}

#ifdef PLUGIN
__attribute__((destructor)) static void unload(void)
{
    compute(50000000), sink++;
}
#else
enum { PAGE = 4096, PAGES = 256 };
static _Alignas(PAGE) char block[PAGES * PAGE];

KEPT in_call(int fd)
{
    sink += (size_t)read(fd, block, 100000);
}

KEPT in_faults(void)
{
    madvise(block, sizeof block, MADV_DONTNEED);
    for (int page = 0; page < PAGES; page++)
        ((volatile char *)block)[page * PAGE] = 1;
}

KEPT descend(int levels, const char *what)
{
    volatile char frame[2000];
    frame[0] = 0;
    if (levels)
        descend(levels - 1, what);
    else if (strcmp(what, "kernel") != 0)
        dlclose(dlopen(what, RTLD_NOW));
    else
        for (int fd = open("/dev/urandom", O_RDONLY), round = 0; round < 400; round++)
            compute(200000 + rand() % 200000), in_call(fd), in_call(fd), in_call(fd), in_faults();
    sink += frame[0];
}

int main(int count, char **arguments)
{
    descend(100, arguments[count - 1]);
    return 0;
}
#endif
