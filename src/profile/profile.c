#include "profile/profile.h"

struct profile *profile_create(void)
{
    struct profile *profile = memory_new(struct profile);
    string_table_init(&profile->strings);
    vector_resize(&profile->modules, 1);
    vector_resize(&profile->functions, 1);
    vector_resize(&profile->symbols, 1);
    vector_resize(&profile->locations, 1);
    vector_resize(&profile->stacks, 1);
    vector_resize(&profile->labels, 1);
    vector_resize(&profile->threads, 1);
    vector_resize(&profile->span_kinds, 1);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    vector_for_each (metric, &profile->metrics)
        metric_destroy(*metric);
    void *vectors[] = {
        &profile->modules,         &profile->functions, &profile->symbols,           &profile->locations,
        &profile->stacks,          &profile->labels,    &profile->threads,           &profile->span_kinds,
        &profile->metrics,         &profile->spans,     &profile->counter_values,    &profile->markers,
        &profile->codes,           &profile->sources,   &profile->code_marks,        &profile->instructions,
        &profile->changed_threads, &profile->notes,     &profile->renamed_locations, &profile->call_sums,
    };
    for (size_t i = 0; i < ARRAY_COUNT(vectors); i++)
        vector_deinit(vectors[i]);
    struct id_index *indexes[] = {
        &profile->index.modules, &profile->index.functions, &profile->index.symbols, &profile->index.locations,
        &profile->index.stacks,  &profile->index.labels,    &profile->index.threads, &profile->index.span_kinds,
    };
    for (size_t i = 0; i < ARRAY_COUNT(indexes); i++)
        id_index_deinit(indexes[i]);
    string_table_deinit(&profile->strings);
    memory_free(profile);
}

void profile_destroy_at(struct profile **profile)
{
    profile_destroy(*profile);
    *profile = NULL;
}

static struct metric *first_metric_with(const struct profile *profile, uint32_t flag)
{
    vector_for_each (metric, &profile->metrics)
        if ((*metric)->flags & flag)
            return *metric;
    return NULL;
}

struct metric *profile_find_metric(const struct profile *profile, const char *name)
{
    vector_for_each (metric, &profile->metrics)
        if (slice_is(profile_slice(profile, (*metric)->name), name))
            return *metric;
    return strcmp(name, "cpu") == 0 ? first_metric_with(profile, METRIC_CPU_TIME) : NULL;
}

struct metric *profile_default_metric(const struct profile *profile)
{
    struct metric *flagged = first_metric_with(profile, METRIC_DEFAULT);
    return flagged || !profile->metrics.count ? flagged : profile->metrics.items[0];
}

const struct label *profile_find_label(const struct profile *profile, labels_id labels, const char *key)
{
    for (; labels; labels = profile->labels.items[labels].rest)
        if (slice_is(profile_slice(profile, profile->labels.items[labels].key), key))
            return &profile->labels.items[labels];
    return NULL;
}

int64_t profile_label_value(const struct profile *profile, labels_id labels, const char *key, enum label_kind kind)
{
    const struct label *label = profile_find_label(profile, labels, key);
    return label && label->kind == kind ? label->value : 0;
}
