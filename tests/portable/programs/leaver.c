/* leaver STEP... PROGRAM: takes each step, and the last of them runs the program with the one argument "work". */
#include "../../runtime/programs/expect.h"

#include <fcntl.h>
#include <grp.h>
#include <spawn.h>

enum { HIGH = 900, LIMIT = 1000, NOBODY = 65534 };

/* Leaves a child that waits for a line of input, which comes once the recorder has gone. */
static void outlive(void)
{
    if (fork())
        _exit(0);
    EXPECT(getchar() == '\n');
}

static void take_numbers(void)
{
    int file = open("/proc/self/cmdline", O_RDONLY);
    for (int fd = HIGH; fd < LIMIT; fd++)
        EXPECT(dup2(file, fd) == fd);
}

static void spawn(char **command, int closes_each)
{
    posix_spawn_file_actions_t actions;
    pid_t child;
    EXPECT(posix_spawn_file_actions_init(&actions) == 0 && dup2(0, 5) == 5 && dup2(0, LIMIT - 1) == LIMIT - 1);
    for (int fd = 3; closes_each && fd < LIMIT; fd++)
        EXPECT(posix_spawn_file_actions_addclose(&actions, fd) == 0);
    EXPECT(closes_each || posix_spawn_file_actions_addclosefrom_np(&actions, 3) == 0);
    EXPECT(posix_spawn(&child, command[0], &actions, NULL, command, environ) == 0);
    expect_success_of(child);
    exit(0);
}

int main(int count, char **arguments)
{
    char *command[] = {arguments[count - 1], "work", NULL}, *line;
    EXPECT(asprintf(&line, "%s work", command[0]) > 0);
    for (char **step = arguments + 1; step < arguments + count - 1; step++) {
#define IS(name) (strcmp(*step, name) == 0)
        if (IS("outlives"))
            outlive();
        else if (IS("closes") || IS("marks"))
            EXPECT(close_range(3, ~0U, IS("marks") ? CLOSE_RANGE_CLOEXEC : 0) == 0);
        else if (IS("reuses"))
            take_numbers();
        else if (IS("changes-user"))
            EXPECT(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
        else if (IS("spawns-closing-each") || IS("spawns-closing-all"))
            spawn(command, IS("spawns-closing-each"));
        else if (IS("system"))
            return system(line) != 0;
        else if (IS("hands-over"))
            return execv(step[1], step + 1);
        else
            EXPECT(IS("execs") && execv(command[0], command) == 0);
    }
    return 2;
}
