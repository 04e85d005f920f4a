/* Command-line options as tables, which drive both parsing and --help. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct option_spec;

/* Stores an option in `field`. `value` is NULL for a flag, and for an optional argument that was left out. */
typedef struct error *option_store(const struct option_spec *option, const char *value, void *field);

struct option_spec {
    const char *name;     /* without dashes; NULL if it has only a letter */
    char letter;          /* or 0 */
    const char *argument; /* as --help shows it; NULL for a flag */
    const char *help;     /* NULL hides it */
    option_store *store;
    size_t offset;              /* of the field, in the group's settings */
    const char *const *choices; /* NULL-terminated; other values are refused */
    int64_t minimum, maximum;   /* for option_store_integer; both 0 means any that is not negative */
    bool argument_optional;     /* --name or --name=VALUE */
    bool stores_vector;         /* by a function other than option_store_strings; it is freed all the same */
    int tag;                    /* for a store function that serves several options */
    /* In place of `choices`, for help and completion, where the value is checked elsewhere. */
    const char *(*value_at)(size_t index);
};

/* Each value that the option takes in turn, and then NULL. */
static inline const char *option_value_at(const struct option_spec *option, size_t index)
{
    return option->choices ? option->choices[index] : option->value_at ? option->value_at(index) : NULL;
}

option_store option_store_true;     /* bool */
option_store option_store_false;    /* bool */
option_store option_store_string;   /* const char *; "" if the argument was left out */
option_store option_store_strings;  /* string_vector; the option may be repeated */
option_store option_store_integer;  /* int64_t */
option_store option_store_number;   /* double, finite */
option_store option_store_choice;   /* int: the index in `choices` */
option_store option_store_duration; /* int64_t nanoseconds; a unit is required, and a `minimum` of 1 refuses 0 */
option_store option_store_seconds;  /* the same, but a bare number means seconds */
option_store option_store_size;     /* int64_t bytes */
option_store option_store_nothing;  /* accepted and ignored */

/* A table of options, ended by an entry without `store`. Commands share groups by embedding their settings. */
struct option_group {
    const char *title;
    const struct option_spec *options;
    size_t offset;                   /* of the group's settings, in the command's */
    void (*release)(void *settings); /* frees what the group's options stored, other than vectors; or NULL */
};

enum option_style {
    OPTIONS_ANYWHERE,       /* before and after operands */
    OPTIONS_BEFORE_COMMAND, /* the first operand starts a command, whose options are its own */
    OPTIONS_AS_PERL,        /* anywhere, with one dash or two, in any case, by unique prefix; flags take "no" */
};

struct parsed_arguments {
    string_vector operands; /* followed by NULL */
    bool wants_help;
};

/* `groups` ends with an entry without `options`. Returns the first error, but reads on, so `operands` is filled. */
struct error *options_parse(const struct option_group *groups, enum option_style style, char **arguments,
                            void *settings, struct parsed_arguments *parsed) MUST_CHECK;

/* Frees what the options stored. */
void options_release(const struct option_group *groups, void *settings);
