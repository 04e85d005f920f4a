#include "process/jit_locations.h"

#include "base/clock.h"
#include "base/proc_status.h"
#include "binary/jit/jit_symbols.h"
#include "process/files/namer.h"
#include "profile/builder.h"

struct jit_locations {
    struct jit_symbols *symbols;
    struct process_root *root;
    struct frame_interner interner;
    uint32_t pid;
    bool live;
    int64_t refreshed_ns; /* samples until then need no newer names */
    u32_vector unnamed;   /* locations */
};

struct jit_locations *jit_locations_create(struct profile *profile, uint32_t pid, bool live, struct process_root *root)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice status = live ? proc_status_read(pid, &storage) : SLICE("");

    struct jit_locations *jit = memory_new(struct jit_locations);
    *jit = (struct jit_locations){
        .symbols = jit_symbols_create(process_root_fd(root), proc_status_last_id(status, "NSpid", pid),
                                      proc_status_last_id(status, "Uid", 0)),
        .root = process_root_retain(root),
        .interner.profile = profile,
        .pid = pid,
        .live = live,
        .refreshed_ns = INT64_MIN,
    };
    return jit;
}

void jit_locations_destroy(struct jit_locations *jit)
{
    if (!jit)
        return;
    frame_interner_deinit(&jit->interner);
    jit_symbols_destroy(jit->symbols);
    process_root_release(jit->root);
    vector_deinit(&jit->unnamed);
    memory_free(jit);
}

void jit_locations_add_dump(struct jit_locations *jit, struct slice path)
{
    AUTO_FREE char *text = memory_copy_text(path.data, path.size);
    note_naming_problem(jit->interner.profile, jit_symbols_add_dump(jit->symbols, text));
    jit->refreshed_ns = INT64_MIN;
}

static void refresh(struct jit_locations *jit)
{
    jit->refreshed_ns = jit->live ? clock_now_ns() : INT64_MAX;
    note_naming_problem(jit->interner.profile, jit_symbols_refresh(jit->symbols, jit->refreshed_ns));
}

location_id jit_locations_intern(struct jit_locations *jit, uint64_t address, int64_t time_ns)
{
    struct profile *profile = jit->interner.profile;
    if (!jit->interner.module) {
        /* Each process has its own addresses, and one module name lets functions match between runs. */
        AUTO_FREE char *path = string_printf("process-%u/[jit]", jit->pid);
        jit->interner.module = profile_intern_module(profile, slice_from_string(path), SLICE(""), MODULE_JIT);
    }
    if (time_ns > jit->refreshed_ns)
        refresh(jit);

    module_id module = jit->interner.module;
    symbol_id symbol = frame_interner_add(&jit->interner, jit_symbols_resolve(jit->symbols, address, time_ns));
    size_t known = profile->locations.count;
    location_id location = profile_intern_location(profile, module, address, symbol);
    if (!symbol && location == known) {
        struct function function = {module, .name = profile_intern_string(profile, "[jit]"), .flags = FUNCTION_UNNAMED};
        struct symbol placeholder = {.function = profile_intern_function(profile, function)};
        profile_name_location(profile, location, profile_intern_symbol(profile, placeholder));
        vector_push(&jit->unnamed, location);
    }
    return location;
}

void jit_locations_name_late(struct jit_locations *jit)
{
    if (!jit->unnamed.count)
        return;
    refresh(jit);
    struct profile *profile = jit->interner.profile;
    size_t kept = 0;
    vector_for_each (location, &jit->unnamed) {
        const struct named_frame *frame =
            jit_symbols_resolve(jit->symbols, profile->locations.items[*location].address, jit->refreshed_ns);
        if (frame)
            profile_name_location(profile, *location, frame_interner_add(&jit->interner, frame));
        else
            jit->unnamed.items[kept++] = *location;
    }
    jit->unnamed.count = kept;
}
