#include "cli/http_helper.h"

#include <errno.h>
#include <unistd.h>

#include "base/own_folder.h"
#include "base/vector.h"

struct error *http_helper_exec(const char *service, const char *const *arguments)
{
    AUTO_FREE char *helper = NULL;
    TRY(own_folder_path("sear-http", &helper));

    CLEANUP(vector_deinit) string_vector command = {0};
    vector_push(&command, helper);
    vector_push(&command, service);
    for (; *arguments; arguments++)
        vector_push(&command, *arguments);
    vector_push(&command, NULL);
    execv(helper, (char *const *)command.items);
    return error_advise(error_from_system(errno, "cannot start %s", helper),
                        "sear-http is built with sear, and belongs in the same folder.");
}

struct error *http_helper_forward(struct invocation *invocation)
{
    return http_helper_exec(invocation->command->name, (const char *const *)invocation->arguments);
}
