/* The commands that reports suggest, quoted for a shell. */
#pragma once

#include "query/select/query.h"

/* The profiles, as the user would type them. None means profile.sear. */
struct file_names {
    const char *const *names;
    size_t count;
};

/* Appends "sear WORDS OPTIONS FILES". Many files that differ only in a number become one glob. */
void command_line_append(struct buffer *out, const char *words, struct file_names files,
                         const struct selection *selection);

/* Appends a space and the word that names this function. */
void command_line_append_function(struct buffer *out, const struct query *query, function_id function);
