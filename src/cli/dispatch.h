/* From a command line to an exit status. */
#pragma once

#include "options/command.h"

/* Parses `arguments`, which follow the command's name, runs it, and prints its error. */
int command_dispatch(const struct command *command, char **arguments);
