/* Preloaded into sear, it stands in for the hardware counters that $MOCK_PMU names, and has the kernel's clock count.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum { SMALL_CORE_PMU = 10 };

static bool is(const char *name)
{
    return strcmp(getenv("MOCK_PMU"), name) == 0;
}

static int refusal(const struct perf_event_attr *event)
{
    if (is("apple") && !event->exclude_guest)
        return EOPNOTSUPP;
    return is("hybrid") && event->config >> 32 == SMALL_CORE_PMU ? ENOENT : 0;
}

__attribute__((no_sanitize_address)) long syscall(long number, ...)
{
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);

    struct perf_event_attr event;
    if (number == SYS_perf_event_open && ((struct perf_event_attr *)words[0])->type == PERF_TYPE_HARDWARE) {
        event = *(struct perf_event_attr *)words[0];
        if ((errno = refusal(&event)))
            return -1;
        event.type = PERF_TYPE_SOFTWARE;
        event.config = is("silent") ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
        words[0] = (long)&event;
    }
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
