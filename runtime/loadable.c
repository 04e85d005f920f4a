#include "runtime/loadable.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/calls.h"

/* The kernel reads no more of a script's first line, and follows no more scripts. */
enum { PATH_ROOM = 256, MOST_SCRIPTS = 5 };

static bool read_at(long fd, void *to, size_t size, uint64_t offset)
{
    return CALL(CALL_READ_AT, fd, (long)to, (long)size, (long)offset) == (long)size;
}

static long open_regular(const char *path, struct stat *status)
{
    bool is_regular = CALL(CALL_STAT, AT_FDCWD, (long)path, (long)status) == 0 && S_ISREG(status->st_mode);
    if (!is_regular)
        *status = (struct stat){0};
    return is_regular ? CALL(CALL_OPEN, 0, (long)path) : -1;
}

static bool find_segment(long fd, const Elf64_Ehdr *header, uint32_t type, size_t *index, Elf64_Phdr *segment)
{
    while (*index < header->e_phnum &&
           read_at(fd, segment, sizeof *segment, header->e_phoff + *index * sizeof *segment)) {
        ++*index;
        if (segment->p_type == type)
            return true;
    }
    return false;
}

static bool has_text(long fd, const Elf64_Phdr *segment, const char *text)
{
    char bytes[1024];
    for (uint64_t at = 0; at < segment->p_filesz; at += sizeof bytes - strlen(text)) {
        long size = CALL(CALL_READ_AT, fd, (long)bytes, sizeof bytes, (long)(segment->p_offset + at));
        if (size > 0 && memmem(bytes, (size_t)size, text, strlen(text)))
            return true;
    }
    return false;
}

static bool is_usual_loader(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return strncmp(name, "ld-linux", strlen("ld-linux")) == 0 || strncmp(name, "ld-musl", strlen("ld-musl")) == 0;
}

/* One of another name is known by a name in its table of symbols, which is in its first segment. */
static enum load_obstacle check_loader(const char *path)
{
    struct stat status;
    long fd = is_usual_loader(path) ? -1 : open_regular(path, &status);
    if (fd < 0)
        return OBSTACLE_NONE;
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    bool is_known = read_at(fd, &header, sizeof header, 0) &&
                    find_segment(fd, &header, PT_LOAD, &(size_t){0}, &segment) &&
                    (has_text(fd, &segment, "GLIBC_PRIVATE") || has_text(fd, &segment, "__dls3"));
    CALL(CALL_CLOSE, fd);
    return is_known ? OBSTACLE_NONE : OBSTACLE_FOREIGN_LOADER;
}

/* Leaves the path of the loader, or of a script's interpreter, in `next`. */
static enum load_obstacle read_program(long fd, char next[PATH_ROOM], bool *is_script)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    long size = CALL(CALL_READ_AT, fd, (long)next, PATH_ROOM - 1);
    next[size > 0 ? size : 0] = '\0';
    memcpy(&header, next, sizeof header);
    if ((*is_script = strncmp(next, "#!", 2) == 0)) {
        const char *start = next + 2 + strspn(next + 2, " \t");
        size_t length = strcspn(start, " \t\n");
        memmove(next, start, length);
        next[length] = '\0';
        return OBSTACLE_NONE;
    }
    next[0] = '\0';
    if (size < (long)sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return OBSTACLE_NONE;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return OBSTACLE_32_BITS;
    if (!find_segment(fd, &header, PT_INTERP, &(size_t){0}, &segment))
        return OBSTACLE_STATIC;
    size = CALL(CALL_READ_AT, fd, (long)next, PATH_ROOM - 1, (long)segment.p_offset);
    next[size > 0 ? size : 0] = '\0';
    return OBSTACLE_NONE;
}

static enum load_obstacle check_privileges(const char *path, const struct stat *status)
{
    if ((status->st_mode & S_ISUID && status->st_uid != CALL(CALL_GET_USER, 0)) ||
        (status->st_mode & S_ISGID && status->st_gid != CALL(CALL_GET_GROUP, 0)))
        return OBSTACLE_SET_ID;
    if (CALL(CALL_GET_USER, 0) != 0 && CALL(CALL_GET_ATTRIBUTE, (long)path, (long)"security.capability") > 0)
        return OBSTACLE_CAPABILITIES;
    return OBSTACLE_NONE;
}

enum load_obstacle loadable_open(const char *path, long *fd, struct stat *status)
{
    char next[PATH_ROOM] = {0};
    for (int scripts = 0; scripts <= MOST_SCRIPTS; scripts++, path = next) {
        *fd = open_regular(path, status);
        enum load_obstacle privileges = check_privileges(path, status);
        if (*fd < 0)
            return privileges;
        bool is_script, is_loader = is_usual_loader(path);
        enum load_obstacle obstacle = read_program(*fd, next, &is_script);
        if (obstacle == OBSTACLE_STATIC && is_loader)
            obstacle = OBSTACLE_NONE;
        if (!is_script && !obstacle && next[0])
            obstacle = check_loader(next);
        if (!is_script)
            return obstacle >= FIRST_HARMFUL_OBSTACLE || !privileges ? obstacle : privileges;
        CALL(CALL_CLOSE, *fd);
        *fd = -1;
    }
    return OBSTACLE_NONE;
}

enum load_obstacle loadable_check(const char *path)
{
    long fd;
    enum load_obstacle obstacle = loadable_open(path, &fd, &(struct stat){0});
    if (fd >= 0)
        CALL(CALL_CLOSE, fd);
    return obstacle;
}

/* A shell may have a getenv() of its own. */
static const char *search_path(void)
{
    const char *folders = secure_getenv("PATH");
    return folders ? folders : "/bin:/usr/bin";
}

size_t loadable_search_room(const char *name)
{
    size_t longest = 0;
    for (const char *folder = search_path(); *folder; folder += strspn(folder, ":")) {
        size_t length = strcspn(folder, ":");
        longest = length > longest ? length : longest;
        folder += length;
    }
    return longest + strlen(name) + 2;
}

bool loadable_is_program(const char *path)
{
    struct stat status;
    return CALL(CALL_STAT, AT_FDCWD, (long)path, (long)&status) == 0 && S_ISREG(status.st_mode) &&
           CALL(CALL_ACCESS, AT_FDCWD, (long)path, X_OK) == 0;
}

const char *loadable_search(const char *name, char *room)
{
    if (strchr(name, '/'))
        return loadable_is_program(name) ? name : NULL;
    for (const char *folder = search_path();; folder++) {
        size_t length = strcspn(folder, ":");
        stpcpy(stpcpy(mempcpy(room, folder, length), length ? "/" : ""), name);
        if (loadable_is_program(room))
            return room;
        if (!*(folder += length))
            return NULL;
    }
}
