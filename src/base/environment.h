#pragma once

#include <stdlib.h>

/* As getenv(), but a variable that is empty counts as unset. */
static inline const char *environment_get(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
