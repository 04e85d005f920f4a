#include "options/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "console/console.h"
#include "options/help.h"

static int out_of_memory_status = EXIT_FAILED;

static void out_of_memory(size_t size)
{
    char message[96];
    int length = snprintf(message, sizeof message, "sear: out of memory: cannot allocate %zu bytes\n", size);
    UNUSED ssize_t written = write(STDERR_FILENO, message, (size_t)length);
    quick_exit(out_of_memory_status);
}

static void do_nothing(UNUSED int number)
{
}

/* Makes a failed write an error code. A handler, unlike SIG_IGN, does not pass to the commands that we start. */
static void survive_signal(int number)
{
    struct sigaction current;
    if (sigaction(number, NULL, &current) == 0 && current.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
}

/* Else a file that we open could become stderr, and get our messages. Commands that we start find them closed still. */
static void fill_closed_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", (fd ? O_RDONLY : O_WRONLY) | O_CLOEXEC) < 0)
            return;
}

static struct error *print_help(const struct command *command)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    help_write(command, &text);
    return console_write(STDOUT_FILENO, buffer_slice(&text));
}

static int status_for(const struct command *command, const struct error *error, bool runs_target)
{
    if (runs_target)
        return EXIT_OWN_ERROR;
    if (error->kind != ERROR_USAGE)
        return EXIT_FAILED;
    return command->usage_status ? command->usage_status : EXIT_USAGE;
}

int command_dispatch(const struct command *command, char **arguments, command_runner *run_service)
{
    fill_closed_standard_descriptors();
    survive_signal(SIGPIPE);
    survive_signal(SIGXFSZ);
    memory_set_failure_handler(out_of_memory);

    AUTO_FREE void *settings = memory_alloc_zeroed(1, MAX(command->settings_size, 1));
    if (command->defaults)
        memcpy(settings, command->defaults, command->settings_size);
    struct parsed_arguments parsed = {0};
    struct error *error = options_parse(command->groups, command->style, arguments, settings, &parsed);
    struct invocation invocation = {settings, parsed.operands.items, parsed.operands.count, 0, command, arguments};
    bool runs_target = command->style == OPTIONS_BEFORE_COMMAND && parsed.operands.count;
    out_of_memory_status = runs_target ? EXIT_OWN_ERROR : EXIT_FAILED;

    bool is_bare = command->subcommands;
    if (error && !error->advice)
        error_advise(error, "See `sear %s%s--help`.", is_bare ? "" : command->name, is_bare ? "" : " ");
    if (!error)
        error = parsed.wants_help ? print_help(command) : (command->run ?: run_service)(&invocation);
    if (error && error->system_code != EPIPE) {
        console_print_error(error);
        if (!invocation.status)
            invocation.status = status_for(command, error, runs_target);
    }

    error_destroy(error);
    options_release(command->groups, settings);
    vector_deinit(&parsed.operands);
    return invocation.status;
}
