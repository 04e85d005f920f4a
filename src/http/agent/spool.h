/* Profiles that wait on disk for the server. Each is a file: its schedule's name on a line, and then the profile. The
 * file's name sorts by age and is the upload's idempotency key, so sending it twice stores it once. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct spool_entry {
    char name[48];
    int64_t size;
};

/* All zeros before spool_init(). */
struct spool {
    char *folder;
    int64_t size, limit;
    VECTOR(struct spool_entry) entries; /* the oldest first */
};

/* Finds what an earlier agent left, and removes its drafts. */
struct error *spool_init(struct spool *spool, const char *folder, int64_t limit) MUST_CHECK;
void spool_deinit(struct spool *spool);

/* A profile that is being written through `fd`. All zeros is none. */
struct spool_draft {
    char *path; /* that it is to have */
    int fd;
};

struct error *spool_begin(const struct spool *spool, const char *schedule, struct spool_draft *draft) MUST_CHECK;

/* Discards it unless it was committed. */
void spool_draft_deinit(struct spool_draft *draft);

/* Adds it for good, and removes the oldest while the spool is past its limit, counting them in `dropped`. */
struct error *spool_commit(struct spool *spool, struct spool_draft *draft, int64_t *dropped) MUST_CHECK;

/* `schedule` and `profile` point into `file`. */
struct error *spool_read(const struct spool *spool, size_t index, struct buffer *file, const char **schedule,
                         struct slice *profile) MUST_CHECK;

void spool_remove(struct spool *spool, size_t index);
