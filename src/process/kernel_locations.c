#include "process/kernel_locations.h"

#include "base/file.h"
#include "profile/builder.h"
#include "profile/kernel_addresses.h"

enum { MAX_MODULE_LIST_BYTES = 16 << 20, MODULE_FIELDS = 6 };

void kernel_locations_init(struct kernel_locations *kernel, struct file_table *files)
{
    *kernel = (struct kernel_locations){files, namer_create(files->profile), .names.interner.profile = files->profile};
}

void kernel_locations_deinit(struct kernel_locations *kernel)
{
    namer_destroy(kernel->namer);
    address_space_deinit(&kernel->space, kernel->files);
    name_source_deinit(&kernel->names);
}

void kernel_locations_use_symbols(struct kernel_locations *kernel, const char *path, int64_t shift)
{
    if (!kernel->names.kernel) {
        kernel->names.kernel = kernel_symbols_create(path);
        kernel->shift = shift;
    }
}

void kernel_locations_map(struct kernel_locations *kernel, const struct map_event *event)
{
    /* perf gives the address of the symbol that ends the path as the offset. */
    if (slice_starts_with(event->path, "[kernel.") && !kernel->base)
        kernel->base = event->file_offset ?: event->start;
    address_space_add(&kernel->space, kernel->files, event, file_table_open(kernel->files, 0, 0, event, NULL));
}

struct loaded_module {
    uint64_t start, size;
    struct slice name;
};

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct loaded_module *)left)->start, ((const struct loaded_module *)right)->start);
}

/* A line is "NAME SIZE USERS USED_BY STATE 0xSTART". The size counts data that may lie elsewhere, so modules are mapped
 * in order, and each takes over what the one before claimed too much. */
static void map_loaded_modules(struct kernel_locations *kernel)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(vector_deinit) VECTOR(struct loaded_module) modules = {0};
    error_destroy(file_read("/proc/modules", MAX_MODULE_LIST_BYTES, &text));
    for (struct slice rest = buffer_slice(&text), line; slice_split(&rest, '\n', &line);) {
        struct slice fields[MODULE_FIELDS] = {0};
        for (size_t i = 0; i < MODULE_FIELDS; i++)
            slice_split(&line, ' ', &fields[i]);
        struct loaded_module module = {.name = fields[0]};
        if (slice_to_u64(fields[1], 10, &module.size) && slice_to_u64(slice_skip(fields[5], 2), 16, &module.start) &&
            module.start && module.size)
            vector_push(&modules, module);
    }
    vector_sort(&modules, compare_starts);
    vector_for_each (module, &modules) {
        AUTO_FREE char *path = string_printf("[%.*s]", SLICE_ARGUMENTS(module->name));
        kernel_locations_map(kernel, &(struct map_event){module->start, module->size, .path = slice_from_string(path)});
    }
}

static void begin_kernel(struct kernel_locations *kernel)
{
    kernel->names.interner.module =
        profile_intern_module(kernel->files->profile, SLICE("[kernel]"), SLICE(""), MODULE_KERNEL);
    if (kernel->files->live) {
        kernel->base = kernel_symbols_find_early(NULL, SLICE("_stext"));
        map_loaded_modules(kernel);
    }
}

/* An offset of 0 stands for code whose base is not known, such as a BPF program. Each address there gets a location of
 * its own, as each may get another name. */
static location_id add_and_name(struct kernel_locations *kernel, module_id module, uint64_t offset,
                                uint64_t address_to_name)
{
    struct profile *profile = kernel->files->profile;
    location_id location = (location_id)profile->locations.count;
    if (offset)
        location = profile_intern_location(profile, module, offset, 0);
    else
        vector_push(&profile->locations, {.module = module});
    namer_request(kernel->namer, &kernel->names, address_to_name, location);
    return location;
}

static location_id find_location(struct kernel_locations *kernel, uint64_t address)
{
    struct profile *profile = kernel->files->profile;
    const struct mapping *mapping = address_space_find(&kernel->space, address);
    struct slice path = slice_from_string(mapping ? mapping->file->identity.path : NULL);
    bool in_module = path.size && !slice_starts_with(path, "[kernel.");
    module_id module =
        in_module ? profile_intern_module(profile, path, SLICE(""), MODULE_KERNEL) : kernel->names.interner.module;
    uint64_t offset = in_module ? address - mapping->region.start : kernel_text_offset(kernel->base, address);

    /* Each boot loads the kernel's modules somewhere else, so a shifted list names only the kernel proper. */
    if (kernel->names.kernel && !(in_module && kernel->shift))
        return add_and_name(kernel, module, offset, address + (uint64_t)kernel->shift);
    if (offset || in_module)
        return intern_offset_location(profile, module, offset);
    /* A file that tells no base is left to profile_hide_kernel_addresses(), as other imports are. */
    return kernel->base ? profile_intern_frame(profile, module, SLICE("[kernel]"))
                        : intern_offset_location(profile, module, address);
}

location_id kernel_locations_intern(struct kernel_locations *kernel, uint64_t address)
{
    struct name_source *names = &kernel->names;
    if (UNLIKELY(!names->interner.module))
        begin_kernel(kernel);
    /* A kernel that hides its base hides its names too, so all of it is one location. */
    if (kernel->files->live && !kernel->base)
        address = 0;
    struct u64_entry *known = u64_map_insert(&names->locations, address);
    if (UNLIKELY(!known->value))
        known->value = find_location(kernel, address);
    return (location_id)known->value;
}
