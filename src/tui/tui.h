/* The terminal UI, on ncurses. */
#pragma once

#include "embed/code_loading.h"
#include "query/select/selection.h"

struct tui_options {
    const struct selection *selection; /* to start with */
    const char *view;                  /* one of `sear report`; NULL for the functions */
    const char *function;              /* a pattern to start on; or NULL */
    const char *sort;                  /* a key of --sort; or NULL */
    const char *const *files;          /* as the user typed them, for the command line that repeats a view */
    size_t file_count;
    struct code_loading_options loading; /* where annotation finds code and source */
    bool full_names;
    bool color;
};

/* Whether standard output is a terminal that can be drawn on, and keys can be read from it. Standard input may be a
 * pipe. */
bool tui_is_possible(void);

/* Runs until the user quits. A bad selection or function is an error before anything is drawn. Annotating adds code and
 * source to `profile`. */
struct error *tui_run(struct profile *profile, const struct tui_options *options) MUST_CHECK;
