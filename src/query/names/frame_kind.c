#include "query/names/frame_kind.h"

const char *const frame_kind_names[FRAME_KIND_COUNT + 1] = {"user", "library", "kernel", "jit", "synthetic"};

static bool is_system_source(struct slice path)
{
    static const char *const prefixes[] = {"/usr/include/", "/usr/local/include/", "/usr/lib/",
                                           "/usr/lib64/",   "/usr/bin/../",        "/rustc/"};
    static const char *const parts[] = {"/include/c++/", "/lib/gcc/", "/lib/clang/", "/.cargo/registry/",
                                        "/rustlib/src/"};
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (slice_starts_with(path, prefixes[i]))
            return true;
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
        if (slice_find(path, parts[i]))
            return true;
    return false;
}

/* What the compiler and the linker put in the user's binary, and standard templates where files are unknown. */
static bool is_system_name(struct slice name)
{
    static const char *const prefixes[] = {"std::", "__gnu_cxx::", "__cxxabiv1::", "__libc_"};
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (slice_starts_with(name, prefixes[i]))
            return true;
    return slice_is(name, "_start") || slice_ends_with(name, "@plt");
}

enum frame_kind frame_kind_of_function(const struct profile *profile, function_id id)
{
    static const enum frame_kind by_module[MODULE_KIND_COUNT] = {[MODULE_SYSTEM] = FRAME_KIND_LIBRARY,
                                                                 [MODULE_KERNEL] = FRAME_KIND_KERNEL,
                                                                 [MODULE_JIT] = FRAME_KIND_JIT,
                                                                 [MODULE_SYNTHETIC] = FRAME_KIND_SYNTHETIC};
    const struct function *function = &profile->functions.items[id];
    struct slice name = profile_slice(profile, function->name);
    enum frame_kind kind = by_module[profile->modules.items[function->module].kind];
    if (kind != FRAME_KIND_USER)
        return kind;
    if (!id || slice_is(name, FRAME_UNKNOWN) || slice_is(name, FRAME_TRUNCATED) || slice_is(name, FRAME_UNSAMPLED))
        return FRAME_KIND_SYNTHETIC;
    if (is_system_name(name) || is_system_source(profile_slice(profile, function->file)))
        return FRAME_KIND_LIBRARY;
    return FRAME_KIND_USER;
}
