/* Spins for 300 ms of CPU time, sleeps as long, and keeps 12,345 bytes. */
#include <stdlib.h>
#include <time.h>

static void *volatile kept;
static volatile unsigned count;

static __attribute__((noinline)) void spin(void)
{
    while (clock() < CLOCKS_PER_SEC * 3 / 10)
        for (int i = 0; i < 1000000; i++)
            count++;
}

static __attribute__((noinline)) void rest(void)
{
    struct timespec left = {.tv_nsec = 300000000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static __attribute__((noinline)) void keep(void)
{
    kept = malloc(12345);
}

int main(void)
{
    spin();
    rest();
    keep();
    return 0;
}
