/* sear-http: the part of sear's commands that speaks HTTP. It is apart so that sear starts fast and links little. sear
 * starts it as `sear-http COMMAND OPTIONS...`. */
#include <signal.h>

#include "console/console.h"
#include "http/agent/agent.h"
#include "http/client/commands.h"
#include "http/common/http_client.h"
#include "http/server/serve.h"
#include "http/viewer/viewer.h"
#include "options/services/settings.h"

#ifdef SEAR_WITH_SERVER
static const struct command *const commands[] = {&viewer_command, &server_command, &upload_command, &agent_command,
                                                 &schedule_command};

static struct error *run_service(struct invocation *invocation)
{
    TRY(http_client_prepare());
    struct slice action = slice_from_string(invocation->operands[0]);
    if (invocation->command == &server_command)
        return slice_is(action, "token") ? client_manage_tokens(invocation) : server_run(invocation);
    if (invocation->command == &agent_command)
        return slice_is(action, "run") ? agent_run(invocation) : client_manage_agents(invocation);
    return invocation->command == &upload_command ? client_upload(invocation) : client_manage_schedules(invocation);
}
#else
static const struct command *const commands[] = {&viewer_command};
static command_runner *const run_service = NULL;
#endif

int main(UNUSED int count, char **arguments)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        if (slice_is(slice_from_string(arguments[1]), commands[i]->name))
            return command_dispatch(commands[i], arguments + 2, run_service);
    console_print_error(
        &(struct error){.message = "sear-http is a helper that sear starts", .advice = "Try `sear view`."});
    return EXIT_USAGE;
}
