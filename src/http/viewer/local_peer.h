/* Who is at the other end of a TCP connection within this machine. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The user who owns the other end of the socket `fd`. False if that end is elsewhere, or has been closed. */
bool local_peer_find_user(int fd, uid_t *user);
