#include "http/agent/spool.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "http/common/durable_file.h"
#include "http/common/secret.h"
#include "http/common/timestamp.h"

#define ENTRY_ENDING ".spool"

static int compare_entries(const void *left, const void *right)
{
    return strcmp(((const struct spool_entry *)left)->name, ((const struct spool_entry *)right)->name);
}

static void add_entry(struct spool *spool, struct slice name, int64_t size)
{
    struct spool_entry entry = {.size = size};
    if (name.size >= sizeof entry.name)
        return;
    memcpy(entry.name, name.data, name.size);
    vector_push(&spool->entries, entry);
    spool->size += size;
}

struct error *spool_init(struct spool *spool, const char *folder, int64_t limit)
{
    *spool = (struct spool){memory_copy_string(folder), .limit = limit};
    TRY(error_wrap(durable_make_folder(folder), "cannot open %s", folder));
    DIR *listing = opendir(folder);
    if (!listing)
        return error_from_system(errno, "cannot open %s", folder);
    for (struct dirent *file; (file = readdir(listing));) {
        struct slice name = slice_from_string(file->d_name);
        struct stat status;
        if (slice_ends_with(name, ENTRY_ENDING DURABLE_PARTIAL_ENDING))
            unlinkat(dirfd(listing), name.data, 0);
        else if (slice_ends_with(name, ENTRY_ENDING) && fstatat(dirfd(listing), name.data, &status, 0) == 0)
            add_entry(spool, name, status.st_size);
    }
    closedir(listing);
    vector_sort(&spool->entries, compare_entries);
    return NULL;
}

void spool_deinit(struct spool *spool)
{
    memory_free(spool->folder);
    vector_deinit(&spool->entries);
}

struct error *spool_begin(const struct spool *spool, const char *schedule, struct spool_draft *draft)
{
    draft->path =
        string_printf("%s/%015" PRId64 "-%s" ENTRY_ENDING, spool->folder, timestamp_now_ms(), id_random().text);
    draft->fd = -1;
    TRY(error_wrap(durable_begin(draft->path, &draft->fd), "cannot write in %s", spool->folder));
    if (dprintf(draft->fd, "%s\n", schedule) < 0)
        return error_from_system(errno, "cannot write in %s", spool->folder);
    return NULL;
}

void spool_draft_deinit(struct spool_draft *draft)
{
    if (!draft->path)
        return;
    AUTO_FREE char *partial = string_printf("%s" DURABLE_PARTIAL_ENDING, draft->path);
    unlink(partial);
    fd_close(&draft->fd);
    memory_free(draft->path);
    *draft = (struct spool_draft){0};
}

struct error *spool_commit(struct spool *spool, struct spool_draft *draft, int64_t *dropped)
{
    struct stat status;
    if (fstat(draft->fd, &status) != 0)
        return error_from_system(errno, "cannot write in %s", spool->folder);
    for (; spool->entries.count && spool->size + status.st_size > spool->limit; ++*dropped)
        spool_remove(spool, 0);
    TRY(error_wrap(durable_commit(draft->path, draft->fd), "cannot write in %s", spool->folder));
    add_entry(spool, slice_basename(slice_from_string(draft->path)), status.st_size);
    return NULL;
}

struct error *spool_read(const struct spool *spool, size_t index, struct buffer *file, const char **schedule,
                         struct slice *profile)
{
    AUTO_FREE char *path = string_printf("%s/%s", spool->folder, spool->entries.items[index].name);
    TRY(file_read(path, SIZE_MAX / 2, file));
    char *line_end = file->size ? memchr(file->data, '\n', file->size) : NULL;
    if (!line_end)
        return error_create(ERROR_BAD_INPUT, "%s is damaged", path);
    *line_end = 0;
    *schedule = file->data;
    *profile = slice_between(line_end + 1, file->data + file->size);
    return NULL;
}

void spool_remove(struct spool *spool, size_t index)
{
    struct spool_entry *entry = &spool->entries.items[index];
    AUTO_FREE char *path = string_printf("%s/%s", spool->folder, entry->name);
    unlink(path);
    spool->size -= entry->size;
    vector_remove(&spool->entries, index, 1);
}
