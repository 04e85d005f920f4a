#include "binary/elf/elf_image.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/u64_map.h"
#include "binary/elf/decompress.h"
#include "binary/elf/elf_headers.h"
#include "binary/elf/mapped_file.h"

enum { HEADERS_SIZE = 1024 };

/* Bytes that differ between any two builds that matter, and what they were on opening. */
struct fingerprint {
    struct slice bytes;
    const char *copy;
};

struct elf_image {
    struct elf_facts facts;
    atomic_uint references;
    struct mapped_file *mapping; /* NULL for an image from memory */
    struct fingerprint headers, build_id;

    pthread_mutex_t lock; /* guards the two below, once the image is open */
    struct arena arena;
    struct u64_map decompressed; /* a section's index to its struct slice */
};

static struct fingerprint take_fingerprint(struct elf_image *image, struct slice bytes)
{
    return (struct fingerprint){bytes, arena_copy(&image->arena, bytes)};
}

static bool has_changed(const struct fingerprint *fingerprint)
{
    return memcmp(fingerprint->bytes.data, fingerprint->copy, fingerprint->bytes.size) != 0;
}

static struct elf_image *image_create(const char *path)
{
    struct elf_image *image = memory_new(struct elf_image);
    image->references = 1;
    pthread_mutex_init(&image->lock, NULL);
    image->facts.path = arena_copy(&image->arena, slice_from_string(path));
    image->facts.bytes = SLICE("");
    return image;
}

static struct error *finish_opening(struct elf_image *image, struct elf_image **result)
{
    struct slice build_id;
    struct error *error = elf_headers_read(&image->facts, &image->arena, &build_id);
    if (error) {
        error_wrap(error, "%s", image->facts.path);
        elf_image_release(image);
        return error;
    }
    image->headers = take_fingerprint(image, slice_take(image->facts.bytes, HEADERS_SIZE));
    image->build_id = take_fingerprint(image, build_id);
    *result = image;
    return NULL;
}

struct error *elf_image_open_fd(int fd, const char *path, struct elf_image **image)
{
    *image = NULL;
    struct stat status;
    if (fstat(fd, &status))
        return error_from_system(errno, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_create(ERROR_BAD_INPUT, "%s: not an ELF file: it is not a regular file", path);
    struct mapped_file *mapping = NULL;
    if (status.st_size && !(mapping = mapped_file_create(fd, (size_t)status.st_size)))
        return error_from_system(errno, "cannot map %s", path);

    struct elf_image *opened = image_create(path);
    opened->mapping = mapping;
    if (mapping)
        opened->facts.bytes = mapped_file_bytes(mapping);
    opened->facts.owner = status.st_uid;
    opened->facts.group = status.st_gid;
    opened->facts.modified_unix_ns =
        (int64_t)((uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec);
    return finish_opening(opened, image);
}

struct error *elf_image_open(const char *path, struct elf_image **image)
{
    *image = NULL;
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? error_from_system(errno, "cannot open %s", path) : elf_image_open_fd(fd, path, image);
}

struct error *elf_image_from_memory(struct slice bytes, const char *path, struct elf_image **image)
{
    *image = NULL;
    struct elf_image *copy = image_create(path);
    copy->facts.bytes = (struct slice){arena_copy(&copy->arena, bytes), bytes.size};
    return finish_opening(copy, image);
}

struct error *elf_image_open_vdso(struct elf_image **image)
{
    *image = NULL;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return error_create(ERROR_UNSUPPORTED, "cannot read the vDSO: this process has none");
    /* The section table comes last. */
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_image_from_memory((struct slice){(const char *)header, size}, "[vdso]", image);
}

struct elf_image *elf_image_retain(struct elf_image *image)
{
    image->references++;
    return image;
}

void elf_image_release(struct elf_image *image)
{
    if (!image || --image->references)
        return;
    u64_map_for_each (entry, &image->decompressed)
        free((void *)((struct slice *)entry->pointer)->data);
    u64_map_deinit(&image->decompressed);
    pthread_mutex_destroy(&image->lock);
    mapped_file_destroy(image->mapping);
    arena_deinit(&image->arena);
    memory_free(image);
}

void elf_image_release_at(struct elf_image **image)
{
    elf_image_release(*image);
    *image = NULL;
}

const struct elf_facts *elf_image_facts(const struct elf_image *image)
{
    return &image->facts;
}

bool elf_image_changed(const struct elf_image *image)
{
    return image->mapping &&
           (has_changed(&image->headers) || has_changed(&image->build_id) || mapped_file_was_cut(image->mapping));
}

void elf_image_limit_pages(const struct elf_image *image)
{
    if (image->mapping)
        mapped_file_limit_pages(image->mapping);
}

bool elf_image_address_of_offset(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < image->facts.segment_count; i++) {
        const struct elf_segment *segment = &image->facts.segments[i];
        if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
            *address = segment->address + (offset - segment->offset);
            return true;
        }
    }
    return false;
}

static const struct elf_segment *segment_at(const struct elf_image *image, uint64_t address)
{
    for (size_t i = 0; i < image->facts.segment_count; i++) {
        const struct elf_segment *segment = &image->facts.segments[i];
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
            return segment;
    }
    return NULL;
}

bool elf_image_offset_of_address(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
    const struct elf_segment *segment = segment_at(image, address);
    if (segment)
        *offset = segment->offset + (address - segment->address);
    return segment;
}

bool elf_image_load_bias(const struct elf_image *image, uint64_t start, uint64_t size, uint64_t offset, uint64_t *bias)
{
    /* lld lets segments share a page of the file, so several may overlap the mapping: an executable one is meant. */
    const struct elf_segment *best = NULL;
    for (size_t i = 0; i < image->facts.segment_count; i++) {
        const struct elf_segment *segment = &image->facts.segments[i];
        bool overlaps =
            segment->offset >= offset ? segment->offset - offset < size : offset - segment->offset < segment->file_size;
        if (segment->type == PT_LOAD && overlaps && (!best || (segment->flags & ~best->flags & PF_X)))
            best = segment;
    }
    if (best)
        *bias = start - offset + best->offset - best->address;
    return best;
}

struct slice elf_image_bytes_at(const struct elf_image *image, uint64_t address)
{
    const struct elf_segment *segment = segment_at(image, address);
    if (!segment)
        return SLICE("");
    struct slice bytes = slice_take(slice_skip(image->facts.bytes, segment->offset), segment->file_size);
    return slice_skip(bytes, address - segment->address);
}

const struct elf_section *elf_image_find_section(const struct elf_image *image, const char *name)
{
    for (size_t i = 0; i < image->facts.section_count; i++) {
        const struct elf_section *section = &image->facts.sections[i];
        if (section->bytes.size && strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_image_is_go(const struct elf_image *image)
{
    return elf_image_find_section(image, ".go.buildinfo");
}

static struct error *decompress_once(struct elf_image *image, const struct elf_section *section, struct slice *content)
{
    uint64_t index = (uint64_t)(section - image->facts.sections);
    struct u64_entry *entry = u64_map_find(&image->decompressed, index);
    if (entry) {
        *content = *(struct slice *)entry->pointer;
        return NULL;
    }
    TRY(elf_section_decompress(section, content));
    struct slice *kept = arena_alloc(&image->arena, sizeof *kept);
    *kept = *content;
    u64_map_insert(&image->decompressed, index)->pointer = kept;
    return NULL;
}

struct error *elf_image_read_section(struct elf_image *image, const char *name, struct slice *content)
{
    *content = SLICE("");
    const struct elf_section *section = elf_image_find_section(image, name);
    if (!section && slice_starts_with(slice_from_string(name), ".debug_")) {
        AUTO_FREE char *gnu_name = string_printf(".z%s", name + 1);
        section = elf_image_find_section(image, gnu_name);
    }
    if (!section)
        return NULL;
    if (!elf_section_is_compressed(section)) {
        *content = section->bytes;
        return NULL;
    }
    pthread_mutex_lock(&image->lock);
    struct error *error = decompress_once(image, section, content);
    pthread_mutex_unlock(&image->lock);
    return error_wrap(error, "%s", image->facts.path);
}

static struct cfi_section cfi_section_of(struct slice bytes, uint64_t address)
{
    return (struct cfi_section){bytes.data, bytes.size, address};
}

struct cfi_sections elf_image_unwind_tables(const struct elf_image *image)
{
    struct cfi_sections tables = {.entry = image->facts.entry};
    for (size_t i = 0; i < image->facts.segment_count; i++) {
        const struct elf_segment *segment = &image->facts.segments[i];
        if (segment->type == PT_GNU_EH_FRAME)
            tables.eh_frame_hdr = cfi_section_of(
                slice_take(elf_image_bytes_at(image, segment->address), segment->file_size), segment->address);
    }
    const struct elf_section *section = elf_image_find_section(image, ".eh_frame");
    uint64_t address;
    if (section)
        tables.eh_frame = cfi_section_of(section->bytes, section->address);
    else if (cfi_header_find_frames(&tables.eh_frame_hdr, &address))
        tables.eh_frame = cfi_section_of(elf_image_bytes_at(image, address), address);
    return tables;
}

struct error *elf_image_create_cfi(struct elf_image *image, const struct unwind_cpu *cpu, struct cfi_table **table)
{
    struct cfi_sections sections = elf_image_unwind_tables(image);
    struct slice debug_frame = {0};
    struct error *error = elf_image_read_section(image, ".debug_frame", &debug_frame);
    sections.debug_frame = cfi_section_of(debug_frame, 0);
    *table = cfi_table_create(&sections, cpu);
    return error;
}
