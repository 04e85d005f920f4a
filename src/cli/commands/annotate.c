#include <limits.h>
#include <unistd.h>

#include "cli/code_options.h"
#include "cli/selection_options.h"
#include "console/console.h"
#include "options/command.h"
#include "options/input_options.h"
#include "render/json/annotation.h"
#include "render/text/annotation.h"

enum { DEFAULT_CONTEXT = -2, CONTEXT_ROWS = 5, SHORT_LISTING_ROWS = 80 };

struct annotate_settings {
    bool assembly, json, whole;
    int64_t context;
    int full_names;
    struct code_loading_options code;
    struct selection selection;
    struct load_options input;
};

#define FIELD(name) offsetof(struct annotate_settings, name)

static const char *const name_forms[] = {"short", "full", NULL};

static const struct option_spec own_options[] = {
    {"asm", 0, NULL, "show instructions, under their source lines", option_store_true, FIELD(assembly)},
    {"context", 'C', "N", "of the rows without cost, show only N around each that has one", option_store_integer,
     FIELD(context), .maximum = INT_MAX},
    {"whole", 0, NULL, "show all of the function, however long", option_store_true, FIELD(whole)},
    {"names", 0, "FORM", "short (the default) or full", option_store_choice, FIELD(full_names), name_forms},
    {"json", 0, NULL, "write JSON", option_store_true, FIELD(json)},
    {"stdio", 0, NULL, NULL, option_store_nothing},
    {0},
};

static const struct option_group groups[] = {
    {"Options", own_options, 0},
    {"Code and source", code_options, FIELD(code)},
    SELECTION_OPTION_GROUP(struct annotate_settings, selection),
    {"Input", input_options, FIELD(input)},
    {0},
};

static void annotate(struct annotation *annotation, const struct annotate_settings *settings, const struct query *query,
                     const struct function_set *functions, enum annotation_layout layout)
{
    bool is_chosen = settings->context != DEFAULT_CONTEXT && !settings->whole;
    struct annotation_options options = {layout, is_chosen ? (int)settings->context : ANNOTATE_WHOLE};
    annotation_init(annotation, query, functions, options);
    if (is_chosen || settings->whole || settings->json || annotation->rows.count <= SHORT_LISTING_ROWS)
        return;
    annotation_deinit(annotation);
    options.context = CONTEXT_ROWS;
    annotation_init(annotation, query, functions, options);
}

static struct error *write_annotation(const struct annotate_settings *settings, const struct query *query,
                                      const struct annotation *annotation, enum annotation_layout layout,
                                      const code_warnings *warnings)
{
    CLEANUP(vector_deinit) string_vector messages = {0};
    vector_for_each (warning, warnings)
        vector_push(&messages, (*warning)->message);
    CLEANUP(buffer_deinit) struct buffer out = {0};
    struct annotation_style style = {layout, settings->full_names, console_has_color(STDOUT_FILENO),
                                     isatty(STDOUT_FILENO) ? console_width(STDOUT_FILENO) : 0};
    if (settings->json)
        annotation_write_json(query, annotation, layout, &messages, &out);
    else
        annotation_write_text(query, annotation, &style, &out);
    return console_write(STDOUT_FILENO, buffer_slice(&out));
}

static struct error *annotate_query(struct annotate_settings *settings, struct profile *profile,
                                    const struct query *query, const char *pattern)
{
    CLEANUP(function_set_deinit) struct function_set functions = {0};
    TRY(query_find_functions(query, pattern, &functions));
    settings->code.search.folders = settings->input.debug_dirs;
    CLEANUP(code_loader_destroy_at) struct code_loader *loader = code_loader_create(profile, &settings->code);
    CLEANUP(code_warnings_deinit) code_warnings warnings = {0};
    enum annotation_layout layout = settings->assembly ? ANNOTATE_ASSEMBLY : ANNOTATE_SOURCE;
    code_loader_add_source(loader, query, &functions, &warnings);
    if (layout == ANNOTATE_ASSEMBLY)
        code_loader_add_instructions(loader, query, &functions, &warnings);

    CLEANUP(annotation_deinit) struct annotation annotation;
    annotate(&annotation, settings, query, &functions, layout);
    if (!annotation.rows.count)
        return error_create(ERROR_FAILED, "cannot annotate '%s': it has no %s in this selection", pattern,
                            query->metric->name);
    if (layout == ANNOTATE_SOURCE && !annotation_has_lines(&annotation))
        vector_push(&warnings, error_advise(error_create(ERROR_FAILED, "'%s' has no line information", pattern),
                                            "--asm shows its instructions. For lines, build with -g, or give debug "
                                            "files to `sear symbolize`."));
    TRY(write_annotation(settings, query, &annotation, layout, &warnings));
    vector_for_each (warning, &warnings)
        console_warn_error(*warning);
    warnings.count = 0;
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    struct annotate_settings *settings = invocation->settings;
    if (!invocation->operand_count)
        return error_advise(error_create(ERROR_USAGE, "name the function to annotate"),
                            "`sear report --view functions` lists them.");
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    TRY(input_load(&settings->input, invocation->operands + 1, invocation->operand_count - 1, &profile));
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &settings->selection, &query));
    return annotate_query(settings, profile, query, invocation->operands[0]);
}

const struct command annotate_command = {
    .name = "annotate",
    .rank = 30,
    .operands = "FUNCTION [FILE...]",
    .summary = "show a function's cost by source line, or by instruction",
    .description = "FUNCTION is a name, its short form, a unique suffix after ::, or /REGEX/. It may be inlined.\n"
                   "Code and source come from the profile, or else from the files that were recorded.\n"
                   "\n"
                   "    sear annotate rank_request\n"
                   "    sear annotate --asm Cache::get --source-map /build=$HOME/project",
    .groups = groups,
    .settings_size = sizeof(struct annotate_settings),
    .defaults = &(const struct annotate_settings){.context = DEFAULT_CONTEXT},
    .run = run,
};
