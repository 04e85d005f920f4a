#include "binary/symbols/name_profile.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "profile/builder.h"

/* How much a name tells. */
enum detail { DETAIL_NONE, DETAIL_RANGE, DETAIL_NAME, DETAIL_LINE };

static enum detail detail_of_location(const struct profile *profile, location_id id)
{
    const struct symbol *symbol = &profile->symbols.items[profile->locations.items[id].symbol];
    if (!symbol->function)
        return DETAIL_NONE;
    if (profile->functions.items[symbol->function].flags & FUNCTION_UNNAMED)
        return DETAIL_RANGE;
    return symbol->file ? DETAIL_LINE : DETAIL_NAME;
}

static enum detail detail_of_frame(const struct named_frame *frame)
{
    return !frame->function->name ? DETAIL_RANGE : frame->file ? DETAIL_LINE : DETAIL_NAME;
}

static bool has_more_links(const struct profile *profile, location_id id, const struct named_frame *frame)
{
    symbol_id symbol = profile->locations.items[id].symbol;
    for (; frame && symbol; frame = frame->inlined_into)
        symbol = profile->symbols.items[symbol].inlined_into;
    return frame;
}

static function_id owner_at(struct symbolizer *symbolizer, struct frame_interner *interner, uint64_t address)
{
    symbol_id symbol = frame_interner_add(interner, named_frame_outermost(symbolizer_resolve(symbolizer, address)));
    return interner->profile->symbols.items[symbol].function;
}

static void rename_target(struct symbolizer *symbolizer, struct profile *profile, uint64_t address, string_id *name)
{
    struct address_range range;
    const struct named_function *target = symbolizer_function_at(symbolizer, address, &range);
    if (target && target->name && range.start == address)
        *name = profile_intern_string(profile, target->name);
}

static void mark_lines(struct symbolizer *symbolizer, struct frame_interner *interner, const struct code *code)
{
    struct profile *profile = interner->profile;
    const struct named_frame *previous = NULL;
    for (size_t offset = 0; offset < profile_slice(profile, code->bytes).size; offset++) {
        const struct named_frame *frame = symbolizer_resolve(symbolizer, code->address + offset);
        if (frame != previous)
            vector_push(&profile->code_marks, (struct code_mark){code->module, CODE_MARK_LINE, code->address + offset,
                                                                 frame_interner_add(interner, frame)});
        previous = frame;
    }
}

static bool is_named(struct symbolizer *symbolizer, uint64_t address)
{
    return symbolizer_resolve(symbolizer, address)->function->name;
}

/* Removes the line marks within code that is about to get new ones. */
static void drop_line_marks(struct symbolizer *symbolizer, struct profile *profile, module_id module)
{
    size_t kept = 0;
    vector_for_each (mark, &profile->code_marks)
        if (mark->module != module || mark->kind != CODE_MARK_LINE || !is_named(symbolizer, mark->address))
            profile->code_marks.items[kept++] = *mark;
    profile->code_marks.count = kept;
}

void module_rename_code(struct symbolizer *symbolizer, struct frame_interner *interner)
{
    struct profile *profile = interner->profile;
    module_id module = interner->module;
    drop_line_marks(symbolizer, profile, module);
    vector_for_each (mark, &profile->code_marks)
        if (mark->module == module && mark->kind == CODE_MARK_TARGET)
            rename_target(symbolizer, profile, mark->address, &mark->name);
    vector_for_each (code, &profile->codes) {
        if (code->module != module || !is_named(symbolizer, code->address))
            continue;
        code->function = owner_at(symbolizer, interner, code->address);
        mark_lines(symbolizer, interner, code);
    }
    vector_for_each (instruction, &profile->instructions) {
        if (instruction->module != module || !is_named(symbolizer, instruction->address))
            continue;
        instruction->function = owner_at(symbolizer, interner, instruction->address);
        instruction->symbol = frame_interner_add(interner, symbolizer_resolve(symbolizer, instruction->address));
        if (instruction->target_name)
            rename_target(symbolizer, profile, instruction->target, &instruction->target_name);
    }
}

static struct error *open_module(const struct profile *profile, const struct debug_search *search, module_id id,
                                 struct elf_image **image)
{
    const struct module *module = &profile->modules.items[id];
    const char *path = profile_text(profile, module->path);
    TRY(debug_search_find_binary(search, path, profile_text(profile, module->build_id), image));
    int64_t began_ns = profile->run.start_unix_ns, duration_ns = MAX(profile->run.end_ns - profile->run.start_ns, 0);
    if (!module->build_id && began_ns > 0 && elf_image_facts(*image)->modified_unix_ns > began_ns + duration_ns)
        return error_create(ERROR_FAILED, "%s is newer than the profile, and there is no build ID to compare", path);
    return NULL;
}

struct error *module_find_by_build_id(const struct profile *profile, module_id id, const struct debug_search *search,
                                      struct elf_image **image)
{
    const struct module *module = &profile->modules.items[id];
    struct slice build_id = profile_slice(profile, module->build_id), path = profile_slice(profile, module->path);
    if (!build_id.size || strspn(build_id.data, "0123456789abcdef") != build_id.size)
        return error_create(ERROR_FAILED, "%s has no build ID", path.data);

    /* Nothing lies below /dev/null. So the name leads only to files in the folders of `search`. */
    AUTO_FREE char *nowhere = string_printf("/dev/null/%.*s", SLICE_ARGUMENTS(slice_basename(path)));
    struct error *cause =
        debug_search_find_binary(search, slice_is(path, "[vdso]") ? "[vdso]" : nowhere, build_id.data, image);
    if (!cause)
        return NULL;
    struct error *error = error_create(ERROR_FAILED, "no file here has the build ID of %s", path.data);
    if (cause->advice)
        error_advise(error, "%s", cause->advice);
    error_destroy(cause);
    return error;
}

bool location_lacks_line(const struct profile *profile, location_id id)
{
    return detail_of_location(profile, id) < DETAIL_LINE;
}

bool location_improve_name(struct frame_interner *interner, const struct elf_image *image,
                           struct symbolizer *symbolizer, location_id id)
{
    struct profile *profile = interner->profile;
    const struct named_frame *frame = symbolizer_resolve(symbolizer, profile->locations.items[id].address);
    enum detail before = detail_of_location(profile, id), after = detail_of_frame(frame);
    bool is_better = after > before || (after == DETAIL_LINE && has_more_links(profile, id, frame));
    /* A debug file has no unwind tables, so it groups unnamed code worse than the recording did. */
    if (is_better || (before == DETAIL_RANGE && elf_image_unwind_tables(image).eh_frame.size))
        profile_name_location(profile, id, frame_interner_add(interner, frame));
    return is_better && after > DETAIL_RANGE;
}

static struct error *name_module(struct profile *profile, const struct debug_search *search,
                                 const u32_vector *locations, struct module_naming *naming)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    progress_begin("naming %s", profile_text(profile, profile->modules.items[naming->module].name));
    TRY(open_module(profile, search, naming->module, &image));
    CLEANUP(symbolizer_destroy_at) struct symbolizer *symbolizer = symbolizer_create(image, search, OWN_ROOT);
    CLEANUP(frame_interner_deinit) struct frame_interner interner = {.profile = profile, .module = naming->module};
    vector_for_each (id, locations) {
        progress_count((uint64_t)(id - locations->items), locations->count);
        naming->improved += location_improve_name(&interner, image, symbolizer, *id);
    }
    if (naming->improved)
        module_rename_code(symbolizer, &interner);
    return symbolizer_take_problem(symbolizer);
}

bool module_holds_elf_code(const struct profile *profile, module_id id)
{
    const struct module *module = &profile->modules.items[id];
    struct slice path = profile_slice(profile, module->path);
    return module->kind != MODULE_KERNEL && module->kind != MODULE_JIT && module->kind != MODULE_SYNTHETIC &&
           path.size && (!slice_starts_with(path, "[") || (slice_is(path, "[vdso]") && module->build_id));
}

static bool lacks_a_line(const struct profile *profile, const u32_vector *locations)
{
    vector_for_each (id, locations)
        if (location_lacks_line(profile, *id))
            return true;
    return false;
}

void profile_name_from_binaries(struct profile *profile, const struct debug_search *search,
                                module_naming_vector *report)
{
    size_t module_count = profile->modules.count;
    AUTO_FREE u32_vector *by_module = memory_new_array(u32_vector, module_count);
    bool is_recording = !profile->run.origin;
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        /* An importer's own lines stand. A recording's may lack the inlined calls of a .dwo file that was missing. */
        if (location->address && (is_recording || location_lacks_line(profile, id)))
            vector_push(&by_module[location->module], id);
    }
    for (module_id module = 0; module < module_count; module++) {
        CLEANUP(vector_deinit) u32_vector locations = by_module[module];
        if (!module_holds_elf_code(profile, module) || !locations.count)
            continue;
        bool was_lacking = lacks_a_line(profile, &locations);
        struct module_naming naming = {.module = module, .addresses = locations.count};
        naming.problem = name_module(profile, search, &locations, &naming);
        vector_for_each (id, &locations)
            naming.unnamed += detail_of_location(profile, *id) < DETAIL_NAME;
        if (was_lacking || naming.improved)
            vector_push(report, naming);
        else
            error_destroy(naming.problem);
    }
}

void module_naming_deinit(module_naming_vector *report)
{
    vector_for_each (naming, report)
        error_destroy(naming->problem);
    vector_deinit(report);
}
