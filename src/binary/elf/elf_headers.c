#include "binary/elf/elf_headers.h"

#include <elf.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/cursor.h"

enum { MAX_BUILD_ID_SIZE = 64, MAX_SECTION_NAME = 255 };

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
            facts->interpreter = arena_copy(arena, string_at(path, 0));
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
        struct slice name = string_at(slice_take(slice_skip(names, raw.sh_name), MAX_SECTION_NAME), 0);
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

struct error *elf_headers_read(struct elf_facts *facts, struct arena *arena, struct slice *build_id)
{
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

    *build_id = find_build_id(facts);
    CLEANUP(buffer_deinit) struct buffer hex = {0};
    buffer_append_hex(&hex, build_id->data, build_id->size);
    facts->build_id = arena_copy(arena, buffer_slice(&hex));
    return NULL;
}
