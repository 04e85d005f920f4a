#include "formats/import/perf_data/kallsyms.h"

#include <elf.h>
#include <sys/utsname.h>

#include "base/cursor.h"
#include "base/file.h"
#include "process/files/file_search.h"

enum { MAX_NOTES_BYTES = 1 << 20 };

static uint64_t padded(uint32_t size)
{
    return ((uint64_t)size + 3) & ~UINT64_C(3);
}

static bool running_kernel_has_build_id(struct slice build_id)
{
    CLEANUP(buffer_deinit) struct buffer notes = {0};
    error_destroy(file_read("/sys/kernel/notes", MAX_NOTES_BYTES, &notes));
    struct cursor cursor = cursor_over(notes.data, notes.size);
    while (cursor_remaining(&cursor)) {
        uint32_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor), type = cursor_u32(&cursor);
        struct slice name = cursor_slice(&cursor, padded(name_size));
        struct slice content = slice_take(cursor_slice(&cursor, padded(size)), size);
        if (type == NT_GNU_BUILD_ID && slice_starts_with(name, "GNU"))
            return slice_equals(content, build_id);
    }
    return false;
}

/* Streams and compressed files list no build IDs. */
static bool was_recorded_here(const struct profile *profile)
{
    struct utsname system;
    return uname(&system) == 0 && slice_is(profile_slice(profile, profile->run.host), system.nodename) &&
           slice_is(profile_slice(profile, profile->run.kernel_release), system.release);
}

/* The path ends with the name of a symbol, and the offset is its address, which differs on each boot. */
static bool use_list(struct tracker *tracker, const char *path, const struct map_event *kernel)
{
    uint64_t address = kernel_symbols_find_early(path, slice_skip(kernel->path, strlen(PERF_KERNEL_PATH)));
    if (address)
        tracker_use_kernel_symbols(tracker, path, (int64_t)(address - kernel->file_offset));
    return address;
}

void perf_data_use_kallsyms(struct tracker *tracker, const struct profile *profile, const struct map_event *kernel)
{
    if (!kernel->file_offset)
        return;
    bool same = kernel->build_id.size ? running_kernel_has_build_id(kernel->build_id) : was_recorded_here(profile);
    if (same && use_list(tracker, "/proc/kallsyms", kernel))
        return;
    CLEANUP(buffer_deinit) struct buffer build_id = {0};
    buffer_append_hex(&build_id, kernel->build_id.data, kernel->build_id.size);
    AUTO_FREE char *cached = perf_cache_path(buffer_string(&build_id), "kallsyms");
    if (cached)
        use_list(tracker, cached, kernel);
}
