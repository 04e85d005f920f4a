/* sear-http: the part of sear's commands that speaks HTTP. It is apart so that sear starts fast and links little. */
#include <signal.h>

#include "options/console.h"
#include "server/services.h"

static struct error *run_service(char **arguments, int *status)
{
    if (slice_is(slice_from_string(arguments[0]), "view"))
        return view_service_run(arguments + 1);
    if (forwarded_command_run(arguments, status))
        return NULL;
    return error_advise(error_create(ERROR_USAGE, "sear-http is a helper that sear starts"), "Try `sear view`.");
}

int main(int count UNUSED, char **arguments)
{
    signal(SIGPIPE, SIG_IGN);
    int status = EXIT_OK;
    struct error *error = run_service(arguments + 1, &status);
    if (!error)
        return status;
    status = error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
    console_print_error(error);
    error_destroy(error);
    return status;
}
