#include "runtime/preload/sandbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "runtime/preload/process.h"
#include "runtime/preload/seccomp_filter.h"
#include "runtime/timer/timer.h"

enum { DIGITS = sizeof SANDBOX_NONE - 1 };

_Static_assert(CALL_READ_CLOCK < 4 * DIGITS, "the variable has a bit for each call");

static const char hex[] = "0123456789abcdef";

static char *find_variable(void)
{
    char *value = secure_getenv(SANDBOX_VARIABLE);
    return value && strlen(value) == DIGITS && strspn(value, hex) == DIGITS ? value : NULL;
}

void sandbox_inherit(void)
{
    call_set forbidden = 0;
    for (const char *digit = find_variable(); digit && *digit; digit++)
        forbidden = forbidden << 4 | (call_set)(strchr(hex, *digit) - hex);
    calls_forbid(forbidden);
}

void sandbox_describe(char digits[DIGITS])
{
    call_set forbidden = __atomic_load_n(&calls_forbidden, __ATOMIC_RELAXED);
    for (size_t i = DIGITS; i--; forbidden >>= 4)
        digits[i] = hex[forbidden % 16];
}

/* If the kernel then refuses the filter, we have only been more careful than we had to. */
static void enter(call_set forbidden, bool binds_all_threads)
{
    if (process_begin())
        timer_prepare_sandbox(forbidden, binds_all_threads);
    calls_forbid(forbidden);

    /* In place, for an exec that we do not see, as in system(). */
    char *value = find_variable();
    if (value)
        sandbox_describe(value);
}

static void enter_filter(const struct sock_fprog *filter, bool binds_all_threads)
{
    /* A library may pass no filter, to learn which flags the kernel has. */
    if (!filter || !filter->filter || !filter->len)
        return;
    call_set forbidden = 0;
    for (enum call call = 0; call < CALL_COUNT; call++) {
        struct seccomp_data data;
        unsigned known_arguments = call_describe(call, &data);
        forbidden |= seccomp_filter_allows(filter, &data, known_arguments) ? 0 : CALL_BIT(call);
    }
    enter(forbidden, binds_all_threads);
}

void sandbox_notice_call(long number, const long arguments[3])
{
    const call_set everything = 2 * CALL_BIT(CALL_READ_CLOCK) - 1;
    const unsigned first = (unsigned)arguments[0], second = (unsigned)arguments[1];
    const struct sock_fprog *filter = (const void *)arguments[2];
    bool is_seccomp = number == SYS_seccomp, sets_mode = number == SYS_prctl && first == PR_SET_SECCOMP;
    if ((is_seccomp && first == SECCOMP_SET_MODE_FILTER) || (sets_mode && second == SECCOMP_MODE_FILTER))
        enter_filter(filter, is_seccomp && (second & SECCOMP_FILTER_FLAG_TSYNC));
    else if ((is_seccomp && first == SECCOMP_SET_MODE_STRICT && !second && !filter) ||
             (sets_mode && second == SECCOMP_MODE_STRICT))
        enter(everything, false);
    else if (number == SYS_prctl && first == PR_SET_TSC && second == PR_TSC_SIGSEGV)
        enter(CALL_BIT(CALL_READ_CLOCK), false);
}
