/* A subcommand. Each file commands/NAME.c defines `const struct command NAME_command`; the build lists them. */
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

struct command {
    const char *name;
    int rank;                /* its place in `sear --help`, lowest first */
    const char *operands;    /* for the usage line, after [OPTIONS] */
    const char *summary;     /* one line */
    const char *description; /* paragraphs and examples, printed as they are */
    enum option_style style;
    const struct option_group *groups;
    size_t settings_size;
    const void *defaults;            /* the settings before parsing; NULL for zeros */
    void (*release)(void *settings); /* frees what the command's own store functions allocated; or NULL */
    int usage_status;                /* the exit status for wrong usage, where it is not the usual one */
    struct error *(*run)(struct invocation *invocation);
};

/* Every subcommand, followed by NULL. */
extern const struct command *const commands[];

/* What runs when the first argument names no subcommand: commands/bare.c. */
extern const struct command bare_command;
