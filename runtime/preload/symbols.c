#include "runtime/preload/symbols.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>

#include "runtime/preload/libc.h"

#pragma weak _r_debug

enum { HIDDEN_VERSION = 0x8000 };

struct dynamic_symbols {
    const ElfW(Sym) * symbols;
    const char *names;
    const uint16_t *versions;
    const uint32_t *gnu_hash, *old_hash;
};

static bool has_started;

__attribute__((constructor)) static void note_start(void)
{
    has_started = true;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* glibc adds the bias to most entries of a dynamic section, and musl to none. */
static const void *address_in(const struct link_map *object, uint64_t value)
{
    uint64_t near = (uint64_t)object->l_ld, moved = value + object->l_addr;
    return (const void *)(distance(moved, near) < distance(value, near) ? moved : value);
}

static struct dynamic_symbols table_of(const struct link_map *object)
{
    struct dynamic_symbols table = {0};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        const void *address = address_in(object, entry->d_un.d_ptr);
        table.symbols = entry->d_tag == DT_SYMTAB ? address : table.symbols;
        table.names = entry->d_tag == DT_STRTAB ? address : table.names;
        table.versions = entry->d_tag == DT_VERSYM ? address : table.versions;
        table.gnu_hash = entry->d_tag == DT_GNU_HASH ? address : table.gnu_hash;
        table.old_hash = entry->d_tag == DT_HASH ? address : table.old_hash;
    }
    return table;
}

/* Without strcmp(), which a sanitizer that is still starting may have replaced. */
static bool defines(const struct dynamic_symbols *table, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &table->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        (table->versions && (table->versions[index] & HIDDEN_VERSION)))
        return false;
    for (const char *other = table->names + symbol->st_name; *other == *name; other++, name++)
        if (!*name)
            return true;
    return false;
}

/* These two return an index into the table, or 0. */
static uint32_t search_gnu_hash(const struct dynamic_symbols *table, const char *name)
{
    uint32_t bucket_count = table->gnu_hash[0], first_index = table->gnu_hash[1], hash = 5381;
    const uint32_t *buckets = table->gnu_hash + 4 + 2 * (size_t)table->gnu_hash[2], *hashes = buckets + bucket_count;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if ((hashes[index - first_index] | 1) == (hash | 1) && defines(table, index, name))
            return index;
        if (hashes[index - first_index] & 1)
            break;
    }
    return 0;
}

static uint32_t search_old_hash(const struct dynamic_symbols *table, const char *name)
{
    uint32_t bucket_count = table->old_hash[0], hash = 0;
    const uint32_t *buckets = table->old_hash + 2, *chain = buckets + bucket_count;
    for (const char *letter = name; *letter; letter++) {
        hash = hash * 16 + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0xfffffff;
    }
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(table, index, name))
        index = chain[index];
    return index;
}

static const ElfW(Sym) * find_in(const struct link_map *object, const char *name)
{
    struct dynamic_symbols table = table_of(object);
    uint32_t index = table.gnu_hash   ? search_gnu_hash(&table, name)
                     : table.old_hash ? search_old_hash(&table, name)
                                      : 0;
    return index ? &table.symbols[index] : NULL;
}

struct search {
    const char *name;
    enum { ANYWHERE, AFTER_US, IN_LIBC } scope;
    const struct link_map *object;
    const ElfW(Sym) * symbol;
};

static bool is_libc(const struct link_map *object)
{
    return find_in(object, libc_is_musl() ? "_dl_debug_addr" : "gnu_get_libc_version");
}

static int run_search(__attribute__((unused)) struct dl_phdr_info *first, __attribute__((unused)) size_t size,
                      void *context)
{
    struct search *search = context;
    bool is_past_us = false;
    for (search->object = (libc_is_musl() ? _dl_debug_addr : &_r_debug)->r_map; search->object;
         search->object = search->object->l_next) {
        bool is_in_scope =
            search->scope == ANYWHERE || (is_past_us && (search->scope == AFTER_US || is_libc(search->object)));
        if (is_in_scope && (search->symbol = find_in(search->object, search->name)))
            break;
        is_past_us |= search->object->l_ld == _DYNAMIC;
    }
    return 1;
}

/* No library is unloaded during a call back from dl_iterate_phdr(). A sanitizer replaces that, and cannot bear a call
 * before it has started. */
static struct loaded_symbol find(struct search search)
{
    if (has_started)
        dl_iterate_phdr(run_search, &search);
    else
        run_search(NULL, 0, &search);
    if (!search.symbol)
        return (struct loaded_symbol){0};
    void *address = (void *)(search.object->l_addr + search.symbol->st_value);
    if (ELF64_ST_TYPE(search.symbol->st_info) == STT_GNU_IFUNC)
        address = ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return (struct loaded_symbol){address, search.object};
}

struct loaded_symbol symbols_find(const char *name)
{
    return find((struct search){name, ANYWHERE});
}

struct loaded_symbol symbols_find_next(const char *name)
{
    return find((struct search){name, AFTER_US});
}

struct loaded_symbol symbols_find_in_libc(const char *name)
{
    return find((struct search){name, IN_LIBC});
}
