#include "formats/import/mapped_code.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "binary/symbols/symbolizer.h"
#include "formats/import/frames.h"
#include "query/numeric/arrays.h"

/* Where linkers put an x86-64 program that is not position-independent. */
enum { FIXED_PROGRAM_BASE = 0x400000 };

struct mapped_binary {
    struct elf_image *image; /* NULL if none was found */
    bool is_trusted;         /* by its build ID, or by the user */
    struct symbolizer *symbolizer;
    struct frame_interner interner;
};

struct code_mapping {
    module_id module;
    uint64_t start, end, offset;
    bool is_relative, is_program, is_examined;
    uint64_t bias;
    struct mapped_binary *file; /* if it matches */
};

void mapped_code_deinit(struct mapped_code *code)
{
    u64_map_for_each (entry, &code->files) {
        struct mapped_binary *file = entry->pointer;
        frame_interner_deinit(&file->interner);
        symbolizer_destroy(file->symbolizer);
        elf_image_release(file->image);
        memory_free(file);
    }
    u64_map_deinit(&code->files);
    vector_deinit(&code->mappings);
    vector_deinit(&code->by_start);
}

uint32_t mapped_code_add(struct mapped_code *code, struct foreign_mapping mapping)
{
    module_id module = mapping.build_id.size ? profile_intern_module(code->import->profile, mapping.path,
                                                                     mapping.build_id, MODULE_UNKNOWN)
                                             : import_module(code->import, mapping.path);
    vector_push(&code->mappings, (struct code_mapping){module, mapping.start, mapping.end, mapping.offset,
                                                       mapping.is_relative, mapping.is_program});
    return (uint32_t)code->mappings.count;
}

bool mapped_code_add_line(struct mapped_code *code, struct slice line)
{
    AUTO_FREE char *text = memory_copy_text(line.data, line.size);
    struct foreign_mapping mapping = {.is_program = !code->mappings.count};
    char permissions[5];
    int path_start = 0;
    if (sscanf(text, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s%n", &mapping.start, &mapping.end, permissions,
               &mapping.offset, &path_start) != 4 ||
        !path_start)
        return false;
    mapping.path = slice_trim(slice_skip(line, (size_t)path_start));
    if (strchr(permissions, 'x') && mapping.start < mapping.end)
        mapped_code_add(code, mapping);
    return true;
}

static int compare_starts(const void *left, const void *right, void *code)
{
    const struct code_mapping *mappings = ((const struct mapped_code *)code)->mappings.items;
    return COMPARE(mappings[*(const uint32_t *)left].start, mappings[*(const uint32_t *)right].start);
}

uint32_t mapped_code_find(struct mapped_code *code, uint64_t address)
{
    if (code->by_start.count < code->mappings.count) {
        while (code->by_start.count < code->mappings.count)
            vector_push(&code->by_start, (uint32_t)code->by_start.count);
        qsort_r(code->by_start.items, code->by_start.count, sizeof(uint32_t), compare_starts, code);
    }
    const uint32_t *sorted = code->by_start.items;
    size_t below = partition_point(at, 0, code->by_start.count, code->mappings.items[sorted[at]].start <= address);
    return below && address < code->mappings.items[sorted[below - 1]].end ? sorted[below - 1] + 1 : 0;
}

module_id mapped_code_module(const struct mapped_code *code, uint32_t mapping)
{
    return mapping ? code->mappings.items[mapping - 1].module : 0;
}

uint64_t mapped_code_start(const struct mapped_code *code, uint32_t mapping)
{
    return mapping ? code->mappings.items[mapping - 1].start : 0;
}

static struct mapped_binary *open_file(struct mapped_code *code, const struct code_mapping *mapping)
{
    struct u64_entry *entry = u64_map_insert(&code->files, mapping->module);
    if (entry->pointer)
        return entry->pointer;
    struct profile *profile = code->import->profile;
    const struct load_options *options = code->import->options;
    struct mapped_binary *file = entry->pointer = memory_new(struct mapped_binary);
    file->interner = (struct frame_interner){.profile = profile, .module = mapping->module};

    const struct module *module = &profile->modules.items[mapping->module];
    const char *build_id = profile_text(profile, module->build_id);
    bool is_given =
        options->binary && (mapping->is_program || slice_equals(slice_basename(slice_from_string(options->binary)),
                                                                profile_slice(profile, module->name)));
    if (is_given) {
        struct error *error = debug_search_find_binary(NULL, options->binary, build_id, &file->image);
        if (error)
            import_warn(code->import, "%s", error->message);
        error_destroy(error);
    }
    file->is_trusted = file->image || module->build_id;
    if (!file->image)
        error_destroy(debug_search_find_binary(&code->import->search, profile_text(profile, module->path), build_id,
                                               &file->image));
    return file;
}

static bool fills_mapping(const struct elf_facts *facts, const struct code_mapping *mapping)
{
    for (size_t at = 0; at < facts->segment_count; at++) {
        const struct elf_segment *segment = &facts->segments[at];
        for (uint64_t page = 4 << 10; segment->type == PT_LOAD && (segment->flags & PF_X) && page <= 64 << 10;
             page *= 4) {
            uint64_t first = segment->offset & -page, end = (segment->offset + segment->file_size + page - 1) & -page;
            if (mapping->offset == first && mapping->end - mapping->start == end - first)
                return true;
        }
    }
    return false;
}

static bool is_newer_than_input(const struct elf_facts *facts, const struct input *input)
{
    struct stat status;
    return stat(input_name(input), &status) == 0 && S_ISREG(status.st_mode) &&
           facts->modified_unix_ns / NS_PER_SECOND > status.st_mtime;
}

static bool find_bias(const struct mapped_code *code, const struct mapped_binary *file, struct code_mapping *mapping)
{
    const struct elf_facts *facts = elf_image_facts(file->image);
    if (!file->is_trusted && (!fills_mapping(facts, mapping) || is_newer_than_input(facts, code->import->input)))
        return false;
    if (!mapping->is_relative && !mapping->start && !mapping->offset && (!mapping->end || mapping->end == UINT64_MAX))
        return true;
    if (!mapping->is_relative)
        return elf_image_load_bias(file->image, mapping->start, mapping->end - mapping->start, mapping->offset,
                                   &mapping->bias);
    for (size_t at = 0; at < facts->segment_count; at++)
        if (facts->segments[at].type == PT_LOAD) {
            mapping->bias = mapping->start - facts->segments[at].address;
            return true;
        }
    return false;
}

static struct code_mapping *examine(struct mapped_code *code, uint32_t number)
{
    struct code_mapping *mapping = &code->mappings.items[number - 1];
    if (mapping->is_examined)
        return mapping;
    mapping->is_examined = true;
    struct mapped_binary *file = mapping->module ? open_file(code, mapping) : NULL;
    if (file && file->image && find_bias(code, file, mapping))
        mapping->file = file;
    else
        mapping->bias = !mapping->is_relative && mapping->start - mapping->offset == FIXED_PROGRAM_BASE
                            ? 0
                            : mapping->start - mapping->offset;
    return mapping;
}

uint64_t mapped_code_address(struct mapped_code *code, uint32_t mapping, uint64_t address)
{
    return mapping && address ? address - examine(code, mapping)->bias : address;
}

location_id mapped_code_locate(struct mapped_code *code, uint32_t number, uint64_t address)
{
    struct profile *profile = code->import->profile;
    if (!mapped_code_module(code, number))
        return import_bare_address(code->import, address);
    const struct code_mapping *mapping = examine(code, number);
    address -= mapping->bias;
    location_id location = profile_intern_location(profile, mapping->module, address, 0);
    struct mapped_binary *file = mapping->file;
    if (!file) {
        profile_add_note(profile, NOTE_INFO,
                         "Some addresses have no names, because no binary here matches their module",
                         "Give the program with --binary FILE, or a folder of binaries with --debug-dir DIR");
    } else if (!profile->locations.items[location].symbol) {
        if (!file->symbolizer)
            file->symbolizer = symbolizer_create(file->image, &code->import->search, OWN_ROOT);
        profile_name_location(profile, location,
                              frame_interner_add(&file->interner, symbolizer_resolve(file->symbolizer, address)));
    }
    return location;
}
