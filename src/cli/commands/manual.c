/* Man pages, from the tables that also give --help. */
#include <ctype.h>

#include "base/file.h"
#include "cli/command_table.h"
#include "options/help.h"

static void append_text(struct buffer *out, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        const char *escape = c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : c == '`' ? "\\(ga" : NULL;
        if (!i && c == '.')
            buffer_append_string(out, "\\&");
        if (escape)
            buffer_append_string(out, escape);
        else
            buffer_append_char(out, c);
    }
}

static void append_line(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_append_string(out, before);
    append_text(out, slice_from_string(text));
    buffer_printf(out, "%s\n", after);
}

/* Indented lines are examples, and keep their shape. */
static void append_description(struct buffer *out, struct slice text)
{
    bool is_example = false, starts_paragraph = false;
    for (struct slice line; slice_split(&text, '\n', &line); starts_paragraph = !line.size) {
        if (!line.size)
            continue;
        bool is_indented = line.data[0] == ' ';
        buffer_append_string(out, is_example && !is_indented ? ".EE\n" : "");
        buffer_append_string(out, starts_paragraph ? ".PP\n" : "");
        buffer_append_string(out, is_indented && !is_example ? ".EX\n" : "");
        is_example = is_indented;
        append_text(out, line);
        buffer_append_char(out, '\n');
    }
    buffer_append_string(out, is_example ? ".EE\n" : "");
}

static void append_options(struct buffer *out, const struct command *command)
{
    buffer_append_string(out, ".SH OPTIONS\n.TP\n\\fB\\-\\-help\\fR\nshow a summary of this page\n");
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        if (group->title && strcmp(group->title, "Options") != 0)
            append_line(out, ".SS ", group->title, "");
        for (const struct option_spec *option = group->options; option->store; option++) {
            if (!option->help)
                continue;
            CLEANUP(buffer_deinit) struct buffer usage = {0};
            CLEANUP(buffer_deinit) struct buffer meaning = {0};
            help_describe_option(option, &usage, &meaning);
            append_line(out, ".TP\n\\fB", buffer_string(&usage), "\\fR");
            append_line(out, "", buffer_string(&meaning), "");
        }
    }
}

static void append_page(struct buffer *out, const struct command *command, const char *page_name)
{
    bool is_bare = command == &bare_command;
    buffer_append_string(out, ".TH ");
    for (const char *at = page_name; *at; at++)
        buffer_append_char(out, (char)toupper(*at));
    buffer_printf(out, " 1 \"\" \"sear " SEAR_VERSION "\" \"sear manual\"\n.nh\n.ad l\n.SH NAME\n%s", page_name);
    append_line(out, " \\- ", command->summary, "");
    buffer_printf(out, ".SH SYNOPSIS\n\\fBsear%s%s\\fR", is_bare ? "" : " ", is_bare ? "" : command->name);
    append_line(out, " [OPTIONS] ", command->operands ? command->operands : "", "");
    buffer_append_string(out, ".SH DESCRIPTION\n");
    append_description(out, slice_from_string(command->description ? command->description : command->summary));
    append_options(out, command);
    buffer_append_string(out, is_bare ? ".SH SUBCOMMANDS\n" : ".SH SEE ALSO\n.BR sear (1)\n");
    CLEANUP(vector_deinit) command_list subcommands = help_list_subcommands(command);
    for (size_t i = 0; i < subcommands.count; i++) {
        buffer_printf(out, ".TP\n.BR sear\\-%s (1)\n", subcommands.items[i]->name);
        append_line(out, "", subcommands.items[i]->summary, "");
    }
}

static struct error *write_page(const char *folder, const struct command *command)
{
    AUTO_FREE char *name =
        command == &bare_command ? memory_copy_string("sear") : string_printf("sear-%s", command->name);
    AUTO_FREE char *path = string_printf("%s/%s.1", folder, name);
    CLEANUP(buffer_deinit) struct buffer page = {0};
    append_page(&page, command, name);
    return file_write_public(path, buffer_slice(&page));
}

static struct error *run(struct invocation *invocation)
{
    if (invocation->operand_count != 1)
        return error_create(ERROR_USAGE, "name the folder to write the pages in");
    const char *folder = invocation->operands[0];
    TRY(output_folder_make(folder));
    for (const struct command *const *command = commands; *command; command++)
        TRY(write_page(folder, *command));
    return write_page(folder, &bare_command);
}

const struct command manual_command = {
    .name = "manual",
    .rank = 91,
    .operands = "FOLDER",
    .summary = "write the man pages",
    .description = "Writes sear.1, and a page for each subcommand. An installed sear has them already.\n",
    .run = run,
};
