#include "base/error.h"

#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

struct error *error_create(enum error_kind kind, const char *format, ...)
{
    struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    struct error *error = memory_new(struct error);
    error->kind = kind;
    error->message = buffer_take_string(&text);
    return error;
}

struct error *error_from_system(int system_code, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    struct error *error = error_create(ERROR_SYSTEM, "%s: %s", buffer_string(&text), strerror(system_code));
    error->system_code = system_code;
    return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    buffer_printf(&text, ": %s", error->message);
    memory_free(error->message);
    error->message = buffer_take_string(&text);
    return error;
}

struct error *error_advise(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    struct buffer text = {0};
    if (error->advice)
        buffer_printf(&text, "%s\n", error->advice);
    BUFFER_PRINT_ARGUMENTS(&text, format);
    memory_free(error->advice);
    error->advice = buffer_take_string(&text);
    return error;
}

void error_destroy(struct error *error)
{
    if (!error)
        return;
    memory_free(error->message);
    memory_free(error->advice);
    memory_free(error);
}
