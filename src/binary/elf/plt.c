#include "binary/elf/plt.h"

#include <elf.h>

#include "base/cursor.h"

/* How a stub identifies its relocation: by the slot that it jumps through, or by its number in .rela.plt. */
struct stub_key {
    uint64_t slot, number;
    bool has_number;
};

static bool take_prefix(struct cursor *code, const char *bytes)
{
    bool found = slice_starts_with((struct slice){(const char *)code->position, cursor_remaining(code)}, bytes);
    cursor_skip(code, found ? strlen(bytes) : 0);
    return found;
}

static bool decode_x86(struct slice bytes, uint64_t address, struct stub_key *key)
{
    struct cursor code = cursor_over(bytes.data, bytes.size);
    take_prefix(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    take_prefix(&code, "\xf2");             /* bnd */
    if (take_prefix(&code, "\xff\x25")) {   /* jmp *SLOT(%rip) */
        int32_t distance = (int32_t)cursor_u32(&code);
        key->slot = address + cursor_offset(&code) + (uint64_t)distance;
    } else if (take_prefix(&code, "\x68")) { /* push $NUMBER */
        key->number = cursor_u32(&code);
        key->has_number = true;
    }
    return !code.failed && (key->slot || key->has_number);
}

static bool decode_arm(struct slice bytes, uint64_t address, struct stub_key *key)
{
    struct cursor code = cursor_over(bytes.data, bytes.size);
    uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) /* adrp x16; ldr x17, [x16, #...] */
        return false;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = UINT64_C(1) << 20;
    key->slot = (address & ~UINT64_C(0xfff)) + (((pages ^ sign) - sign) << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
    return true;
}

static bool read_target(const struct elf_facts *facts, const struct elf_section *relocations, Elf64_Rela relocation,
                        struct plt_stub *stub)
{
    if (!ELF64_R_SYM(relocation.r_info)) {
        stub->resolver = (uint64_t)relocation.r_addend;
        return stub->resolver;
    }
    const struct elf_section *symbols =
        relocations->link < facts->section_count ? &facts->sections[relocations->link] : NULL;
    if (!symbols || symbols->link >= facts->section_count)
        return false;
    struct cursor symbol = cursor_over(symbols->bytes.data, symbols->bytes.size);
    cursor_seek(&symbol, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
    stub->name = elf_string_at(facts->sections[symbols->link].bytes, cursor_u32(&symbol));
    return stub->name.size;
}

static bool search_relocations(const struct elf_image *image, const char *name, struct stub_key key,
                               struct plt_stub *stub)
{
    const struct elf_section *section = elf_image_find_section(image, name);
    for (size_t i = 0; section && i < section->bytes.size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela relocation;
        memcpy(&relocation, section->bytes.data + i * sizeof relocation, sizeof relocation);
        if (key.has_number ? i == key.number : relocation.r_offset == key.slot)
            return read_target(elf_image_facts(image), section, relocation, stub);
    }
    return false;
}

static const struct elf_section *find_stub_section(const struct elf_image *image, uint64_t address)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    const struct elf_facts *facts = elf_image_facts(image);
    for (size_t index = 0; index < facts->section_count; index++) {
        const struct elf_section *section = &facts->sections[index];
        for (size_t i = 0; address - section->address < section->bytes.size && i < ARRAY_COUNT(names); i++)
            if (strcmp(section->name, names[i]) == 0)
                return section;
    }
    return NULL;
}

bool plt_find_stub(const struct elf_image *image, uint64_t address, struct plt_stub *stub)
{
    const struct elf_section *section = find_stub_section(image, address);
    if (!section)
        return false;
    /* Not every linker gives the size of a stub. The short kind is a jump and a two-byte nop. */
    uint16_t machine = elf_image_facts(image)->machine;
    bool is_short = machine == EM_X86_64 && slice_starts_with(slice_skip(section->bytes, 6), "\x66\x90");
    uint64_t size = is_short ? 8 : 16, offset = (address - section->address) / size * size;
    *stub = (struct plt_stub){section->address + offset, section->address + offset + size, SLICE("")};

    struct slice bytes = slice_take(slice_skip(section->bytes, offset), size);
    struct stub_key key = {0};
    if (machine == EM_X86_64 ? !decode_x86(bytes, stub->start, &key)
                             : machine != EM_AARCH64 || !decode_arm(bytes, stub->start, &key))
        return false;
    return search_relocations(image, ".rela.plt", key, stub) ||
           (!key.has_number && search_relocations(image, ".rela.dyn", key, stub));
}
