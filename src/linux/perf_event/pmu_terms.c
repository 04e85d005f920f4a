#include "linux/perf_event/pmu_terms.h"

#include "linux/procfs/procfs.h"

static struct slice read_pmu_file(struct buffer *storage, const char *root, struct slice pmu, const char *folder,
                                  struct slice name)
{
    if (!pmu.size)
        return SLICE("");
    return procfs_read(storage, "%s/bus/event_source/devices/%.*s/%s%.*s", root, SLICE_ARGUMENTS(pmu), folder,
                       SLICE_ARGUMENTS(name));
}

bool pmu_find(const char *root, struct slice pmu, struct perf_event_attr *attributes)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    uint64_t type;
    if (!slice_to_u64(read_pmu_file(&storage, root, pmu, "", SLICE("type")), 10, &type))
        return false;
    attributes->type = (uint32_t)type;
    return true;
}

static __u64 *find_word(struct perf_event_attr *attributes, struct slice name)
{
    if (slice_is(name, "config"))
        return &attributes->config;
    if (slice_is(name, "config1"))
        return &attributes->config1;
    if (slice_is(name, "config2"))
        return &attributes->config2;
    return slice_is(name, "period") ? &attributes->sample_period : NULL;
}

/* Spreads `value` over the bits of a format such as "config:0-7,32-35". False if it does not fit. */
static bool place_value(struct slice format, uint64_t value, struct perf_event_attr *attributes)
{
    struct slice word_name, range, start;
    __u64 *word = slice_split(&format, ':', &word_name) ? find_word(attributes, word_name) : NULL;
    if (!word)
        return false;
    while (slice_split(&format, ',', &range)) {
        uint64_t first, last;
        if (!slice_split(&range, '-', &start) || !slice_to_u64(start, 10, &first))
            return false;
        if (!slice_to_u64(range, 10, &last))
            last = first;
        for (uint64_t bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *word = (*word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return value == 0;
}

static struct error *apply_field(const char *root, struct slice pmu, struct slice term,
                                 struct perf_event_attr *attributes)
{
    struct slice text = term, name = term;
    slice_split(&text, '=', &name);
    uint64_t value = 1;
    bool is_hex = slice_starts_with(text, "0x");
    if (name.size < term.size && !slice_to_u64(slice_skip(text, is_hex ? 2 : 0), is_hex ? 16 : 10, &value))
        return error_create(ERROR_USAGE, "'%.*s' is not a number", SLICE_ARGUMENTS(text));

    __u64 *word = find_word(attributes, name);
    if (word) {
        *word = value;
        return NULL;
    }
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice format = read_pmu_file(&storage, root, pmu, "format/", name);
    if (!format.size)
        return error_create(ERROR_USAGE, "'%.*s' is not one of its events or fields", SLICE_ARGUMENTS(name));
    if (!place_value(format, value, attributes))
        return error_create(ERROR_USAGE, "'%.*s' does not fit in %.*s", SLICE_ARGUMENTS(term), SLICE_ARGUMENTS(format));
    return NULL;
}

struct error *pmu_apply_terms(const char *root, struct slice pmu, struct slice terms,
                              struct perf_event_attr *attributes)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    for (struct slice term, field; slice_split(&terms, ',', &term);) {
        struct slice fields = read_pmu_file(&storage, root, pmu, "events/", term);
        if (!fields.size)
            fields = term;
        while (slice_split(&fields, ',', &field))
            TRY(apply_field(root, pmu, field, attributes));
    }
    return NULL;
}
