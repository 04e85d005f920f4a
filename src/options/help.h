/* The text of --help, from a command's tables. */
#pragma once

#include "base/buffer.h"
#include "options/command.h"

/* For the bare command, it lists the subcommands too. */
void help_write(const struct command *command, struct buffer *out);

/* Appends "-o, --output FILE" to `usage`, and the help with any choices to `meaning`. */
void help_describe_option(const struct option_spec *option, struct buffer *usage, struct buffer *meaning);

typedef VECTOR(const struct command *) command_list;

/* In the order of the help. The caller frees the list. */
command_list help_list_subcommands(const struct command *parent);
