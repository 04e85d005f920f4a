/* From an address in a process to a location of the profile. */
#include "process/tracker_state.h"
#include "profile/builder.h"

static location_id intern_and_name(struct tracker *tracker, struct name_source *names, uint64_t address)
{
    const struct u64_entry *seen = u64_map_find(&names->locations, address);
    if (LIKELY(seen))
        return (location_id)seen->value;

    /* The module may have been seen before through another copy of its file. */
    size_t known = tracker->profile->locations.count;
    location_id location = profile_intern_location(tracker->profile, names->interner.module, address, 0);
    u64_map_insert(&names->locations, address)->value = location;
    if (location == known)
        namer_request(tracker->namer, names, address, location);
    return location;
}

location_id tracker_offset_location(struct profile *profile, module_id module, uint64_t offset)
{
    struct symbol symbol = {.function = profile_intern_unnamed_function(profile, module, offset)};
    return profile_intern_location(profile, module, 0, profile_intern_symbol(profile, symbol));
}

location_id tracker_user_location(struct tracker *tracker, struct process *process, struct frame frame, int64_t time_ns)
{
    const struct mapping *mapping = (const struct mapping *)frame.region;
    if (!mapping)
        return tracker_offset_location(tracker->profile, 0, 0);
    if (mapping->region.generated)
        return jit_locations_intern(tracker_jit_locations(tracker, process), frame.address, time_ns);

    module_id module = file_table_module(&tracker->files, mapping->file);
    if (!mapping->region.cfi)
        return tracker_offset_location(tracker->profile, module,
                                       frame.address - mapping->region.start + mapping->file_offset);
    uint64_t address = frame.address - mapping->region.bias;
    return intern_and_name(tracker, &mapping->file->names, address);
}
