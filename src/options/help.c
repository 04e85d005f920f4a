#include "options/help.h"

#include "render/text/text.h"

enum { HELP_WIDTH = 100, HELP_COLUMN = 30, COMMAND_COLUMN = 14 };

/* Continues a line that is `column` wide: pads it to `indent`, and breaks `text` between words. */
static void write_wrapped(struct buffer *out, size_t column, size_t indent, struct slice text)
{
    if (column + 2 > indent) {
        buffer_append_char(out, '\n');
        column = 0;
    }
    buffer_append_repeated(out, ' ', indent - column);
    text_append_wrapped(out, text, indent, HELP_WIDTH);
    buffer_append_char(out, '\n');
}

void help_describe_option(const struct option_spec *option, struct buffer *usage, struct buffer *meaning)
{
    if (option->letter)
        buffer_printf(usage, "-%c%s", option->letter, option->name ? ", " : "");
    if (option->name)
        buffer_printf(usage, "--%s", option->name);
    if (option->argument)
        buffer_printf(usage, option->argument_optional ? "[=%s]" : " %s", option->argument);

    buffer_append_string(meaning, option->help);
    bool names_every_choice = true;
    const char *value;
    for (size_t i = 0; (value = option_value_at(option, i)); i++)
        names_every_choice &= strstr(option->help, value) || (option->argument && strstr(option->argument, value));
    for (size_t i = 0; !names_every_choice && (value = option_value_at(option, i)); i++)
        buffer_printf(meaning, "%s%s", i ? ", " : ": ", value);
}

static void write_option(struct buffer *out, const struct option_spec *option)
{
    size_t start = out->size;
    CLEANUP(buffer_deinit) struct buffer meaning = {0};
    buffer_append_string(out, option->letter ? "  " : "      ");
    help_describe_option(option, out, &meaning);
    write_wrapped(out, out->size - start, HELP_COLUMN, buffer_slice(&meaning));
}

static int compare_ranks(const void *left, const void *right)
{
    const struct command *const *a = left, *const *b = right;
    return (*a)->rank != (*b)->rank ? COMPARE((*a)->rank, (*b)->rank) : strcmp((*a)->name, (*b)->name);
}

command_list help_list_subcommands(const struct command *parent)
{
    command_list sorted = {0};
    for (const struct command *const *command = parent->subcommands; command && *command; command++)
        vector_push(&sorted, *command);
    vector_sort(&sorted, compare_ranks);
    return sorted;
}

static void write_subcommands(struct buffer *out, const struct command *parent)
{
    CLEANUP(vector_deinit) command_list sorted = help_list_subcommands(parent);
    buffer_append_string(out, "\nSubcommands (see `sear SUBCOMMAND --help`):\n");
    vector_for_each (command, &sorted) {
        buffer_printf(out, "  %s", (*command)->name);
        write_wrapped(out, 2 + strlen((*command)->name), COMMAND_COLUMN, slice_from_string((*command)->summary));
    }
}

void help_write(const struct command *command, struct buffer *out)
{
    bool is_bare = command->subcommands;
    const char *operands = command->operands ? command->operands : "";
    buffer_printf(out, "Usage: sear %s%s[OPTIONS]%s%s\n", is_bare ? "" : command->name, is_bare ? "" : " ",
                  *operands ? " " : "", operands);
    if (is_bare)
        buffer_append_string(out, "       sear SUBCOMMAND [OPTIONS] ...\n");
    struct slice description = slice_trim(slice_from_string(command->description));
    buffer_printf(out, "\n%.*s\n",
                  SLICE_ARGUMENTS(description.size ? description : slice_from_string(command->summary)));
    if (is_bare)
        write_subcommands(out, command);
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        if (group->title || group == command->groups)
            buffer_printf(out, "\n%s:\n", group->title ? group->title : "Options");
        for (const struct option_spec *option = group->options; option->store; option++)
            if (option->help)
                write_option(out, option);
    }
    buffer_append_char(out, '\n');
    char help_letter = command->style == OPTIONS_AS_PERL ? 0 : 'h';
    write_option(out, &(struct option_spec){.name = "help", .letter = help_letter, .help = "show this help"});
    if (is_bare) {
        write_option(out, &(struct option_spec){.name = "version", .help = "show the version"});
        write_option(out, &(struct option_spec){.name = "licenses", .help = "show the licences of all that it holds"});
    }
}
