/* Takes steps from its arguments: `load LIBRARY`, `remove FILE`, `sleep MS`, `spin -`, `jit -`, `jit spin` and
 * `exec PROGRAM...`. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

static volatile long sink;

static FRAME void host_spin(void)
{
    FOR_A_WHILE(100000)
    {
        sink++;
    }
}

/* Prints where the library lay, and the CPU time that it took. */
static FRAME void load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*plugin_main)(void) = (void (*)(void))dlsym(library, "plugin_main");
    long start_ns = cpu_time_ns(CLOCK_THREAD_CPUTIME_ID);
    plugin_main();
    printf("%p %ld\n", (void *)((size_t)plugin_main & ~(size_t)4095), cpu_time_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    dlclose(library);
    fflush(stdout);
}

static FRAME void called_back(void)
{
    sink++;
}

/* Two generated functions with frame pointers: the outer calls the inner, which calls back. Prints the map's path. */
static FRAME void jit(void (*callee)(void), long batch)
{
    static const char code[] = "\x55\x48\x89\xe5\xe8\x07\x00\x00\x00\x5d\xc3\xcc\xcc\xcc\xcc\xcc"
                               "\x55\x48\x89\xe5\x53\x53\xff\xd7\xc9\xc3";
    char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof code);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%zx 10 jit_outer\n%zx 10 jit_inner\n", (size_t)memory, (size_t)memory + 16);
    puts(path);

    FOR_A_WHILE(batch)
    {
        ((void (*)(void (*)(void)))memory)(callee);
    }
    fclose(map); /* only now is it written */
    usleep(300000);
}

int main(int count, char **steps)
{
    for (int i = 1; i + 1 < count; i += 2) {
        if (strcmp(steps[i], "load") == 0)
            load(steps[i + 1]);
        else if (strcmp(steps[i], "remove") == 0)
            unlink(steps[i + 1]);
        else if (strcmp(steps[i], "spin") == 0)
            host_spin();
        else if (strcmp(steps[i], "sleep") == 0)
            usleep(1000 * (useconds_t)strtol(steps[i + 1], NULL, 10));
        else if (strcmp(steps[i], "jit") == 0 && strcmp(steps[i + 1], "spin") == 0)
            jit(host_spin, 1);
        else if (strcmp(steps[i], "jit") == 0)
            jit(called_back, 10000);
        else if (strcmp(steps[i], "exec") == 0)
            execv(steps[i + 1], steps + i + 1);
    }
    return 0;
}
