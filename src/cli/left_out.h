/* The subcommands that a build may lack. */
#pragma once

/* For a name that is not in the table of commands. If another build has it, says so and returns the exit status. Else
 * returns 0. */
int left_out_explain(const char *name);
