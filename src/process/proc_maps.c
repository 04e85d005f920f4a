#include "process/proc_maps.h"

#include <sys/sysmacros.h>

#include "base/file.h"

enum { MAX_LISTING_BYTES = 1 << 30 };

struct error *proc_maps_read(uint32_t pid, uint32_t tid, struct buffer *listing)
{
    AUTO_FREE char *path = string_printf("/proc/%u/task/%u/maps", pid, tid);
    listing->size = 0;
    return file_read(path, MAX_LISTING_BYTES, listing);
}

static bool take_number(struct slice *rest, char separator, unsigned base, uint64_t *number)
{
    struct slice digits;
    return slice_split(rest, separator, &digits) && slice_to_u64(digits, base, number);
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_executable(struct slice line, struct map_event *mapping)
{
    uint64_t end, major, minor;
    struct slice permissions;
    *mapping = (struct map_event){0};
    if (!take_number(&line, '-', 16, &mapping->start) || !take_number(&line, ' ', 16, &end) ||
        !slice_split(&line, ' ', &permissions) || !slice_find(permissions, "x") ||
        !take_number(&line, ' ', 16, &mapping->file_offset) || !take_number(&line, ':', 16, &major) ||
        !take_number(&line, ' ', 16, &minor) || !take_number(&line, ' ', 10, &mapping->inode))
        return false;
    while (slice_starts_with(line, " "))
        line = slice_skip(line, 1);
    mapping->size = end - mapping->start;
    mapping->device = makedev(major, minor);
    mapping->path = line;
    return true;
}

bool proc_maps_next_executable(struct slice *listing, struct map_event *mapping)
{
    for (struct slice line; slice_split(listing, '\n', &line);)
        if (parse_executable(line, mapping))
            return true;
    return false;
}
