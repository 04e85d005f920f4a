#include "cli/http_helper.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/own_folder.h"
#include "base/vector.h"

#ifdef SEAR_PORTABLE
#define WHERE_TO_GET_IT "The portable sear has no HTTP in it. Install sear with `make install` for this command."
#else
#define WHERE_TO_GET_IT "sear-http is built with sear, and belongs in the same folder."
#endif

/* sear may lie in a folder such as /tmp, where anyone can put a file of that name. */
static struct error *find_helper(char **path)
{
    struct stat helper, own;
    TRY(own_folder_path("sear-http", path));
    if (lstat(*path, &helper) != 0)
        return error_advise(error_from_system(errno, "this command needs the helper %s", *path), WHERE_TO_GET_IT);
    if (!user_is_trusted(helper.st_uid) && (stat("/proc/self/exe", &own) != 0 || own.st_uid != helper.st_uid))
        return error_advise(error_create(ERROR_FAILED, "will not run the helper %s, which is another user's", *path),
                            WHERE_TO_GET_IT);
    return NULL;
}

bool http_helper_exists(void)
{
    AUTO_FREE char *helper = NULL;
    struct error *error = find_helper(&helper);
    bool exists = !error;
    error_destroy(error);
    return exists;
}

struct error *http_helper_exec(const char *service, const char *const *arguments)
{
    AUTO_FREE char *helper = NULL;
    TRY(find_helper(&helper));

    CLEANUP(vector_deinit) string_vector command = {0};
    vector_push(&command, helper);
    vector_push(&command, service);
    for (; *arguments; arguments++)
        vector_push(&command, *arguments);
    vector_push(&command, NULL);
    execv(helper, (char *const *)command.items);
    return error_advise(error_from_system(errno, "cannot start %s", helper), WHERE_TO_GET_IT);
}

struct error *http_helper_forward(struct invocation *invocation)
{
    return http_helper_exec(invocation->command->name, (const char *const *)invocation->arguments);
}
