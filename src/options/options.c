#include "options/options.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/edit_distance.h"
#include "base/units.h"

struct parser {
    const struct option_group *groups;
    enum option_style style;
    char **next;
    void *settings;
    struct parsed_arguments *parsed;
};

struct match {
    const struct option_group *group;
    const struct option_spec *option;
    bool negated;
};

#define for_each_option(group, option, groups)                                                                         \
    for (const struct option_group *group = (groups); group && group->options; group++)                                \
        for (const struct option_spec *option = group->options; option->store; option++)

static struct error *check_choice(const struct option_spec *option, const char *value)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};
    struct suggestion suggestion = {.typed = slice_from_string(value)};
    for (const char *const *choice = option->choices; *choice; choice++) {
        if (strcmp(*choice, value) == 0)
            return NULL;
        suggestion_offer(&suggestion, *choice);
        buffer_printf(&list, "%s%s", choice == option->choices ? "" : choice[1] ? ", " : " or ", *choice);
    }
    struct error *error = error_create(ERROR_USAGE, "'%s' is not one of the choices", value);
    if (suggestion.best)
        error_advise(error, "Did you mean %s?", suggestion.best);
    return error_advise(error, "Choose %s.", buffer_string(&list));
}

/* `typed` is the option as the user wrote it, and `value` what was joined to it, or NULL. */
static struct error *apply(struct parser *parser, struct match match, struct slice typed, const char *value)
{
    const struct option_spec *option = match.option;
    void *field = (char *)parser->settings + match.group->offset + option->offset;
    if (!option->argument && value)
        return error_create(ERROR_USAGE, "%.*s takes no value", SLICE_ARGUMENTS(typed));
    if (match.negated) {
        *(bool *)field = false;
        return NULL;
    }
    if (option->argument && !value && !option->argument_optional) {
        if (!*parser->next)
            return error_create(ERROR_USAGE, "%.*s needs a value: %s", SLICE_ARGUMENTS(typed), option->argument);
        value = *parser->next++;
    }
    struct error *error = value && option->choices ? check_choice(option, value) : NULL;
    return error_wrap(error ? error : option->store(option, value, field), "%.*s", SLICE_ARGUMENTS(typed));
}

static struct error *unknown_option(const struct parser *parser, struct slice typed, struct slice name)
{
    struct suggestion suggestion = {.typed = name};
    const char *completion = NULL;
    suggestion_offer(&suggestion, "help");
    for_each_option (group, option, parser->groups) {
        if (!option->name || !option->help || name.size < 2)
            continue;
        suggestion_offer(&suggestion, option->name);
        if (!completion && strncmp(option->name, name.data, name.size) == 0)
            completion = option->name;
    }
    struct error *error = error_create(ERROR_USAGE, "unknown option %.*s", SLICE_ARGUMENTS(typed));
    const char *best = completion ? completion : name.size > 1 ? suggestion.best : NULL;
    return best ? error_advise(error, "Did you mean --%s?", best) : error;
}

static struct match find_name(const struct parser *parser, struct slice name)
{
    for_each_option (group, option, parser->groups)
        if (option->name && slice_is(name, option->name))
            return (struct match){group, option};
    return (struct match){0};
}

/* Counts the options that `name` abbreviates, in any case; one that it spells out is the only one. */
static size_t find_prefix(const struct parser *parser, struct slice name, struct match *match, struct buffer *names)
{
    size_t count = 0;
    for_each_option (group, option, parser->groups) {
        if (!option->name || !name.size || strncasecmp(option->name, name.data, name.size) != 0)
            continue;
        bool is_alias = count && match->option->store == option->store && match->option->offset == option->offset &&
                        match->option->tag == option->tag && match->group == group;
        *match = (struct match){group, option};
        if (!option->name[name.size])
            return 1;
        buffer_printf(names, "%s--%s", names->size ? ", " : "", option->name);
        count += !is_alias;
    }
    return count;
}

static struct error *find_as_perl(const struct parser *parser, struct slice typed, struct slice name,
                                  struct match *match)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    size_t count = find_prefix(parser, name, match, &names);
    if (count > 1)
        return error_create(ERROR_USAGE, "%.*s is ambiguous: %s", SLICE_ARGUMENTS(typed), buffer_string(&names));
    if (count || name.size < 3 || strncasecmp(name.data, "no", 2) != 0)
        return NULL;
    count = find_prefix(parser, slice_skip(name, name.data[2] == '-' ? 3 : 2), match, &names);
    match->negated = true;
    if (count != 1 || match->option->store != option_store_true)
        *match = (struct match){0};
    return NULL;
}

static struct error *parse_long(struct parser *parser, const char *argument)
{
    const char *equals = strchr(argument, '=');
    struct slice typed = equals ? slice_between(argument, equals) : slice_from_string(argument);
    struct slice name = slice_skip(typed, argument[1] == '-' ? 2 : 1);
    struct match match = find_name(parser, name);
    if (!match.option && parser->style == OPTIONS_AS_PERL)
        TRY(find_as_perl(parser, typed, name, &match));
    if (match.option)
        return apply(parser, match, typed, equals ? equals + 1 : NULL);
    bool abbreviates_help = parser->style == OPTIONS_AS_PERL && name.size && !strncasecmp("help", name.data, name.size);
    if (!slice_is(name, "help") && !abbreviates_help)
        return unknown_option(parser, typed, name);
    parser->parsed->wants_help = true;
    return NULL;
}

static struct error *parse_letters(struct parser *parser, const char *argument)
{
    struct slice word = slice_from_string(argument + 1);
    if (word.size > 2 && find_name(parser, word).option)
        return unknown_option(parser, slice_from_string(argument), word);
    for (const char *letter = argument + 1; *letter; letter++) {
        struct match match = {0};
        for_each_option (group, option, parser->groups)
            if (option->letter == *letter)
                match = (struct match){group, option};
        if (!match.option && (*letter != 'h' || letter[1]))
            return unknown_option(parser, slice_from_string(argument), word);
        if (!match.option) {
            parser->parsed->wants_help = true;
            break;
        }
        const char typed[] = {'-', *letter};
        bool takes_rest = match.option->argument && letter[1];
        TRY(apply(parser, match, (struct slice){typed, sizeof typed}, takes_rest ? letter + 1 : NULL));
        if (takes_rest)
            break;
    }
    return NULL;
}

struct error *options_parse(const struct option_group *groups, enum option_style style, char **arguments,
                            void *settings, struct parsed_arguments *parsed)
{
    struct parser parser = {groups, style, arguments, settings, parsed};
    struct error *first_error = NULL;
    bool options_ended = false;
    while (*parser.next) {
        const char *argument = *parser.next++;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            vector_push(&parsed->operands, argument);
            options_ended |= style == OPTIONS_BEFORE_COMMAND;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else {
            bool is_long = argument[1] == '-' || style == OPTIONS_AS_PERL;
            struct error *error = is_long ? parse_long(&parser, argument) : parse_letters(&parser, argument);
            if (first_error)
                error_destroy(error);
            else
                first_error = error;
        }
    }
    vector_push(&parsed->operands, NULL);
    parsed->operands.count--;
    return first_error;
}

void options_release(const struct option_group *groups, void *settings)
{
    for_each_option (group, option, groups)
        if (option->store == option_store_strings || option->stores_vector)
            vector_deinit((char *)settings + group->offset + option->offset);
    for (const struct option_group *group = groups; group && group->options; group++)
        if (group->release)
            group->release((char *)settings + group->offset);
}

#define DEFINE_STORE(name)                                                                                             \
    struct error *name(UNUSED const struct option_spec *option, UNUSED const char *value, UNUSED void *field)

DEFINE_STORE(option_store_true)
{
    *(bool *)field = true;
    return NULL;
}

DEFINE_STORE(option_store_false)
{
    *(bool *)field = false;
    return NULL;
}

DEFINE_STORE(option_store_string)
{
    *(const char **)field = value ?: "";
    return NULL;
}

DEFINE_STORE(option_store_strings)
{
    vector_push((string_vector *)field, value);
    return NULL;
}

DEFINE_STORE(option_store_integer)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(value, &end, 10);
    if (end == value || *end)
        return error_create(ERROR_USAGE, "'%s' is not a whole number", value);
    int64_t maximum = option->maximum || option->minimum < 0 ? option->maximum : INT64_MAX;
    if (number < option->minimum)
        return error_create(ERROR_USAGE, "%s is below the minimum, %" PRId64, value, option->minimum);
    if (number > maximum || errno)
        return error_create(ERROR_USAGE, "%s is above the maximum, %" PRId64, value, maximum);
    *(int64_t *)field = number;
    return NULL;
}

DEFINE_STORE(option_store_number)
{
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !isfinite(number))
        return error_create(ERROR_USAGE, "'%s' is not a number", value);
    *(double *)field = number;
    return NULL;
}

DEFINE_STORE(option_store_choice)
{
    for (int index = 0; value && option->choices[index]; index++)
        if (strcmp(option->choices[index], value) == 0)
            *(int *)field = index;
    return NULL;
}

static struct error *store_time(const struct option_spec *option, const char *value, int64_t bare_unit_ns,
                                int64_t *field)
{
    TRY(duration_parse(slice_from_string(value), bare_unit_ns, field));
    return *field < option->minimum ? error_create(ERROR_USAGE, "the duration must be above 0") : NULL;
}

DEFINE_STORE(option_store_duration)
{
    return store_time(option, value, 0, field);
}

DEFINE_STORE(option_store_seconds)
{
    return store_time(option, value, NS_PER_SECOND, field);
}

DEFINE_STORE(option_store_size)
{
    return size_parse(slice_from_string(value), field);
}

DEFINE_STORE(option_store_nothing)
{
    return NULL;
}
