#include "options/input_options.h"

#include <errno.h>
#include <unistd.h>

#include "console/console.h"
#include "console/progress_line.h"
#include "formats/import/importer.h"

const struct option_spec input_options[] = {
    {"from", 0, "FORMAT", "read the input as this format, whatever it looks like", option_store_string,
     offsetof(struct load_options, format), importer_names},
    {"debug-dir", 0, "DIR", "look here for the binaries and debug files that name addresses; may be repeated",
     option_store_strings, offsetof(struct load_options, debug_dirs)},
    {"binary", 0, "PATH", "the profiled program, for input that does not name it, such as gmon.out",
     option_store_string, offsetof(struct load_options, binary)},
    {0},
};

void input_print_warnings(struct load_warnings *warnings)
{
    vector_for_each (warning, &warnings->list)
        console_warn_error(*warning);
    vector_deinit(&warnings->list);
}

static struct error *explain_missing_default(struct error *error)
{
    if (!error || error->system_code != ENOENT)
        return error;
    error_advise(error, "Record one with `sear COMMAND`, or name a file; `-` is standard input.");
    if (access("perf.data", R_OK) == 0)
        error_advise(error, "There is a perf.data here, which sear reads too.");
    return error;
}

struct error *input_load(const struct load_options *options, const char *const *paths, size_t path_count,
                         struct profile **profile)
{
    static const char *const default_path = DEFAULT_PROFILE_PATH;
    struct load_warnings warnings = {0};
    progress_line_show();
    struct error *error = path_count
                              ? profile_load(paths, path_count, options, &warnings, profile)
                              : explain_missing_default(profile_load(&default_path, 1, options, &warnings, profile));
    progress_line_hide();
    input_print_warnings(&warnings);
    return error;
}
