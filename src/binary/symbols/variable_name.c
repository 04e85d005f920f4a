/* Names for addresses in global variables, such as locks. */
#include <elf.h>
#include <inttypes.h>

#include "binary/names/demangle.h"
#include "binary/symbols/symbolizer_state.h"

/* Few variables are ever asked for, so they are not indexed. Of aliases, the first will do. */
static struct elf_symbol find_object(const struct symbol_table *table, uint64_t address)
{
    vector_for_each (source, &table->sources) {
        for (uint32_t index = 0; index < source->symbols.size / sizeof(Elf64_Sym); index++) {
            Elf64_Sym raw;
            memcpy(&raw, source->symbols.data + index * sizeof raw, sizeof raw);
            if (ELF64_ST_TYPE(raw.st_info) == STT_OBJECT && raw.st_shndx != SHN_UNDEF &&
                address - raw.st_value < raw.st_size)
                return symbol_table_get(table, source->first_id + index);
        }
    }
    return (struct elf_symbol){0};
}

/* gcc numbers the static variables of C functions: "lock.0". */
static struct slice without_number(struct slice name)
{
    const char *dot = slice_find_last(name, '.');
    uint64_t number;
    bool is_numbered = dot && slice_to_u64(slice_between(dot + 1, name.data + name.size), 10, &number);
    return is_numbered ? slice_between(name.data, dot) : name;
}

const char *symbolizer_name_variable(struct symbolizer *symbolizer, uint64_t address)
{
    if (!symbolizer_load(symbolizer))
        return NULL;
    struct elf_symbol symbol = find_object(&symbolizer->symbols, address);
    if (!symbol.name.size)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    symbol_display_name(without_number(symbol.name), &name);

    uint64_t offset = address - symbol.start;
    struct dwarf *dwarf = symbolizer_dwarf(symbolizer);
    if (dwarf)
        offset = dwarf_append_member_path(dwarf, symbol.start, offset, &name);

    /* Without types, a symbol no larger than a lock is taken to be one. */
    enum { LARGEST_LOCK_SIZE = 56 };
    if (offset && (dwarf || symbol.size > LARGEST_LOCK_SIZE))
        buffer_printf(&name, "+0x%" PRIx64, offset);
    return name_store_text(&symbolizer->store, buffer_slice(&name));
}
