#include "cli/left_out.h"

#include <string.h>

#include "console/console.h"
#include "options/command.h"

static const struct {
    const char *name, *part, *option;
    int status;
} optional_commands[] = {
    {"trace", "BPF", "BPF", EXIT_OWN_ERROR},         {"server", "the server", "SERVER", EXIT_FAILED},
    {"agent", "the server", "SERVER", EXIT_FAILED},  {"schedule", "the server", "SERVER", EXIT_FAILED},
    {"upload", "the server", "SERVER", EXIT_FAILED},
};

int left_out_explain(const char *name)
{
    for (size_t i = 0; name && i < ARRAY_COUNT(optional_commands); i++) {
        if (strcmp(optional_commands[i].name, name) != 0)
            continue;
        struct error *error = error_create(ERROR_UNSUPPORTED, "this sear was built without %s, which `sear %s` needs",
                                           optional_commands[i].part, name);
        console_print_error(error_advise(error, "Build it with -DSEAR_WITH_%s=ON.", optional_commands[i].option));
        error_destroy(error);
        return optional_commands[i].status;
    }
    return 0;
}
