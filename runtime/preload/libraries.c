#include "runtime/preload/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "runtime/calls.h"
#include "runtime/preload/interpose.h"
#include "runtime/preload/safe_read.h"

enum { MOST_LIBRARIES = 65536, MOST_NOTED = 256 };

const char *libraries_own_path = "";
const struct r_debug *libraries_state = &(const struct r_debug){0};

static struct library noted[MOST_NOTED]; /* those from the start, the program first */
static struct {
    uint64_t start, size;
} noted_code[MOST_NOTED];
static size_t noted_count;
static uint64_t last_at_start;
static uint64_t close_count; /* atomic; it rises before and after each */

INTERPOSES(dlclose)

/* A library can take the very place of the one before. dlopen() itself cannot be wrapped: it searches the paths of
 * whoever calls it. */
EXPORTED int dlclose(void *handle)
{
    __atomic_fetch_add(&close_count, 1, __ATOMIC_SEQ_CST);
    int result = next_dlclose()(handle);
    __atomic_fetch_add(&close_count, 1, __ATOMIC_RELAXED);
    return result;
}

static int note(struct dl_phdr_info *library, __attribute__((unused)) size_t size,
                __attribute__((unused)) void *context)
{
    for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            noted_code[noted_count].start = library->dlpi_addr + segment->p_vaddr;
            noted_code[noted_count].size = segment->p_memsz;
        }
    }
    noted[noted_count++] = (struct library){library->dlpi_addr, library->dlpi_phdr, library->dlpi_phnum};
    return noted_count == MOST_NOTED;
}

/* The symbol _r_debug would tie us to glibc's loader, and is a stale copy where the program refers to it too. */
void libraries_note_start(void)
{
    dl_iterate_phdr(note, NULL);
    const ElfW(Dyn) *dynamic = NULL;
    for (size_t i = 0; i < noted->segment_count; i++)
        if (noted->segments[i].p_type == PT_DYNAMIC)
            dynamic = (const void *)(noted->bias + noted->segments[i].p_vaddr);
    for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag == DT_DEBUG && dynamic->d_un.d_ptr)
            libraries_state = (const void *)dynamic->d_un.d_ptr;
    for (const struct link_map *entry = libraries_state->r_map; entry; entry = entry->l_next) {
        last_at_start = (uint64_t)entry;
        libraries_own_path = entry->l_ld == _DYNAMIC ? entry->l_name : libraries_own_path;
    }
}

/* The kernel reads a signal mask before it looks at what to do with it. That tests an address by a call which nearly
 * every sandbox allows; and one that does not also keeps the program from starting threads. */
static bool peek(void *to, uint64_t address, size_t size)
{
    enum { NO_OPERATION = -1, PAGE = 4096 };
    uint64_t last = address + size - sizeof last;
    if (address < PAGE || CALL(CALL_SIGNAL_MASK, NO_OPERATION, (long)address) == -EFAULT ||
        (last / PAGE != address / PAGE && CALL(CALL_SIGNAL_MASK, NO_OPERATION, (long)last) == -EFAULT))
        return false;
    memcpy(to, (const void *)address, size);
    return true;
}

/* Another thread may free an entry at any time, unless that is from the start and nothing was ever closed. */
static bool read_entry(uint64_t address, bool is_from_start, struct link_map *entry)
{
    if (!address || !is_from_start || __atomic_load_n(&close_count, __ATOMIC_SEQ_CST))
        return peek(entry, address, sizeof *entry);
    *entry = *(const struct link_map *)address;
    return true;
}

struct list_walk {
    uint64_t address;
    struct link_map entry;
    bool is_past_start;
    unsigned count;
};

static bool advance(struct list_walk *walk)
{
    uint64_t next = walk->count ? (uint64_t)walk->entry.l_next : (uint64_t)libraries_state->r_map;
    walk->is_past_start |= walk->address == last_at_start;
    if (++walk->count > MOST_LIBRARIES || !read_entry(next, !walk->is_past_start, &walk->entry))
        return false;
    walk->address = next;
    return true;
}

static uint64_t hash_entry(const struct link_map *entry)
{
    const uint64_t parts[] = {entry->l_addr, (uint64_t)entry->l_ld, (uint64_t)entry->l_prev, (uint64_t)entry->l_next,
                              __atomic_load_n(&close_count, __ATOMIC_RELAXED)};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        hash = (hash ^ hash >> 32 ^ parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash << 1 | 1;
}

/* The loader adds each library at the end, so a load shows in the entry that was last. That one may have been unloaded,
 * and then its neighbour no longer leads to it. */
static bool is_still_last(uint64_t address, struct link_map *entry)
{
    struct link_map before;
    bool is_from_start = address == last_at_start;
    return read_entry(address, is_from_start, entry) && !entry->l_next &&
           read_entry((uint64_t)entry->l_prev, is_from_start, &before) && (uint64_t)before.l_next == address;
}

uint64_t libraries_fingerprint(uint64_t *last)
{
    struct list_walk walk = {0};
    if (is_still_last(__atomic_load_n(last, __ATOMIC_RELAXED), &walk.entry))
        return hash_entry(&walk.entry);
    while (advance(&walk))
        continue;
    __atomic_store_n(last, walk.address, __ATOMIC_RELAXED);
    return hash_entry(&walk.entry);
}

bool libraries_had_code_at(uint64_t address)
{
    for (size_t i = 0; i < noted_count; i++)
        if (address - noted_code[i].start < noted_code[i].size)
            return true;
    return false;
}

static bool is_in_segment(const ElfW(Phdr) * segment, uint64_t address)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_R) && address - segment->p_vaddr < segment->p_filesz;
}

const ElfW(Phdr) * library_segment_at(const struct library *library, uint64_t address)
{
    for (size_t i = 0; i < library->segment_count; i++)
        if (is_in_segment(&library->segments[i], address))
            return &library->segments[i];
    return NULL;
}

/* Below its dynamic section, the address is the library's, which therefore stays. Any other may be unmapped meanwhile.
 */
static bool read_header(const struct link_map *entry, uint64_t address, void *to, uint64_t offset, size_t size)
{
    return address < (uint64_t)entry->l_ld ? peek(to, entry->l_addr + offset, size)
                                           : safe_read(to, entry->l_addr, offset, size) == size;
}

bool libraries_find(uint64_t address, struct library *library)
{
    for (size_t i = 0; i < (__atomic_load_n(&close_count, __ATOMIC_SEQ_CST) ? 1 : noted_count); i++) {
        *library = noted[i];
        if (library_segment_at(library, address - library->bias))
            return true;
    }
    struct link_map nearest = {0};
    for (struct list_walk walk = {0}; advance(&walk);)
        if (walk.entry.l_addr <= address && walk.entry.l_addr > nearest.l_addr)
            nearest = walk.entry;

    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    if (!nearest.l_addr || !read_header(&nearest, address, &header, 0, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    *library = (struct library){nearest.l_addr, (const void *)(nearest.l_addr + header.e_phoff), header.e_phnum};
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (!read_header(&nearest, address, &segment, header.e_phoff + i * sizeof segment, sizeof segment))
            return false;
        if (is_in_segment(&segment, address - library->bias))
            return true;
    }
    return false;
}
