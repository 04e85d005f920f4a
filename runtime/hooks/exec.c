/* All of it may run in a child of vfork(), or of a program with threads. So it neither allocates nor changes what is
 * the parent's, and what it builds lies on the stack. */
#include "runtime/hooks/exec.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/loadable.h"
#include "runtime/preload/interpose.h"
#include "runtime/preload/libraries.h"
#include "runtime/preload/own_descriptor.h"
#include "runtime/preload/process.h"
#include "runtime/preload/sandbox.h"
#include "runtime/timer/signals.h"
#include "runtime/timer/timer.h"

typedef int execveat_function(int folder, const char *path, char *const *arguments, char *const *environment,
                              int flags);

INTERPOSES(execve)
INTERPOSES(execvpe)
INTERPOSES(fexecve)
INTERPOSES_AS(execveat_function, execveat)
INTERPOSES(posix_spawn)
INTERPOSES(posix_spawnp)
INTERPOSES(system)
INTERPOSES(popen)

#define PRELOAD_ENTRY "LD_PRELOAD="
#define SANDBOX_ENTRY SANDBOX_VARIABLE "="

struct exec_request {
    enum { EXECVE, EXECVPE, FEXECVE, EXECVEAT, SPAWN, SPAWNP } function;
    const char *path;
    char *const *arguments, *const *environment;
    int fd, flags;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int call_next(const struct exec_request *request, char *const *environment)
{
    switch (request->function) {
    case EXECVE:
        return next_execve()(request->path, request->arguments, environment);
    case EXECVPE:
        return next_execvpe()(request->path, request->arguments, environment);
    case FEXECVE:
        return next_fexecve()(request->fd, request->arguments, environment);
    case EXECVEAT:
        return next_execveat()(request->fd, request->path, request->arguments, environment, request->flags);
    default:
        return (request->function == SPAWN ? next_posix_spawn() : next_posix_spawnp())(
            request->pid, request->path, request->actions, request->attributes, request->arguments, environment);
    }
}

static int pass_on(const struct exec_request *request, char *const *environment)
{
    bool replaces_process = request->function != SPAWN && request->function != SPAWNP;
    if (replaces_process)
        timer_note_exec_call(false);
    bool is_handed_over = signals_hand_over();
    int result = call_next(request, environment);
    if (is_handed_over)
        signals_take_back();
    if (replaces_process)
        timer_note_exec_call(true);
    return result;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Where a value of LD_PRELOAD names this library, or NULL. */
static char *find_own_library(char *list)
{
    size_t length = strlen(libraries_own_path);
    for (char *name = list; name && *(name += strspn(name, ": ")); name += strcspn(name, ": "))
        if (strcspn(name, ": ") == length && starts_with(name, libraries_own_path))
            return name;
    return NULL;
}

/* Opening would use capabilities that the exec takes away, and access() knows nothing of Landlock. */
static bool is_unreadable(const char *path)
{
    long fd = CALL(CALL_OPEN, 0, (long)path);
    if (fd >= 0)
        CALL(CALL_CLOSE, fd);
    return fd == -EACCES ||
           (CALL(CALL_ACCESS, AT_FDCWD, (long)path, R_OK) != 0 && calls_are_allowed(CALL_BIT(CALL_ACCESS)));
}

/* The library may be out of reach of a process that has changed its user or its root folder. A program that does not
 * load it cannot look after its descriptor, for the sake of its own children. */
static bool would_be_harmed(const char *program)
{
    bool has_descriptor = own_descriptor >= 0;
    bool is_out_of_reach = (has_descriptor && !own_descriptor_keep()) || is_unreadable(libraries_own_path);
    enum load_obstacle obstacle = loadable_check(program);
    if (is_out_of_reach || obstacle != OBSTACLE_NONE)
        process_omit(OMITTED_PROGRAM);
    else if (!calls_are_allowed(CALL_BIT(CALL_STAT) | CALL_BIT(CALL_MAP_SHARED)))
        process_omit(OMITTED_SANDBOX);
    return is_out_of_reach || obstacle >= FIRST_HARMFUL_OBSTACLE || (has_descriptor && obstacle != OBSTACLE_NONE);
}

/* A sandbox would pass to the new program, whose loader has calls to make for us. */
static bool is_unwelcome(const char *program)
{
    return process_is_optional() && (!calls_are_allowed(UINT64_MAX) || frail_check(program, timer_view.pool->verdicts));
}

/* `room` has as many bytes as the entry. Returns NULL if it names no other library. */
static char *without_own_library(char *entry, char *room)
{
    char *name = find_own_library(entry + strlen(PRELOAD_ENTRY)), *rest = name + strlen(libraries_own_path);
    stpcpy(mempcpy(room, entry, (size_t)(name - entry)), rest + strspn(rest, ": "));
    return room[strlen(PRELOAD_ENTRY)] ? room : NULL;
}

/* The environment may be a copy from before a sandbox was entered. */
static int run_program(const struct exec_request *request, const char *program)
{
    process_begin();
    size_t count = 0;
    char *preload = NULL;
    for (; request->environment && request->environment[count]; count++)
        if (starts_with(request->environment[count], PRELOAD_ENTRY))
            preload = request->environment[count];
    if (!program || !preload || !find_own_library(preload + strlen(PRELOAD_ENTRY)))
        return pass_on(request, request->environment);
    bool leaves_us_out = timer_is_debugged() || is_unwelcome(program) || would_be_harmed(program);
    if (!leaves_us_out && calls_are_allowed(UINT64_MAX))
        return pass_on(request, request->environment);

    char sandbox[] = SANDBOX_ENTRY SANDBOX_NONE, *room = alloca(strlen(preload) + 1);
    char **environment = alloca((count + 2) * sizeof *environment), **end = environment;
    sandbox_describe(sandbox + strlen(SANDBOX_ENTRY));
    for (size_t i = 0; i < count; i++) {
        char *entry = request->environment[i];
        *end = leaves_us_out && entry == preload ? without_own_library(entry, room) : entry;
        end += *end && !starts_with(*end, SANDBOX_ENTRY);
    }
    end[0] = sandbox;
    end[1] = NULL;
    return pass_on(request, environment);
}

static int run(const struct exec_request *request)
{
    return run_program(request, request->path);
}

static int search_and_run(const struct exec_request *request)
{
    if (!request->path)
        return run(request);
    char *room = alloca(loadable_search_room(request->path));
    return run_program(request, loadable_search(request->path, room));
}

static int run_by_descriptor(const struct exec_request *request)
{
    if (!request->path || request->path[0] == '/' || request->fd < 0)
        return run(request);
    char digits[16] = {0}, *first = digits + sizeof digits - 1;
    for (int rest = request->fd; rest || !*first; rest /= 10)
        *--first = (char)('0' + rest % 10);
    char *program = alloca(sizeof "/proc/self/fd//" + sizeof digits + strlen(request->path));
    stpcpy(stpcpy(stpcpy(stpcpy(program, "/proc/self/fd/"), first), request->path[0] ? "/" : ""), request->path);
    return run_program(request, program);
}

int exec_program(const char *path, char *const *arguments, char *const *environment)
{
    return run(&(struct exec_request){EXECVE, path, arguments, environment});
}

static int run_list(struct exec_request request, const char *first, va_list list, bool has_environment)
{
    va_list copy;
    va_copy(copy, list);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(copy, char *))
        count++;
    va_end(copy);
    char **arguments = alloca(count * sizeof *arguments);
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(list, char *) : (char *)first;
    request.arguments = arguments;
    request.environment = has_environment ? va_arg(list, char **) : __environ;
    return request.function == EXECVPE ? search_and_run(&request) : run(&request);
}

/* These two start the shell with the process's own environment, so that is where our name has to go. */
static __attribute__((noinline)) void prepare_for_shell(void)
{
    process_begin();
    char *name = find_own_library(secure_getenv("LD_PRELOAD"));
    if (name && would_be_harmed("/bin/sh"))
        memset(name, ' ', strlen(libraries_own_path));
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int execve(const char *path, char *const *arguments, char *const *environment)
{
    return exec_program(path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const *arguments)
{
    return exec_program(path, arguments, __environ);
}

EXPORTED int execvpe(const char *name, char *const *arguments, char *const *environment)
{
    return search_and_run(&(struct exec_request){EXECVPE, name, arguments, environment});
}

EXPORTED int execvp(const char *name, char *const *arguments)
{
    return search_and_run(&(struct exec_request){EXECVPE, name, arguments, __environ});
}

EXPORTED int fexecve(int fd, char *const *arguments, char *const *environment)
{
    return run_by_descriptor(&(struct exec_request){FEXECVE, "", arguments, environment, fd});
}

EXPORTED execveat_function execveat;

int execveat(int folder, const char *path, char *const *arguments, char *const *environment, int flags)
{
    if (!next_execveat()) {
        errno = ENOSYS;
        return -1;
    }
    return run_by_descriptor(&(struct exec_request){EXECVEAT, path, arguments, environment, folder, flags});
}

#define DEFINE_WITH_LIST(name, function, has_environment)                                                              \
    EXPORTED int name(const char *path, const char *first, ...)                                                        \
    {                                                                                                                  \
        va_list list;                                                                                                  \
        va_start(list, first);                                                                                         \
        int result = run_list((struct exec_request){function, path}, first, list, has_environment);                    \
        va_end(list);                                                                                                  \
        return result;                                                                                                 \
    }

DEFINE_WITH_LIST(execl, EXECVE, false)
DEFINE_WITH_LIST(execle, EXECVE, true)
DEFINE_WITH_LIST(execlp, EXECVPE, false)

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
    return run(&(struct exec_request){SPAWN, path, arguments, environment, .pid = pid, actions, attributes});
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)
{
    return search_and_run(
        &(struct exec_request){SPAWNP, name, arguments, environment, .pid = pid, actions, attributes});
}

EXPORTED int system(const char *command)
{
    prepare_for_shell();
    return next_system()(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    prepare_for_shell();
    return next_popen()(command, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
