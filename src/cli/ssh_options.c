#include "cli/ssh_options.h"

#include "cli/command_table.h"
#include "remote/relay.h"
#include "remote/session.h"

static struct error *store_host(const struct option_spec *option, const char *value, void *field)
{
    if (!value[0] || value[0] == '-')
        return error_advise(error_create(ERROR_USAGE, "'%s' is not a host", value),
                            "Options for ssh belong in ~/.ssh/config. For a port: --ssh ssh://HOST:PORT");
    return option_store_string(option, value, field);
}

#define FIELD(name) offsetof(struct remote_options, name)

const struct option_spec ssh_recording_options[] = {
    {"ssh", 0, "[USER@]HOST", "record there, and leave the result here", store_host, FIELD(host)},
    {"debuginfod", 0, NULL, "with --ssh, fetch missing debug files from the servers in DEBUGINFOD_URLS",
     option_store_true, FIELD(debuginfod)},
    {0},
};

const struct option_spec ssh_options[] = {
    {"ssh", 0, "[USER@]HOST", "do it there", store_host, FIELD(host)},
    {0},
};

bool ssh_is_wanted(const struct remote_options *remote)
{
    return remote->host && !relay_pipes();
}

struct error *ssh_run_command(const struct remote_options *remote, struct invocation *invocation)
{
    return remote_run(&(struct remote_order){remote->host, invocation->command->name, invocation->arguments},
                      &invocation->status);
}

static int run_command(char **words)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, words[0]) != 0)
        command++;
    return command_dispatch(*command ? *command : &bare_command, words + 1, NULL);
}

struct error *ssh_serve(const char *name)
{
    return relay_serve(name, run_command);
}
