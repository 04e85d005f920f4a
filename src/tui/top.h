/* `sear top`: the TUI on a recording that is under way, or its table of functions printed again and again. */
#pragma once

#include "remote/any_recorder.h"
#include "tui/tui.h"

struct top_options {
    struct tui_options tui;            /* its `report` is also that of a printed table */
    int64_t interval_ns, half_life_ns; /* a half-life of 0 decays nothing */
    const char *output;                /* that the key saves to */
    bool interactive;
    bool shares_terminal; /* with a command, which may write over the screen */
};

/* Runs a recorder that has started, and has no file. At the end it prints the table of the whole recording, unless the
 * user has quit, which `has_quit` tells. If it is interactive, call terminal_adopt_locale() before the recorder starts.
 */
struct error *top_run(struct any_recorder recorder, const struct top_options *options, bool *has_quit) MUST_CHECK;
