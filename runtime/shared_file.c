#include "runtime/shared_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/calls.h"

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

uint64_t shared_file_read_number(const char *text)
{
    uint64_t number = 0;
    for (size_t left = count_digits(text); left; left--)
        number = number * 10 + (uint64_t)(*text++ - '0');
    return number;
}

bool shared_file_find(struct shared_file *file, const char *variable, uint64_t size)
{
    enum { MOST_DIGITS = 10 };
    const char *pid = secure_getenv(variable);
    const char *fd = pid && pid[count_digits(pid)] == ':' ? pid + count_digits(pid) + 1 : NULL;
    if (!fd || fd[count_digits(fd)] != ':' || count_digits(pid) > MOST_DIGITS || count_digits(fd) > MOST_DIGITS)
        return false;
    *file = (struct shared_file){(int)shared_file_read_number(fd), shared_file_read_number(fd + count_digits(fd) + 1),
                                 size};
    char *end = mempcpy(stpcpy(file->path, "/proc/"), pid, count_digits(pid));
    memcpy(stpcpy(end, "/fd/"), fd, count_digits(fd));
    return true;
}

static bool is_the_file(const struct shared_file *file, long fd)
{
    struct stat status;
    return fd >= 0 && CALL(CALL_STAT, fd, (long)"", (long)&status, AT_EMPTY_PATH) == 0 &&
           status.st_ino == file->inode && (uint64_t)status.st_size == file->size;
}

/* Many programs close the descriptors that they inherit. The recorder's own is then opened through /proc. */
void *shared_file_map(const struct shared_file *file, uint64_t offset, size_t size)
{
    bool is_inherited = is_the_file(file, file->fd);
    long fd = is_inherited ? file->fd : CALL(CALL_OPEN_SHARED, 0, (long)file->path);
    long address =
        is_inherited || is_the_file(file, fd) ? CALL(CALL_MAP_SHARED, 0, (long)size, 0, 0, fd, (long)offset) : -1;
    if (!is_inherited && fd >= 0)
        CALL(CALL_CLOSE, fd);
    if (address < 0)
        return NULL;
    CALL(CALL_DO_NOT_DUMP, address, (long)size);
    return (void *)address;
}

void *shared_file_map_header(const struct shared_file *file, size_t size, uint32_t version)
{
    struct runtime_header *header = shared_file_map(file, 0, size);
    if (!header || (header->version == version && runtime_state_of(header) != RUNTIME_STOPPED))
        return header;
    CALL(CALL_UNMAP, (long)header, (long)size);
    return NULL;
}

bool shared_file_shares_pids(const struct runtime_header *header)
{
    struct stat status;
    return CALL(CALL_STAT, AT_FDCWD, (long)"/proc/self/ns/pid", (long)&status) == 0 &&
           status.st_ino == header->pid_namespace_inode;
}
