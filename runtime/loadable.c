#include "runtime/loadable.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/calls.h"

/* The kernel reads no more of a script's first line, and follows no more scripts. */
enum { PATH_ROOM = 256, MOST_SCRIPTS = 5 };

static struct stat own_loader;

void loadable_note_own_loader(void)
{
    const Elf64_Phdr *segments = (const void *)getauxval(AT_PHDR);
    uint64_t bias = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + getauxval(AT_PHNUM); segment++) {
        if (segment->p_type == PT_PHDR)
            bias = (uint64_t)segments - segment->p_vaddr;
        if (segment->p_type == PT_INTERP)
            CALL(CALL_STAT, AT_FDCWD, (long)(bias + segment->p_vaddr), (long)&own_loader);
    }
}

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

/* From 2.33 on, glibc's loader has the text "release version 2.NN" among its constants. Returns NN, or 0. */
static int find_release(long fd, const Elf64_Phdr *segment)
{
    static const char text[] = "release version 2.";
    enum { WHOLE = sizeof text + 1 };
    char bytes[1024];
    for (uint64_t at = 0; at < segment->p_filesz; at += sizeof bytes - WHOLE) {
        long size = CALL(CALL_READ_AT, fd, (long)bytes, sizeof bytes, (long)(segment->p_offset + at));
        const char *found = size > 2 ? memmem(bytes, (size_t)size - 2, text, sizeof text - 1) : NULL;
        if (found)
            return (found[sizeof text - 1] - '0') * 10 + found[sizeof text] - '0';
    }
    return 0;
}

/* Our libraries need the versions of symbols that they were built with. */
static bool is_new_enough(long fd, const struct stat *status)
{
    if (status->st_dev == own_loader.st_dev && status->st_ino == own_loader.st_ino)
        return true;
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (!read_at(fd, &header, sizeof header, 0))
        return false;
    for (size_t index = 0; find_segment(fd, &header, PT_LOAD, &index, &segment);)
        if (!(segment.p_flags & PF_W) && find_release(fd, &segment) >= __GLIBC_MINOR__)
            return true;
    return false;
}

static enum load_obstacle check_loader(const char *path)
{
    if (strstr(path, "ld-musl"))
        return OBSTACLE_MUSL;
    struct stat status;
    long fd = open_regular(path, &status);
    if (fd < 0)
        return OBSTACLE_NONE;
    bool is_fit = is_new_enough(fd, &status);
    CALL(CALL_CLOSE, fd);
    return is_fit ? OBSTACLE_NONE : OBSTACLE_OLD_LOADER;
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

enum load_obstacle loadable_check(const char *path)
{
    char next[PATH_ROOM] = {0};
    for (int scripts = 0; scripts <= MOST_SCRIPTS; scripts++, path = next) {
        struct stat status;
        long fd = open_regular(path, &status);
        enum load_obstacle privileges = check_privileges(path, &status);
        if (fd < 0)
            return privileges;
        bool is_script, is_loader = strstr(path, "/ld-linux");
        enum load_obstacle obstacle = read_program(fd, next, &is_script);
        if (obstacle == OBSTACLE_STATIC && is_loader)
            obstacle = is_new_enough(fd, &status) ? OBSTACLE_NONE : OBSTACLE_OLD_LOADER;
        CALL(CALL_CLOSE, fd);
        if (!is_script && !obstacle && next[0])
            obstacle = check_loader(next);
        if (!is_script)
            return obstacle >= FIRST_HARMFUL_OBSTACLE || !privileges ? obstacle : privileges;
    }
    return OBSTACLE_NONE;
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
