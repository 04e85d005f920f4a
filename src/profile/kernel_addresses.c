#include "profile/kernel_addresses.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "profile/builder.h"

#define MAX_TEXT_SIZE (UINT64_C(128) << 20)
#define PAGE_OFFSET_MASK UINT64_C(0xfff)

/* x86-64 puts modules and BPF programs at a nearly fixed place, so their offsets would tell the kernel's base. */
#define X86_MODULES_START UINT64_C(0xffffffffc0000000)

/* From here on lie the fixed vsyscall page, and marks such as -1. */
#define FIXED_START UINT64_C(0xffffffffff000000)

static bool is_in_text(uint64_t base, uint64_t address)
{
    return base && address >= base && address - base < MAX_TEXT_SIZE &&
           (base >= X86_MODULES_START || address < X86_MODULES_START);
}

uint64_t kernel_text_offset(uint64_t base, uint64_t address)
{
    return is_in_text(base, address) ? address - base : 0;
}

/* A 32-bit kernel's addresses are known only by their module. */
static bool is_kernels(const struct profile *profile, module_id module, uint64_t address)
{
    bool is_in_kernel = profile->modules.items[module].kind == MODULE_KERNEL;
    return address >= (is_in_kernel ? UINT64_C(1) << 31 : UINT64_C(0xffff) << 48) && address < FIXED_START;
}

/* An address in a location, or else in a function's name. */
struct address_use {
    module_id module;
    uint64_t address;
    location_id location;
    function_id function;
    struct slice digits;
};

typedef VECTOR(struct address_use) use_vector;

static void find_in_locations(const struct profile *profile, use_vector *uses)
{
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        function_id function = profile_location_function(profile, id);
        if (is_kernels(profile, location->module, location->address))
            vector_push(uses, {profile->functions.items[function].module ?: location->module, location->address, id});
    }
}

/* "0xADDRESS", "MODULE+0xADDRESS", or "[unknown <ADDRESS>]" as the scripts that collapse stacks write it. */
static struct slice digits_in(const char *name)
{
    const char *plus = strstr(name, "+0x"), *angle = name[0] == '[' ? strstr(name, " <") : NULL;
    const char *start = strncmp(name, "0x", 2) == 0 ? name + 2 : plus ? plus + 3 : angle ? angle + 2 : "";
    return (struct slice){start, strspn(start, "0123456789abcdefABCDEF")};
}

static void find_in_names(const struct profile *profile, use_vector *uses)
{
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        struct slice digits = digits_in(profile_text(profile, function->name));
        uint64_t address;
        if (slice_to_u64(digits, 16, &address) && is_kernels(profile, function->module, address))
            vector_push(uses, {function->module, address, 0, id, digits});
    }
}

static void rename_function(struct profile *profile, const struct address_use *use, uint64_t offset)
{
    struct function *function = &profile->functions.items[use->function];
    struct slice before = slice_between(profile_text(profile, function->name), use->digits.data);
    AUTO_FREE char *name = string_printf("%s%.*s%" PRIx64 "%s", slice_is(before, "0x") ? "[kernel]+" : "",
                                         SLICE_ARGUMENTS(before), offset, use->digits.data + use->digits.size);
    function->name = function->linkage_name = profile_intern_string(profile, name);
}

static int compare_uses(const void *left, const void *right)
{
    const struct address_use *a = left, *b = right;
    return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address);
}

/* Of one module's addresses, in order: the page from which the most are in reach. A stray address in a broken stack may
 * lie far below the rest. */
static uint64_t choose_base(const struct address_use *uses, size_t count)
{
    uint64_t best = 0;
    for (size_t first = 0, end = 0, most = 0; first < count; first++) {
        uint64_t base = uses[first].address & ~PAGE_OFFSET_MASK;
        for (end = MAX(end, first); end < count && is_in_text(base, uses[end].address);)
            end++;
        if (end - first > most) {
            most = end - first;
            best = base;
        }
    }
    return best;
}

struct error *profile_hide_kernel_addresses(struct profile **profile, bool *had_any)
{
    CLEANUP(vector_deinit) use_vector uses = {0};
    find_in_locations(*profile, &uses);
    size_t in_locations = uses.count;
    find_in_names(*profile, &uses);
    *had_any = uses.count;
    if (!uses.count)
        return NULL;

    vector_sort(&uses, compare_uses);
    for (size_t at = 0, end = 0; at < uses.count;) {
        while (end < uses.count && uses.items[end].module == uses.items[at].module)
            end++;
        for (uint64_t base = choose_base(uses.items + at, end - at); at < end; at++) {
            const struct address_use *use = &uses.items[at];
            uint64_t offset = kernel_text_offset(base, use->address);
            if (use->function)
                rename_function(*profile, use, offset);
            else
                (*profile)->locations.items[use->location].address = offset;
        }
    }
    id_index_deinit(&(*profile)->index.locations);
    return uses.count > in_locations ? profile_compact(profile) : NULL;
}
