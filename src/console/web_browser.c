#include "console/web_browser.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/caller.h"
#include "base/environment.h"
#include "base/subprocess.h"
#include "query/select/selection.h"

bool web_browser_can_open(void)
{
    return isatty(STDERR_FILENO) && (environment_get("DISPLAY") || environment_get("WAYLAND_DISPLAY"));
}

/* Those that sudo took away, or set to root's. */
static void add_callers_variables(const struct caller *caller, owned_strings *environment)
{
    if (caller->name) {
        vector_push(environment, string_printf("HOME=%s", caller->home));
        vector_push(environment, string_printf("USER=%s", caller->name));
        vector_push(environment, string_printf("LOGNAME=%s", caller->name));
    }
    AUTO_FREE char *runtime_folder = string_printf("/run/user/%u", caller->uid);
    if (access(runtime_folder, F_OK) == 0)
        vector_push(environment, string_printf("XDG_RUNTIME_DIR=%s", runtime_folder));
}

static bool has_variable(const owned_strings *environment, const char *entry)
{
    vector_for_each (other, environment)
        if (strncmp(*other, entry, strcspn(entry, "=") + 1) == 0)
            return true;
    return false;
}

/* Without sear's own variables, such as SEAR_TOKEN: a browser lives long, and hands them to whatever it starts. */
static void make_environment(const struct caller *caller, owned_strings *environment)
{
    if (caller)
        add_callers_variables(caller, environment);
    for (char **entry = environ; *entry; entry++)
        if (!slice_starts_with(slice_from_string(*entry), "SEAR_") && !has_variable(environment, *entry))
            vector_push(environment, memory_copy_string(*entry));
    vector_push(environment, NULL);
}

struct browser_command {
    char *arguments[3];
    char **environment;
    const struct caller *caller; /* or NULL */
};

/* In a session of its own, so that the browser outlives the terminal and Ctrl-C does not reach it. */
static void exec_browser(const void *context)
{
    const struct browser_command *command = context;
    const struct caller *caller = command->caller;
    setsid();
    if (!caller || (setgroups(caller->groups.count, caller->groups.items) == 0 && setgid(caller->gid) == 0 &&
                    setuid(caller->uid) == 0))
        execvpe(command->arguments[0], command->arguments, command->environment);
}

struct error *web_browser_open(const char *path_or_url)
{
    AUTO_FREE char *target = strstr(path_or_url, "://") ? memory_copy_string(path_or_url) : realpath(path_or_url, NULL);
    if (!target)
        return error_from_system(errno, "cannot open %s", path_or_url);

    /* By custom, $BROWSER lists programs with colons between them. */
    struct slice choices = slice_from_string(environment_get("BROWSER")), first = SLICE("xdg-open");
    slice_split(&choices, ':', &first);
    AUTO_FREE char *program = memory_copy_text(first.data, first.size);
    /* A page that stayed root's is of no use to the caller's browser. */
    struct stat page;
    bool is_roots = target[0] == '/' && stat(target, &page) == 0 && page.st_uid == 0;
    const struct caller *caller = is_roots ? NULL : sudo_caller();
    CLEANUP(owned_strings_clear) owned_strings environment = {0};
    make_environment(caller, &environment);
    struct browser_command command = {{program, target}, environment.items, caller};
    int code = subprocess_start((struct subprocess_request){-1, -1, exec_browser, &command}, &(pid_t){0});
    if (code)
        return error_advise(error_from_system(code, "cannot start %s to open %s", program, target),
                            "Open it yourself, or name a browser in $BROWSER.");
    return NULL;
}
