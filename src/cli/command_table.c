#include "cli/command_table.h"

#define COMMAND(name) extern const struct command name##_command;
#include "command_list.inc"
#undef COMMAND

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "command_list.inc"
#undef COMMAND
    NULL,
};
