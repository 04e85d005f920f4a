/* A command, and the way from its command line to an exit status. */
#pragma once

#include "options/options.h"

enum exit_status {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_REGRESSION = 3,
    EXIT_OWN_ERROR = 125, /* any error of ours, when the status would otherwise be the target's */
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

struct invocation {
    void *settings;
    const char *const *operands; /* followed by NULL */
    size_t operand_count;
    int status; /* to exit with. If it is left 0 and `run` fails, the error's kind decides */
    const struct command *command;
    char **arguments; /* as they were typed, after the command's name */
};

typedef struct error *command_runner(struct invocation *invocation);

struct command {
    const char *name;
    int rank;                /* its place in `sear --help`, lowest first */
    const char *operands;    /* for the usage line, after [OPTIONS] */
    const char *summary;     /* one line */
    const char *description; /* paragraphs and examples, printed as they are */
    enum option_style style;
    const struct option_group *groups;
    size_t settings_size;
    const void *defaults; /* the settings before parsing; NULL for zeros */
    int usage_status;     /* the exit status for wrong usage, where it is not the usual one */
    command_runner *run;  /* NULL in services/, whose commands each executable runs in its own way */
    const struct command *const *subcommands; /* of `sear` itself, followed by NULL; else NULL */
};

/* Parses `arguments`, which follow the command's name, runs it, and prints its error. `run_service` stands in for a
 * `run` that is NULL. */
int command_dispatch(const struct command *command, char **arguments, command_runner *run_service);
