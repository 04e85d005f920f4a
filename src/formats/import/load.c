#include "formats/import/load.h"

#include "base/progress.h"
#include "formats/import/importer.h"
#include "profile/kernel_addresses.h"

void load_warnings_deinit(struct load_warnings *warnings)
{
    vector_for_each (warning, &warnings->list)
        error_destroy(*warning);
    vector_deinit(&warnings->list);
}

static bool has_content(const struct profile *profile)
{
    vector_for_each (metric, &profile->metrics)
        if ((*metric)->row_count)
            return true;
    return profile->spans.count || profile->call_sums.count || profile->counter_values.count || profile->markers.count;
}

struct error *profile_load_input(struct input *input, const struct load_options *options,
                                 struct load_warnings *warnings, struct profile **profile)
{
    const struct importer *importer = NULL;
    TRY(importer_choose(input, options->format, &importer));
    CLEANUP(import_deinit) struct import import;
    import_init(&import, input, options, warnings);
    if (importer->traits & PASTED_TEXT)
        input_clean_lines(input);
    struct error *error = importer->read(&import);

    /* A recording is worth reading without samples, and tells its own origin. */
    struct profile *loaded = import.profile;
    bool is_own = strcmp(importer->name, "sear") == 0;
    TRY(import_end(&import, error, is_own || has_content(loaded)));
    if (!is_own) {
        loaded->run.origin = profile_intern_string(loaded, importer->name);
        if (!loaded->run.title)
            loaded->run.title = profile_intern(loaded, slice_basename(slice_from_string(input_name(input))));
        if (!loaded->metrics.count && !has_content(loaded))
            import_metric(loaded, "samples", UNIT_COUNT, 0);
    }
    TRY(profile_hide_kernel_addresses(&import.profile, &warnings->had_kernel_addresses));
    profile_finish(import.profile);
    *profile = import.profile;
    import.profile = NULL;
    return NULL;
}

static struct error *load_path(const char *path, const struct load_options *options, struct load_warnings *warnings,
                               struct profile **profile)
{
    CLEANUP(input_destroy_at) struct input *input = NULL;
    TRY(input_open(path, &input));
    return profile_load_input(input, options, warnings, profile);
}

struct error *profile_load(const char *const *paths, size_t path_count, const struct load_options *options,
                           struct load_warnings *warnings, struct profile **profile)
{
    CLEANUP(profile_destroy_at) struct profile *merged = NULL;
    progress_turn_to_file(1, path_count);
    TRY(load_path(paths[0], options, warnings, &merged));
    for (size_t i = 1; i < path_count; i++) {
        CLEANUP(profile_destroy_at) struct profile *part = NULL;
        progress_turn_to_file(i + 1, path_count);
        TRY(load_path(paths[i], options, warnings, &part));
        TRY(error_wrap(profile_merge(merged, part), "cannot merge %s", paths[i]));
    }
    /* Once only, since it reads every row. */
    if (path_count > 1)
        profile_finish(merged);
    *profile = merged;
    merged = NULL;
    return NULL;
}
