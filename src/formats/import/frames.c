#include "formats/import/frames.h"

#include <inttypes.h>
#include <stdio.h>

#include "binary/names/demangle.h"
#include "formats/text/scan.h"

module_id import_module(struct import *import, struct slice path)
{
    if (!slice_find_last(path, '\\'))
        return profile_intern_module(import->profile, path, SLICE(""), MODULE_UNKNOWN);
    AUTO_FREE char *copy = memory_copy_text(path.data, path.size);
    for (char *at = copy; (at = strchr(at, '\\'));)
        *at = '/';
    return profile_intern_module(import->profile, (struct slice){copy, path.size}, SLICE(""), MODULE_UNKNOWN);
}

function_id import_function(struct import *import, module_id module, struct slice name, enum name_style style,
                            struct slice file, uint32_t line)
{
    struct profile *profile = import->profile;
    if (!name.size)
        return profile_intern_unnamed_function(profile, 0, 0);
    struct function function = {.module = module, .file = profile_intern(profile, file), .line = line};
    string_id written = profile_intern(profile, name);
    if (style == NAME_AS_WRITTEN && !symbol_is_mangled(name)) {
        /* A script's functions have no linkage names to tell them apart. */
        function.name = written;
        function.flags = file.size ? FUNCTION_LOCAL : 0;
        return profile_intern_function(profile, function);
    }
    struct u64_entry *known = u64_map_insert(&import->functions, pack_ids(module, written));
    if (!known->value)
        known->value = profile_intern_symbol_function(profile, name, function);
    return (function_id)known->value;
}

static symbol_id import_symbol(struct import *import, struct foreign_frame frame, symbol_id inlined_into)
{
    struct profile *profile = import->profile;
    function_id function = frame.name.size
                               ? import_function(import, frame.module, frame.name, frame.style, frame.file, 0)
                               : profile_intern_unnamed_function(profile, frame.module, frame.address);
    return profile_intern_symbol(
        profile, (struct symbol){inlined_into, function, profile_intern(profile, frame.file), frame.line});
}

symbol_id import_arrow_chain(struct import *import, struct foreign_frame frame, symbol_id inlined_into)
{
    bool is_cpp =
        slice_find(frame.name, "operator->") || slice_find(frame.name, "decltype") || slice_find(frame.name, " -> ");
    for (struct slice rest; !is_cpp && text_cut(frame.name, "->", &frame.name, &rest); frame.name = rest)
        inlined_into = import_symbol(import, frame, inlined_into);
    return import_symbol(import, frame, inlined_into);
}

static const char *find_synthetic(struct slice name)
{
    static const char *const names[] = {FRAME_TRUNCATED, FRAME_UNSAMPLED, "[short waits]", "[preempted]",
                                        "[unseen waits]"};
    for (size_t i = 0; i < ARRAY_COUNT(names) && name.data[0] == '['; i++)
        if (slice_is(name, names[i]))
            return names[i];
    return NULL;
}

location_id import_frame(struct import *import, struct foreign_frame frame)
{
    if (!frame.name.size)
        return profile_intern_location(import->profile, frame.module, frame.address, 0);
    const char *synthetic = find_synthetic(frame.name);
    if (synthetic)
        return profile_intern_synthetic_frame(import->profile, synthetic);
    return profile_intern_location(import->profile, frame.module, frame.address, import_symbol(import, frame, 0));
}

location_id import_bare_address(struct import *import, uint64_t address)
{
    char name[sizeof "0x" + 16];
    snprintf(name, sizeof name, "0x%" PRIx64, address);
    return import_frame(import, (struct foreign_frame){slice_from_string(name), NAME_AS_WRITTEN, .address = address});
}

struct error *import_push_caller(struct import *import, location_id caller)
{
    vector_push(&import->frames, caller);
    return import_at_line(import, import_check_depth(import->frames.count));
}

stack_id import_take_stack(struct import *import, stack_id outer)
{
    while (import->frames.count)
        outer = profile_intern_stack(import->profile, outer, vector_pop(&import->frames));
    return outer;
}

thread_id import_thread(struct import *import, struct slice name, uint32_t pid, uint32_t tid)
{
    string_id id = profile_intern(import->profile, name);
    return import_known_thread(import->profile, (struct thread){pid, tid, id, id});
}
