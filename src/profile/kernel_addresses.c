#include "profile/kernel_addresses.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "profile/builder.h"

#define MAX_TEXT_SIZE (UINT64_C(128) << 20)
#define PAGE_OFFSET_MASK UINT64_C(0xfff)

/* x86-64 puts modules and BPF programs at a nearly fixed place, so their distance from the kernel would tell its base.
 */
#define X86_MODULES_START UINT64_C(0xffffffffc0000000)

/* From here on lie the fixed vsyscall page, and marks such as -1. */
#define FIXED_START UINT64_C(0xffffffffff000000)

uint64_t kernel_text_offset(uint64_t base, uint64_t address)
{
    bool is_inside = base && address >= base && address - base < MAX_TEXT_SIZE &&
                     (base >= X86_MODULES_START || address < X86_MODULES_START);
    return is_inside ? address - base : 0;
}

/* A 32-bit kernel's addresses are known only by their module. */
static bool is_kernels(const struct profile *profile, module_id module, uint64_t address)
{
    bool is_in_kernel = profile->modules.items[module].kind == MODULE_KERNEL;
    return address >= (is_in_kernel ? UINT64_C(1) << 31 : UINT64_C(0xffff) << 48) && address < FIXED_START;
}

/* An address in a location, or else in a function's name. */
struct sighting {
    module_id module;
    uint64_t address;
    location_id location;
    function_id function;
    struct slice digits;
};

typedef VECTOR(struct sighting) sighting_vector;

static void find_in_locations(const struct profile *profile, sighting_vector *sightings)
{
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        function_id function = profile->symbols.items[location->symbol].function;
        if (is_kernels(profile, location->module, location->address))
            vector_push(sightings,
                        {profile->functions.items[function].module ?: location->module, location->address, id});
    }
}

/* "0xADDRESS", "MODULE+0xADDRESS", or "[unknown <ADDRESS>]" as the scripts that collapse stacks write it. */
static struct slice digits_in(const char *name)
{
    const char *plus = strstr(name, "+0x"), *angle = name[0] == '[' ? strstr(name, " <") : NULL;
    const char *start = strncmp(name, "0x", 2) == 0 ? name + 2 : plus ? plus + 3 : angle ? angle + 2 : "";
    return (struct slice){start, strspn(start, "0123456789abcdefABCDEF")};
}

static void find_in_names(const struct profile *profile, sighting_vector *sightings)
{
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        struct slice digits = digits_in(profile_text(profile, function->name));
        uint64_t address;
        if (slice_to_u64(digits, 16, &address) && is_kernels(profile, function->module, address))
            vector_push(sightings, {function->module, address, 0, id, digits});
    }
}

static void rename_function(struct profile *profile, const struct sighting *sighting, uint64_t offset)
{
    struct function *function = &profile->functions.items[sighting->function];
    struct slice before = slice_between(profile_text(profile, function->name), sighting->digits.data);
    AUTO_FREE char *name =
        string_printf("%s%.*s%" PRIx64 "%s", slice_is(before, "0x") ? "[kernel]+" : "", SLICE_ARGUMENTS(before), offset,
                      sighting->digits.data + sighting->digits.size);
    function->name = function->linkage_name = profile_intern_string(profile, name);
}

struct error *profile_hide_kernel_addresses(struct profile **profile, bool *had_any)
{
    CLEANUP(vector_deinit) sighting_vector sightings = {0};
    find_in_locations(*profile, &sightings);
    find_in_names(*profile, &sightings);
    *had_any = sightings.count;
    if (!sightings.count)
        return NULL;

    AUTO_FREE uint64_t *bases = memory_new_array(uint64_t, (*profile)->modules.count);
    vector_for_each (sighting, &sightings)
        if (!bases[sighting->module] || sighting->address < bases[sighting->module])
            bases[sighting->module] = sighting->address & ~PAGE_OFFSET_MASK;
    vector_for_each (sighting, &sightings) {
        uint64_t offset = kernel_text_offset(bases[sighting->module], sighting->address);
        if (sighting->function)
            rename_function(*profile, sighting, offset);
        else
            (*profile)->locations.items[sighting->location].address = offset;
    }
    id_index_deinit(&(*profile)->index.locations);
    return vector_last(&sightings)->function ? profile_compact(profile) : NULL;
}
