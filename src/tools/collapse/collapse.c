#include "base/progress.h"
#include "tools/collapse/sources.h"

static struct error *collapse_file(struct collapse *collapse, const char *path, const struct load_options *load,
                                   struct load_warnings *warnings)
{
    CLEANUP(input_destroy_at) struct input *input = NULL;
    TRY(input_open(path, &input));

    /* To the script, empty input is text without samples, and no error. */
    struct load_options chosen = *load;
    if (!slice_trim(input_peek(input, DETECT_BYTES)).size && !load->format)
        chosen.format = "perf-script";
    const struct importer *importer = NULL;
    TRY(importer_choose(input, chosen.format, &importer));
    chosen.format = importer->name;

    if (strcmp(importer->name, "perf-script") == 0) {
        CLEANUP(import_deinit) struct import import;
        import_init(&import, input, &chosen, warnings);
        return collapse_script(collapse, &import);
    }
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    TRY(profile_load_input(input, &chosen, warnings, &profile));
    return error_wrap(collapse_profile(collapse, profile), "%s", input_name(input));
}

struct error *collapse_files(const char *const *paths, size_t path_count, const struct collapse_options *options,
                             const struct load_options *load, struct load_warnings *warnings,
                             struct stack_counts *counts)
{
    struct collapse collapse = {options, counts};
    struct error *error = NULL;
    for (size_t i = 0; i < path_count && !error; i++) {
        progress_turn_to_file(i + 1, path_count);
        error = collapse_file(&collapse, paths[i], load, warnings);
    }
    memory_free(collapse.first_event);
    return error;
}
