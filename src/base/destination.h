/* Where a path leads, for whoever writes there. docs/privacy.md gives the policy. Native builds only.
 *
 * The path is walked one name at a time, and the result is an open folder and a name in it. So nothing that happens to
 * the path afterwards can lead a write elsewhere. Another user's link is refused, wherever in the path it is. */
#pragma once

#include <errno.h>
#include <sys/stat.h>

#include "base/caller.h"
#include "base/error.h"

/* All zeros is none. */
struct destination {
    int folder_fd;      /* O_PATH */
    char *name;         /* no link, unless `is_descriptor` */
    char *path;         /* for messages: the path with its links replaced */
    struct stat status; /* of what had the name; all zeros if nothing did */
    bool is_descriptor; /* the name is a link of /proc, which only the kernel can follow */

    /* Under sudo, a link of the caller's led here. It opens no door that the caller could not open. */
    bool is_past_callers_link;
};

/* The last name need not exist. An error gives only the cause, for the caller to wrap. */
struct error *destination_find(struct destination *place, const char *path) MUST_CHECK;
void destination_deinit(struct destination *place);

/* `copy` is overwritten, not freed. */
struct error *destination_copy(struct destination *copy, const struct destination *place) MUST_CHECK;

/* Fails if what has the name is another user's, or may be a hard link that another user made. */
struct error *destination_check_owner(const struct destination *place) MUST_CHECK;

/* Makes a folder there, unless there is one. With `is_for_caller`, as DESTINATION_CALL() does. */
struct error *destination_make_folder(const struct destination *place, mode_t mode, bool is_for_caller) MUST_CHECK;

/* The error for a system call that failed there. */
struct error *destination_error(const struct destination *place, int system_code);

/* Makes a system call at a place, and gives its result. Under sudo and `is_for_caller`, it is tried as the caller
 * first, and as root only if that is denied. Past the caller's link it is never made as root. */
#define DESTINATION_CALL(place, is_for_caller, call)                                                                   \
    ({                                                                                                                 \
        struct as_caller scope_ = {0};                                                                                 \
        bool must_ = (place)->is_past_callers_link, tries_ = must_ || ((is_for_caller) && sudo_caller());              \
        int result_ = tries_ && as_caller_begin(&scope_) ? (call) : -1;                                                \
        as_caller_end(&scope_);                                                                                        \
        !tries_ || (result_ < 0 && !must_ && (errno == EACCES || errno == EPERM)) ? (call) : result_;                  \
    })
