#include "binary/symbols/symbol_table.h"

#include <elf.h>

#include "base/hash.h"
#include "binary/names/demangle.h"

/* Folding identical code can leave thousands of names at one address. */
enum { MAX_ALIASES = 256 };

void symbol_table_deinit(struct symbol_table *table)
{
    vector_deinit(&table->sources);
    vector_deinit(&table->sized);
    vector_deinit(&table->labels);
    vector_deinit(&table->files);
    id_index_deinit(&table->names);
}

static Elf64_Sym raw_symbol(const struct symbol_source *source, size_t index)
{
    Elf64_Sym raw;
    memcpy(&raw, source->symbols.data + index * sizeof raw, sizeof raw);
    return raw;
}

static void add_symbol(struct symbol_table *table, const struct elf_facts *facts, Elf64_Sym raw, uint32_t id)
{
    unsigned type = ELF64_ST_TYPE(raw.st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || raw.st_shndx == SHN_UNDEF || !raw.st_name)
        return;
    const struct elf_section *section = raw.st_shndx < facts->section_count ? &facts->sections[raw.st_shndx] : NULL;
    bool is_in_code = section && (section->flags & SHF_EXECINSTR);
    if (raw.st_size && (type != STT_NOTYPE || is_in_code)) {
        range_table_add(&table->sized, raw.st_value, raw.st_value + raw.st_size, id);
    } else if (is_in_code) {
        /* Arm marks code and data with $x and $d. */
        struct slice name = symbol_table_get(table, id).name;
        if (!slice_starts_with(name, "$") && !slice_starts_with(name, "."))
            range_table_add(&table->labels, raw.st_value, section->address + section->size, id);
    }
}

bool symbol_table_add(struct symbol_table *table, const struct elf_image *image, uint32_t section_type)
{
    const struct elf_facts *facts = elf_image_facts(image);
    const struct elf_section *section = NULL;
    for (size_t i = 0; i < facts->section_count && !section; i++)
        if (facts->sections[i].type == section_type && facts->sections[i].link < facts->section_count)
            section = &facts->sections[i];
    size_t count = section ? section->bytes.size / sizeof(Elf64_Sym) : 0;
    if (!count || count >= UINT32_MAX - table->last_id)
        return false;

    struct symbol_source source = {section->bytes, facts->sections[section->link].bytes, table->last_id + 1};
    vector_push(&table->sources, source);
    table->last_id += (uint32_t)count;
    vector_reserve(&table->sized, table->sized.count + count);
    for (uint32_t index = 0; index < count; index++) {
        Elf64_Sym raw = raw_symbol(&source, index);
        uint32_t id = source.first_id + index;
        if (ELF64_ST_TYPE(raw.st_info) == STT_FILE)
            range_table_add(&table->files, id, (uint64_t)table->last_id + 1, id);
        else
            add_symbol(table, facts, raw, id);
    }
    return true;
}

void symbol_table_sort(struct symbol_table *table)
{
    range_table_sort(&table->sized);
    range_table_sort(&table->labels);
}

struct elf_symbol symbol_table_get(const struct symbol_table *table, uint32_t id)
{
    const struct symbol_source *source = vector_last(&table->sources);
    while (source->first_id > id)
        source--;
    Elf64_Sym raw = raw_symbol(source, id - source->first_id);
    return (struct elf_symbol){id,
                               without_internal_prefix(elf_string_at(source->names, raw.st_name)),
                               raw.st_value,
                               raw.st_size,
                               ELF64_ST_BIND(raw.st_info),
                               ELF64_ST_VISIBILITY(raw.st_other)};
}

static size_t leading_underscores(struct slice name)
{
    size_t count = 0;
    while (count < name.size && name.data[count] == '_')
        count++;
    return count;
}

/* malloc over __libc_malloc, strchr over the weak index, open over open64, and last of all a C++ constructor's C2 name,
 * which DWARF gives, over its C1. */
static bool is_better_alias(struct elf_symbol a, struct elf_symbol b)
{
    struct slice a_name = symbol_linkage_name(a.name), b_name = symbol_linkage_name(b.name);
    int order = COMPARE(a.binding == STB_LOCAL, b.binding == STB_LOCAL);
    order = order ? order : COMPARE(leading_underscores(a_name), leading_underscores(b_name));
    order = order ? order : COMPARE(a.binding == STB_WEAK, b.binding == STB_WEAK);
    order = order ? order : COMPARE(a_name.size, b_name.size);
    order = order ? order : slice_compare(b_name, a_name);
    return (order ? order : COMPARE(a.name.size, b.name.size)) < 0;
}

static struct elf_symbol best_alias(const struct symbol_table *table, const struct range_entry *last, uint64_t address)
{
    struct elf_symbol best = {0};
    size_t count = 0;
    for (const struct range_entry *entry = last; entry && entry->start == last->start && count++ < MAX_ALIASES;
         entry = range_table_find_next(entry, address)) {
        struct elf_symbol symbol = symbol_table_get(table, entry->id);
        if (symbol.name.size && (!best.id || is_better_alias(symbol, best)))
            best = symbol;
    }
    return best;
}

struct elf_symbol symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    return best_alias(table, range_table_find(&table->sized, address), address);
}

struct elf_symbol symbol_table_find_object(const struct symbol_table *table, uint64_t address)
{
    vector_for_each (source, &table->sources) {
        for (uint32_t index = 0; index < source->symbols.size / sizeof(Elf64_Sym); index++) {
            Elf64_Sym raw = raw_symbol(source, index);
            if (ELF64_ST_TYPE(raw.st_info) == STT_OBJECT && raw.st_shndx != SHN_UNDEF &&
                address - raw.st_value < raw.st_size)
                return symbol_table_get(table, source->first_id + index);
        }
    }
    return (struct elf_symbol){0};
}

static uint64_t next_start(const range_table *table, const struct range_entry *floor)
{
    size_t next = floor ? (size_t)(floor - table->items) + 1 : 0;
    return next < table->count ? table->items[next].start : UINT64_MAX;
}

struct elf_symbol symbol_table_find_label(const struct symbol_table *table, uint64_t address, uint64_t *end)
{
    const struct range_entry *label = range_table_floor(&table->labels, address);
    const struct range_entry *sized = range_table_floor(&table->sized, address);
    if (!label || label->end <= address || (sized && sized->end > label->start))
        return (struct elf_symbol){0};
    uint64_t next_label = next_start(&table->labels, label), next_sized = next_start(&table->sized, sized);
    *end = MIN(label->end, MIN(next_label, next_sized));
    return best_alias(table, label, address);
}

/* Linkers make hidden symbols local. bfd then lists them under a file with no name, and lld keeps them hidden. */
static uint32_t file_symbol(const struct symbol_table *table, struct elf_symbol symbol)
{
    if (symbol.binding != STB_LOCAL || symbol.visibility != STV_DEFAULT)
        return 0;
    const struct range_entry *file = range_table_floor(&table->files, symbol.id);
    return file && symbol.id < file->end && symbol_table_get(table, file->id).name.size ? file->id : 0;
}

struct slice symbol_table_file(const struct symbol_table *table, struct elf_symbol symbol)
{
    uint32_t file = file_symbol(table, symbol);
    return file ? symbol_table_get(table, file).name : SLICE("");
}

static void find_namesakes(struct symbol_table *table, struct slice name, u32_vector *ids)
{
    if (!table->names.count)
        vector_for_each (entry, &table->sized) {
            struct slice other = symbol_linkage_name(symbol_table_get(table, entry->id).name);
            id_index_insert(&table->names, hash_bytes(other.data, other.size), entry->id);
        }
    uint64_t hash = hash_bytes(name.data, name.size);
    id_index_for_each (id, &table->names, hash)
        if (slice_equals(symbol_linkage_name(symbol_table_get(table, id).name), name))
            vector_push(ids, id);
}

static bool is_clone(struct elf_symbol symbol)
{
    struct slice suffix = slice_skip(symbol.name, symbol_linkage_name(symbol.name).size);
    return slice_starts_with(suffix, ".");
}

struct elf_symbol symbol_table_principal(struct symbol_table *table, struct elf_symbol symbol)
{
    if (!is_clone(symbol))
        return symbol;
    CLEANUP(vector_deinit) u32_vector ids = {0};
    find_namesakes(table, symbol_linkage_name(symbol.name), &ids);

    /* A clone is always local. It is of a static function of its file, else of a global one, else of one that is gone.
     */
    uint32_t file = file_symbol(table, symbol);
    struct elf_symbol whole = {0}, first_clone = symbol;
    vector_for_each (id, &ids) {
        struct elf_symbol other = symbol_table_get(table, *id);
        uint32_t its_file = file_symbol(table, other);
        if (!is_clone(other) && (its_file == file || (!its_file && !whole.id)))
            whole = other;
        else if (is_clone(other) && its_file == file && other.id < first_clone.id)
            first_clone = other;
    }
    return whole.id ? symbol_table_find(table, whole.start) : first_clone;
}

void symbol_table_pieces(struct symbol_table *table, struct elf_symbol principal, u32_vector *ids)
{
    CLEANUP(vector_deinit) u32_vector namesakes = {0};
    const struct range_entry *alias = range_table_find(&table->sized, principal.start);
    for (size_t count = 0; alias && count < MAX_ALIASES; count++, alias = range_table_find_next(alias, principal.start))
        find_namesakes(table, symbol_linkage_name(symbol_table_get(table, alias->id).name), &namesakes);
    vector_for_each (id, &namesakes) {
        struct elf_symbol piece = symbol_table_find(table, symbol_table_get(table, *id).start);
        if (piece.id && symbol_table_principal(table, piece).id == principal.id)
            vector_push(ids, piece.id);
    }
}
