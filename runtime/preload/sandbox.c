#include "runtime/preload/sandbox.h"

#include <stdlib.h>
#include <string.h>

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

void sandbox_forbid(call_set forbidden)
{
    calls_forbid(forbidden);

    /* In place, for an exec that we do not see, as in system(). */
    char *value = find_variable();
    if (value)
        sandbox_describe(value);
}
