#include "runtime/zones/sites.h"

#include <string.h>

#include "runtime/zones/stream.h"

enum { MAX_PROBES = 64 };

struct wanted_site {
    struct zone_site head;
    const char *name, *file;
    uint32_t size;
};

/* The file is left out: it is long, and the name and line seldom match without it. */
static uint64_t hash_site(const struct wanted_site *site)
{
    uint64_t hash = site->head.line;
    for (size_t i = 0; i < site->head.name_size; i++)
        hash = (hash ^ (uint8_t)site->name[i]) * UINT64_C(0x100000001b3);
    return (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
}

static bool is_stored_at(const struct wanted_site *site, uint32_t head_end)
{
    uint32_t offset = head_end - (uint32_t)sizeof site->head;
    if (offset > ZONE_SITES_SIZE - site->size)
        return false;
    const char *text = globals->site_bytes + head_end;
    return memcmp(globals->site_bytes + offset, &site->head, sizeof site->head) == 0 &&
           memcmp(text, site->name, site->head.name_size) == 0 &&
           memcmp(text + site->head.name_size, site->file, site->head.file_size) == 0;
}

/* Returns where its head ends, or 0. */
static uint32_t store(const struct wanted_site *site)
{
    if (__atomic_load_n(&globals->sites_size, __ATOMIC_RELAXED) > ZONE_SITES_SIZE - site->size)
        return 0;
    uint32_t offset = __atomic_fetch_add(&globals->sites_size, site->size, __ATOMIC_RELAXED);
    if (offset > ZONE_SITES_SIZE - site->size)
        return 0;
    char *at = mempcpy(globals->site_bytes + offset, &site->head, sizeof site->head);
    memcpy(mempcpy(at, site->name, site->head.name_size), site->file, site->head.file_size);
    return offset + (uint32_t)sizeof site->head;
}

uint32_t site_find(const char *name, const char *file, uint32_t line)
{
    struct wanted_site site = {{line}, name && *name ? name : "[unnamed]", file ? file : ""};
    site.head.name_size = (uint16_t)strnlen(site.name, ZONE_MAX_TEXT_SIZE);
    site.head.file_size = (uint16_t)strnlen(site.file, ZONE_MAX_TEXT_SIZE);
    site.size = (uint32_t)(sizeof site.head + site.head.name_size + site.head.file_size + 7) / 8 * 8;
    uint32_t hash = (uint32_t)(hash_site(&site) >> 32), stored = 0;
    for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        uint32_t id = (hash + probe) % ZONE_SITE_COUNT;
        if (id <= ZONE_SITE_OVERFLOW)
            continue;
        uint64_t entry = __atomic_load_n(&globals->sites[id], __ATOMIC_ACQUIRE);
        if (!entry && !stored && !(stored = store(&site)))
            break;
        if (!entry && __atomic_compare_exchange_n(&globals->sites[id], &entry, (uint64_t)hash << 32 | stored, false,
                                                  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return id;
        if (entry >> 32 == hash && is_stored_at(&site, (uint32_t)entry))
            return id;
    }
    return ZONE_SITE_OVERFLOW;
}
