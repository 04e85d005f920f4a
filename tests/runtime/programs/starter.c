/* starter WAY PROGRAM: runs the program, with the one argument "work", by that function of libc's. */
#include "expect.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>

int main(int count, char **arguments)
{
    EXPECT(count == 3);
    char *way = arguments[1], *program = arguments[2], *list[] = {program, "work", NULL}, *command;
    pid_t child = 0;
    EXPECT(asprintf(&command, "%s work", program) > 0);
#define IN_CASE(name, ...)                                                                                             \
    if (strcmp(way, #name) == 0)                                                                                       \
    name(__VA_ARGS__)
    IN_CASE(execve, program, list, environ);
    IN_CASE(execv, program, list);
    IN_CASE(execvp, program, list);
    IN_CASE(execvpe, program, list, environ);
    IN_CASE(execl, program, program, "work", NULL);
    IN_CASE(execlp, program, program, "work", NULL);
    IN_CASE(execle, program, program, "work", NULL, environ);
    IN_CASE(fexecve, open(program, O_RDONLY), list, environ);
#if __GLIBC_MINOR__ >= 34
    IN_CASE(execveat, open(".", O_PATH), program, list, environ, 0);
#endif
    IN_CASE(syscall, SYS_execve, program, list, environ);
    IN_CASE(posix_spawn, &child, program, NULL, NULL, list, environ);
    IN_CASE(posix_spawnp, &child, program, NULL, NULL, list, environ);
    if (strcmp(way, "system") == 0)
        return system(command) != 0;
    EXPECT(child);
    expect_success_of(child);
    return 0;
}
