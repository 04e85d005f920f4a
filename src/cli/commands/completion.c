/* Completion scripts, from the tables that also give --help. */
#include <ctype.h>
#include <unistd.h>

#include "base/shell.h"
#include "cli/command_table.h"
#include "console/console.h"

typedef VECTOR(const struct option_spec *) option_list;

static option_list list_options(const struct command *command)
{
    static const struct option_spec help = {"help", .help = "show the help"};
    option_list options = {0};
    for (const struct option_group *group = command->groups; group && group->options; group++)
        for (const struct option_spec *option = group->options; option->store; option++)
            if (option->help)
                vector_push(&options, option);
    vector_push(&options, &help);
    return options;
}

/* The words in lower case that start a usage or one of its alternatives, such as "new NAME | list": each after a space.
 */
static void append_keywords(struct buffer *out, const char *usage)
{
    struct slice rest = slice_from_string(usage ? usage : ""), last = {0};
    for (struct slice choice; slice_split(&rest, '|', &choice);) {
        choice = slice_trim(choice);
        choice = slice_skip(choice, slice_starts_with(choice, "["));
        size_t size = 0;
        while (size < choice.size && (islower(choice.data[size]) || (size && choice.data[size] == '-')))
            size++;
        if (size && !slice_equals(last, slice_take(choice, size)))
            buffer_printf(out, " %.*s", (int)size, choice.data);
        last = slice_take(choice, size);
    }
}

/* Each after a space. */
static char *list_values(const struct option_spec *option)
{
    struct buffer values = {0};
    for (size_t i = 0; option_value_at(option, i); i++)
        buffer_printf(&values, " %s", option_value_at(option, i));
    if (!values.size && option->argument && strchr(option->argument, '|'))
        append_keywords(&values, option->argument);
    return buffer_take_string(&values);
}

static char *list_verbs(const struct command *command)
{
    struct buffer verbs = {0};
    for (const struct command *const *each = commands; command == &bare_command && *each; each++)
        buffer_printf(&verbs, " %s", (*each)->name);
    append_keywords(&verbs, command->operands);
    return buffer_take_string(&verbs);
}

static bool takes_word(const struct option_spec *option)
{
    return option->argument && !option->argument_optional;
}

static void append_spellings(struct buffer *out, const struct option_spec *option, const char *separator)
{
    if (option->letter)
        buffer_printf(out, "-%c%s", option->letter, option->name ? separator : "");
    if (option->name)
        buffer_printf(out, "--%s", option->name);
}

static void write_bash(struct buffer *out, const struct command *command)
{
    bool is_bare = command == &bare_command;
    CLEANUP(vector_deinit) option_list options = list_options(command);
    AUTO_FREE char *verbs = list_verbs(command);
    buffer_printf(out, "    %s)\n        verbs='%s' first=%d options='", is_bare ? "*" : command->name, verbs,
                  is_bare ? 1 : 2);
    vector_for_each (option, &options) {
        buffer_append_char(out, ' ');
        append_spellings(out, *option, " ");
    }
    buffer_append_string(out, "'\n        case $previous in\n");
    vector_for_each (option, &options) {
        if (!takes_word(*option))
            continue;
        AUTO_FREE char *values = list_values(*option);
        buffer_append_string(out, "        ");
        append_spellings(out, *option, " | ");
        buffer_printf(out, ") words='%s' ;;\n", values);
    }
    buffer_append_string(out, "        esac\n        ;;\n");
}

static void append_zsh_option(struct buffer *out, const struct option_spec *option, const char *spelling)
{
    CLEANUP(buffer_deinit) struct buffer spec = {0};
    bool is_long = spelling[1] == '-';
    buffer_printf(&spec, "*%s%s[", spelling, !option->argument ? "" : !takes_word(option) ? "=-" : is_long ? "=" : "+");
    for (const char *at = option->help; *at; at++)
        buffer_printf(&spec, "%s%c", strchr("[]\\", *at) ? "\\" : "", *at);
    buffer_append_char(&spec, ']');
    AUTO_FREE char *values = list_values(option);
    if (option->argument)
        buffer_printf(&spec, *values ? "%s: :(%s)" : "%s: :_files%s", takes_word(option) ? "" : ":", values);
    buffer_append_string(out, " \\\n        ");
    shell_append_word(out, buffer_slice(&spec));
}

static void write_zsh(struct buffer *out, const struct command *command)
{
    CLEANUP(vector_deinit) option_list options = list_options(command);
    AUTO_FREE char *verbs = list_verbs(command);
    if (command == &bare_command)
        buffer_printf(out, "*)\n    (( CURRENT == 2 )) && compadd%s\n", verbs);
    else
        buffer_printf(out, "%s)\n    shift words\n    (( CURRENT-- ))\n", command->name);
    buffer_append_string(out, "    _arguments -S");
    vector_for_each (option, &options) {
        CLEANUP(buffer_deinit) struct buffer spellings = {0};
        append_spellings(&spellings, *option, " ");
        buffer_string(&spellings);
        for (char *rest = spellings.data, *spelling; (spelling = strsep(&rest, " "));)
            append_zsh_option(out, *option, spelling);
    }
    if (*verbs && command != &bare_command)
        buffer_printf(out, " \\\n        '1: :(%s)'", verbs);
    buffer_printf(out, " \\\n        '%s'\n    ;;\n",
                  command->style == OPTIONS_BEFORE_COMMAND ? "*:: :_normal" : "*: :_files");
}

static void append_fish_quoted(struct buffer *out, const char *flag, const char *text)
{
    buffer_printf(out, " %s '", flag);
    for (; *text; text++)
        buffer_printf(out, "%s%c", strchr("'\\", *text) ? "\\" : "", *text);
    buffer_append_char(out, '\'');
}

static void write_fish(struct buffer *out, const struct command *command)
{
    bool is_bare = command == &bare_command;
    CLEANUP(vector_deinit) option_list options = list_options(command);
    AUTO_FREE char *verbs = list_verbs(command);
    AUTO_FREE char *start = string_printf("complete -c sear -n '%s__sear_runs%s%s'", is_bare ? "not " : "",
                                          is_bare ? "" : " ", is_bare ? verbs : command->name);
    if (!is_bare) {
        buffer_printf(out, "complete -c sear -n 'test (count (commandline -opc)) = 1' -a %s", command->name);
        append_fish_quoted(out, "-d", command->summary);
        buffer_append_char(out, '\n');
    }
    if (*verbs && !is_bare)
        buffer_printf(out, "%s -n 'test (count (commandline -opc)) = 2' -f -a '%s'\n", start, verbs);
    vector_for_each (each, &options) {
        const struct option_spec *option = *each;
        AUTO_FREE char *values = list_values(option);
        buffer_append_string(out, start);
        if (option->letter)
            buffer_printf(out, " -s %c", option->letter);
        if (option->name)
            buffer_printf(out, " -l %s", option->name);
        buffer_append_string(out, takes_word(option) ? " -r" : "");
        if (*values)
            append_fish_quoted(out, "-f -a", values);
        append_fish_quoted(out, "-d", option->help);
        buffer_append_char(out, '\n');
    }
}

static const struct shell {
    const char *name, *start;
    void (*write)(struct buffer *out, const struct command *command);
    const char *end;
} shells[] = {
    {"bash",
     "_sear() {\n"
     "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} verbs first options words=-\n"
     "    case ${COMP_WORDS[COMP_CWORD > 1]} in\n",
     write_bash,
     "    esac\n"
     "    if [[ $words == - ]]; then\n"
     "        words=\n"
     "        ((COMP_CWORD == first)) && words=$verbs\n"
     "        [[ $word == -* ]] && words=$options\n"
     "    fi\n"
     "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
     "}\n"
     "complete -o default -F _sear sear\n"},
    {"zsh", "#compdef sear\ncase $words[$(( CURRENT > 2 ? 2 : 1 ))] in\n", write_zsh, "esac\n"},
    {"fish",
     "function __sear_runs\n"
     "    set -l words (commandline -opc)\n"
     "    contains -- \"$words[2]\" $argv\n"
     "end\n",
     write_fish, ""},
};

static struct error *run(struct invocation *invocation)
{
    for (const struct shell *shell = shells; shell < shells + ARRAY_COUNT(shells); shell++) {
        if (invocation->operand_count != 1 || strcmp(shell->name, invocation->operands[0]) != 0)
            continue;
        CLEANUP(buffer_deinit) struct buffer script = {0};
        buffer_append_string(&script, shell->start);
        for (const struct command *const *command = commands; *command; command++)
            shell->write(&script, *command);
        shell->write(&script, &bare_command);
        buffer_append_string(&script, shell->end);
        return console_write(STDOUT_FILENO, buffer_slice(&script));
    }
    return error_create(ERROR_USAGE, "name the shell: bash, zsh or fish");
}

const struct command completion_command = {
    .name = "completion",
    .rank = 90,
    .operands = "bash|zsh|fish",
    .summary = "print a shell's completion script",
    .description = "An installed sear has them already. Otherwise:\n"
                   "\n"
                   "  source <(sear completion bash)\n"
                   "  sear completion zsh > \"$fpath[1]/_sear\"\n"
                   "  sear completion fish | source\n",
    .run = run,
};
