/* sear's subcommands. Each NAME.c in commands/ or in options/services/ defines `const struct command NAME_command`, and
 * the build lists them. */
#pragma once

#include "options/command.h"

/* Followed by NULL. */
extern const struct command *const commands[];

/* What runs when the first argument names no subcommand. */
extern const struct command bare_command;
