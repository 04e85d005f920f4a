/* The keys that work in every view. The table drives the keys, the menu of a function and the help. */
#pragma once

#include "tui/browser.h"

struct key_command {
    int key;
    const char *help; /* NULL for a second key of a command, or one that the help has under Moving; those come last */
    void (*run)(struct browser *browser, const struct key_command *command);
    int tag;             /* for a `run` that serves several */
    const char *option;  /* the same */
    bool needs_function; /* under the cursor; these make up a function's menu */
    const char *section; /* of the help, if one starts here */
};

/* Ended by one without a key. */
extern const struct key_command key_commands[];

/* What can be done with the function under the cursor. */
void commands_open_function_menu(struct browser *browser);
