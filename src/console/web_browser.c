#include "console/web_browser.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/file.h"
#include "query/select/selection.h"

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool web_browser_can_open(void)
{
    return isatty(STDERR_FILENO) && (setting("DISPLAY") || setting("WAYLAND_DISPLAY"));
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

/* In a session of its own, so that the browser outlives the terminal and Ctrl-C does not reach it. Returns on failure.
 */
static void become_browser(char *const *arguments, char *const *environment, const struct caller *caller)
{
    setsid();
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(null_fd, fd) < 0)
            return;
    if (!caller || (setgroups(caller->groups.count, caller->groups.items) == 0 && setgid(caller->gid) == 0 &&
                    setuid(caller->uid) == 0))
        execvpe(arguments[0], arguments, environment);
}

/* Returns 0 or an errno. */
static int spawn_detached(char *const *arguments, const struct caller *caller)
{
    CLEANUP(owned_strings_clear) owned_strings environment = {0};
    make_environment(caller, &environment);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    pid_t child = fork();
    if (child == 0) {
        become_browser(arguments, environment.items, caller);
        _exit(fd_write_all(ends[1], &(int){errno}, sizeof(int)));
    }
    int code = child < 0 ? errno : 0;
    close(ends[1]);
    while (read(ends[0], &code, sizeof code) < 0 && errno == EINTR)
        continue;
    close(ends[0]);
    return code;
}

struct error *web_browser_open(const char *path_or_url)
{
    AUTO_FREE char *target = strstr(path_or_url, "://") ? memory_copy_string(path_or_url) : realpath(path_or_url, NULL);
    if (!target)
        return error_from_system(errno, "cannot open %s", path_or_url);

    /* By custom, $BROWSER lists programs with colons between them. */
    struct slice choices = slice_from_string(setting("BROWSER")), first = SLICE("xdg-open");
    slice_split(&choices, ':', &first);
    AUTO_FREE char *program = memory_copy_text(first.data, first.size);
    /* A page that stayed root's is of no use to the caller's browser. */
    struct stat page;
    bool is_roots = target[0] == '/' && stat(target, &page) == 0 && page.st_uid == 0;
    int code = spawn_detached((char *const[]){program, target, NULL}, is_roots ? NULL : sudo_caller());
    if (code)
        return error_advise(error_from_system(code, "cannot start %s to open %s", program, target),
                            "Open it yourself, or name a browser in $BROWSER.");
    return NULL;
}
