/* depths MILLISECONDS: spends a half of them near the top of its stack, and the rest 200 KiB down: a third of that
 * under `left` and two under `right`. It changes between them many times in each tick of the kernel, and the two deep
 * stacks differ only in their outermost frames. */
#include <stdlib.h>
#include <time.h>

#define KEPT __attribute__((noipa)) static void

static long cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static volatile unsigned long sink;

/* For an uneven while, so that no timer falls in step. */
#define SPIN(parts)                                                                                                    \
    for (long count = (parts) * (10000 + rand() % 40000), value = 1; count--; sink = value)                            \
    value = value * 31 % 1000003

KEPT shallow(void)
{
    SPIN(3);
}
KEPT left_leaf(void)
{
    SPIN(1);
}
KEPT right_leaf(void)
{
    SPIN(2);
}

KEPT descend(int levels, void (*leaf)(void))
{
    volatile char frame[2000];
    frame[0] = 0;
    if (levels)
        descend(levels - 1, leaf);
    else
        leaf();
    sink += frame[0];
}

KEPT left(void)
{
    descend(100, left_leaf), sink++;
}
KEPT right(void)
{
    descend(100, right_leaf), sink++;
}

int main(int count, char **arguments)
{
    while (cpu_ns() < atol(arguments[count - 1]) * 1000000)
        shallow(), left(), right();
    return 0;
}
