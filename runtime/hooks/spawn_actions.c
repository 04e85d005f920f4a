/* Keeps posix_spawn() from closing the descriptor by which its child loads this library. That happens inside libc,
 * after exec.c has looked. */
#include <errno.h>
#include <spawn.h>

#include "runtime/preload/interpose.h"
#include "runtime/preload/own_descriptor.h"
#include "runtime/preload/process.h"

typedef int closing_function(posix_spawn_file_actions_t *actions, int fd);

INTERPOSES_AS(closing_function, posix_spawn_file_actions_addclose)
INTERPOSES_AS(closing_function, posix_spawn_file_actions_addclosefrom_np)

EXPORTED closing_function own_add_close __asm__("posix_spawn_file_actions_addclose");
EXPORTED closing_function own_add_close_from __asm__("posix_spawn_file_actions_addclosefrom_np");

int own_add_close(posix_spawn_file_actions_t *actions, int fd)
{
    process_begin();
    if (fd >= 0 && fd == own_descriptor && own_descriptor_defend())
        return 0;
    return next_posix_spawn_file_actions_addclose()(actions, fd);
}

/* libc answers EBADF for a number at the limit of descriptors. */
int own_add_close_from(posix_spawn_file_actions_t *actions, int fd)
{
    closing_function *close_from = next_posix_spawn_file_actions_addclosefrom_np();
    if (!close_from)
        return ENOSYS;
    process_begin();
    if (fd < 0 || fd > own_descriptor || !own_descriptor_defend())
        return close_from(actions, fd);
    int code = 0;
    for (; !code && fd < own_descriptor; fd++)
        code = next_posix_spawn_file_actions_addclose()(actions, fd);
    code = code ? code : close_from(actions, own_descriptor + 1);
    return code == EBADF ? 0 : code;
}
