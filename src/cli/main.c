#include <stdio.h>
#include <string.h>

#include "cli/command_table.h"
#include "cli/http_helper.h"
#include "cli/left_out.h"

extern const char license_text[], notices_text[];

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; name && *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

int main(int count, char **arguments)
{
    char *help[] = {"--help", NULL};
    if (count < 2) {
        command_dispatch(&bare_command, help, NULL);
        return EXIT_USAGE;
    }
    if (strcmp(arguments[1], "--version") == 0 || strcmp(arguments[1], "-V") == 0)
        return puts("sear " SEAR_VERSION) < 0 || fflush(stdout) != 0 ? EXIT_FAILED : EXIT_OK;
    if (strcmp(arguments[1], "--licenses") == 0)
        return printf("%s\n%s", license_text, notices_text) < 0 || fflush(stdout) != 0 ? EXIT_FAILED : EXIT_OK;
    if (strcmp(arguments[1], "help") == 0) {
        const struct command *topic = find_command(arguments[2]);
        return command_dispatch(topic ? topic : &bare_command, help, NULL);
    }
    const struct command *command = find_command(arguments[1]);
    int status = command ? 0 : left_out_explain(arguments[1]);
    if (status)
        return status;
    return command_dispatch(command ?: &bare_command, arguments + (command ? 2 : 1), http_helper_forward);
}
