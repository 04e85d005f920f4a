#include "runtime/heap/modules.h"

#include <sys/auxv.h>

#include "runtime/preload/libraries.h"

/* From `address` to the end of its segment. */
static struct cfi_section section_at(const struct library *library, uint64_t address)
{
    const ElfW(Phdr) *segment = library_segment_at(library, address);
    size_t size = segment ? segment->p_vaddr + segment->p_filesz - address : 0;
    return (struct cfi_section){(const void *)(library->bias + address), size, address};
}

static struct cfi_sections find_sections(const struct library *library)
{
    struct cfi_sections sections = {0};
    for (const ElfW(Phdr) *segment = library->segments; segment < library->segments + library->segment_count;
         segment++) {
        if (segment->p_type == PT_GNU_EH_FRAME)
            sections.eh_frame_hdr = section_at(library, segment->p_vaddr);
        if (segment->p_type == PT_LOAD && !segment->p_offset &&
            section_at(library, segment->p_vaddr).size >= sizeof(ElfW(Ehdr)))
            sections.entry = ((const ElfW(Ehdr) *)(library->bias + segment->p_vaddr))->e_entry;
    }
    uint64_t address;
    if (cfi_header_find_frames(&sections.eh_frame_hdr, &address))
        sections.eh_frame = section_at(library, address);
    return sections;
}

/* Code that is on our own stack stays loaded. */
static const struct code_region *find(void *context, uint64_t address)
{
    struct heap_modules *modules = context;
    vector_for_each (region, &modules->regions)
        if (address - (*region)->start < (*region)->end - (*region)->start)
            return *region;

    struct library library;
    const ElfW(Phdr) *code =
        libraries_find(address, &library) ? library_segment_at(&library, address - library.bias) : NULL;
    if (!code || !(code->p_flags & PF_X))
        return NULL;
    struct cfi_sections sections = find_sections(&library);
    struct code_region *region = memory_new(struct code_region);
    region->start = library.bias + code->p_vaddr;
    region->end = region->start + code->p_filesz;
    region->bias = library.bias;
    region->cfi = cfi_table_create(&sections, NATIVE_CPU);
    vector_push(&modules->regions, region);
    return region;
}

static bool read_code(UNUSED void *context, UNUSED const struct code_region *region, uint64_t address, void *bytes,
                      size_t size)
{
    memcpy(bytes, (const void *)address, size);
    return true;
}

struct code_source modules_source(struct heap_modules *modules)
{
    /* These bytes are at the top of the first thread's stack. */
    return (struct code_source){NATIVE_CPU, getauxval(AT_RANDOM), find, read_code, modules};
}

void modules_clear(struct heap_modules *modules)
{
    while (modules->regions.count) {
        struct code_region *region = vector_pop(&modules->regions);
        cfi_table_destroy(region->cfi);
        memory_free(region);
    }
}
