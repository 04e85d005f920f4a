/* The terminal UI, on ncurses. */
#pragma once

#include "embed/code_loading.h"
#include "query/select/selection.h"
#include "views/model/options.h"

struct tui_options {
    const struct selection *selection;   /* to start with */
    struct report_options report;        /* with no view, it starts on the functions */
    struct code_loading_options loading; /* where annotation finds code and source */
};

/* Runs until the user quits. A bad selection or function is an error before anything is drawn. Annotating adds code and
 * source to `profile`. */
struct error *tui_run(struct profile *profile, const struct tui_options *options) MUST_CHECK;
