#include "binary/elf/elf_image.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/u64_map.h"
#include "binary/elf/decompress.h"
#include "binary/elf/mapped_file.h"

enum { HEADERS_SIZE = 1024, MAX_BUILD_ID_SIZE = 64, MAX_SECTION_NAME = 255 };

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

static bool take_range(struct slice file, uint64_t offset, uint64_t size, struct slice *bytes)
{
    struct cursor cursor = cursor_over(file.data, file.size);
    cursor_seek(&cursor, offset);
    *bytes = cursor_slice(&cursor, size);
    return !cursor.failed;
}

static struct error *past_the_end(const char *what, uint64_t offset, struct slice file)
{
    return error_create(ERROR_BAD_INPUT, "%s at offset %" PRIu64 " runs past the end of the file (%zu bytes)", what,
                        offset, file.size);
}

static struct error *wrong_entry_size(const char *what, size_t offset, unsigned size)
{
    return error_create(ERROR_BAD_INPUT, "the size of a %s, at offset %zu, cannot be %u", what, offset, size);
}

static struct error *read_file_header(struct slice file, Elf64_Ehdr *header)
{
    if (!slice_starts_with(file, ELFMAG))
        return error_create(ERROR_BAD_INPUT, "not an ELF file: there is no ELF signature at offset 0");
    if (file.size < sizeof *header)
        return past_the_end("the ELF header", 0, file);
    memcpy(header, file.data, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return error_create(ERROR_UNSUPPORTED, "only 64-bit little-endian ELF files are supported");
    return NULL;
}

static struct error *read_segments(struct elf_facts *facts, const Elf64_Ehdr *header, struct arena *arena)
{
    if (!header->e_phnum)
        return NULL;
    if (header->e_phentsize != sizeof(Elf64_Phdr))
        return wrong_entry_size("program header", offsetof(Elf64_Ehdr, e_phentsize), header->e_phentsize);
    struct slice table;
    if (!take_range(facts->bytes, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), &table))
        return past_the_end("the program header table", header->e_phoff, facts->bytes);

    struct elf_segment *segments = arena_alloc(arena, header->e_phnum * sizeof *segments);
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr raw;
        memcpy(&raw, table.data + i * sizeof raw, sizeof raw);
        segments[i] =
            (struct elf_segment){raw.p_type, raw.p_flags, raw.p_offset, raw.p_vaddr, raw.p_filesz, raw.p_memsz};
        struct slice path;
        if (raw.p_type == PT_INTERP && take_range(facts->bytes, raw.p_offset, raw.p_filesz, &path))
            facts->interpreter = arena_copy(arena, elf_string_at(path, 0));
    }
    facts->segments = segments;
    facts->segment_count = header->e_phnum;
    return NULL;
}

static Elf64_Shdr section_header(struct slice table, size_t index)
{
    Elf64_Shdr raw;
    memcpy(&raw, table.data + index * sizeof raw, sizeof raw);
    return raw;
}

static struct error *read_sections(struct elf_facts *facts, const Elf64_Ehdr *header, struct arena *arena)
{
    if (!header->e_shoff)
        return NULL;
    if (header->e_shentsize != sizeof(Elf64_Shdr))
        return wrong_entry_size("section header", offsetof(Elf64_Ehdr, e_shentsize), header->e_shentsize);
    struct slice table, names;
    if (!take_range(facts->bytes, header->e_shoff, sizeof(Elf64_Shdr), &table))
        return past_the_end("the section table", header->e_shoff, facts->bytes);

    /* Numbers too large for the file header are in the first section's. */
    Elf64_Shdr first = section_header(table, 0);
    uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    uint64_t names_index = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    if (count > UINT32_MAX || !take_range(facts->bytes, header->e_shoff, count * sizeof(Elf64_Shdr), &table))
        return past_the_end("the section table", header->e_shoff, facts->bytes);
    if (names_index >= count)
        return error_create(ERROR_BAD_INPUT, "the index of the section names, at offset %zu, is out of range",
                            offsetof(Elf64_Ehdr, e_shstrndx));
    Elf64_Shdr names_header = section_header(table, names_index);
    if (!take_range(facts->bytes, names_header.sh_offset, names_header.sh_size, &names))
        return past_the_end("the table of section names", names_header.sh_offset, facts->bytes);

    struct elf_section *sections = arena_alloc(arena, count * sizeof *sections);
    for (size_t i = 0; i < count; i++) {
        Elf64_Shdr raw = section_header(table, i);
        struct slice name = elf_string_at(slice_take(slice_skip(names, raw.sh_name), MAX_SECTION_NAME), 0);
        sections[i] =
            (struct elf_section){arena_copy(arena, name), raw.sh_type, raw.sh_link,    raw.sh_flags, raw.sh_addr,
                                 raw.sh_offset,           raw.sh_size, raw.sh_entsize, SLICE("")};
        if (raw.sh_type != SHT_NOBITS && raw.sh_type != SHT_NULL &&
            !take_range(facts->bytes, raw.sh_offset, raw.sh_size, &sections[i].bytes))
            return error_wrap(past_the_end("its content", raw.sh_offset, facts->bytes), "section %s", sections[i].name);
    }
    facts->sections = sections;
    facts->section_count = count;
    return NULL;
}

bool elf_notes_find_build_id(struct slice notes, struct slice *id)
{
    struct cursor cursor = cursor_over(notes.data, notes.size);
    while (cursor_remaining(&cursor)) {
        uint32_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor), type = cursor_u32(&cursor);
        struct slice name = cursor_slice(&cursor, name_size);
        cursor_skip(&cursor, -name_size % 4);
        struct slice content = cursor_slice(&cursor, size);
        if (!cursor.failed && type == NT_GNU_BUILD_ID && slice_equals(name, SLICE("GNU\0")) &&
            size <= MAX_BUILD_ID_SIZE) {
            *id = content;
            return true;
        }
        cursor_skip(&cursor, -size % 4);
    }
    return false;
}

/* Sections come first: a debug file's segments may point at bytes that it lacks. */
static struct slice find_build_id(const struct elf_facts *facts)
{
    struct slice id = SLICE(""), notes;
    for (size_t i = 0; i < facts->section_count; i++)
        if (facts->sections[i].type == SHT_NOTE && elf_notes_find_build_id(facts->sections[i].bytes, &id))
            return id;
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct elf_segment *segment = &facts->segments[i];
        if (segment->type == PT_NOTE && take_range(facts->bytes, segment->offset, segment->file_size, &notes) &&
            elf_notes_find_build_id(notes, &id))
            break;
    }
    return id;
}

static struct fingerprint take_fingerprint(struct elf_image *image, struct slice bytes)
{
    return (struct fingerprint){bytes, arena_copy(&image->arena, bytes)};
}

/* Fills in the facts from their `bytes`. */
static struct error *read_headers(struct elf_image *image)
{
    struct elf_facts *facts = &image->facts;
    struct arena *arena = &image->arena;
    Elf64_Ehdr header = {0};
    TRY(read_file_header(facts->bytes, &header));
    facts->type = header.e_type;
    facts->machine = header.e_machine;
    facts->entry = header.e_entry;
    TRY(read_segments(facts, &header, arena));

    /* The loader ignores sections, so a program with damaged ones still runs, and must still be unwound. */
    struct error *damage = read_sections(facts, &header, arena);
    if (damage && !facts->segment_count)
        return damage;
    if (damage)
        facts->damage = arena_copy(arena, slice_from_string(damage->message));
    error_destroy(damage);

    image->headers = take_fingerprint(image, slice_take(facts->bytes, HEADERS_SIZE));
    image->build_id = take_fingerprint(image, find_build_id(facts));
    CLEANUP(buffer_deinit) struct buffer hex = {0};
    buffer_append_hex(&hex, image->build_id.copy, image->build_id.bytes.size);
    facts->build_id = arena_copy(arena, buffer_slice(&hex));
    return NULL;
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
    struct error *error = error_wrap(read_headers(image), "%s", image->facts.path);
    if (error)
        elf_image_release(image);
    else
        *result = image;
    return error;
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
