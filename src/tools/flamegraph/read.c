#include "tools/flamegraph/read.h"

#include "formats/importer.h"
#include "render/folded.h"

static bool is_empty(const struct folded_tree *tree)
{
    return tree->nodes.count == 1;
}

static struct error *read_lines(struct folded_tree *tree, struct input *input, struct load_warnings *warnings)
{
    if (is_empty(tree))
        tree->differential = folded_is_differential(slice_take(input_peek(input, DETECT_BYTES), DETECT_MORE_BYTES));
    CLEANUP(import_deinit) struct import import;
    const struct load_options options = {0};
    import_init(&import, input, &options, warnings);
    for (struct slice line; input_next_line(input, &line);)
        if (!folded_tree_add(tree, line) && slice_trim(line).size && line.data[0] != '#')
            import_skip_line(&import, line,
                             tree->differential ? "it does not end with two counts" : "it does not end with a count");
    return import_end(&import, NULL, true);
}

static struct error *add_lines(void *tree, struct slice text)
{
    for (struct slice line; slice_split(&text, '\n', &line);)
        if (!folded_tree_add(tree, line))
            return error_create(ERROR_UNSUPPORTED,
                                "negative values cannot be drawn, nor mixed with a differential input");
    return NULL;
}

static struct error *read_profile(struct folded_tree *tree, struct input *input, struct load_warnings *warnings,
                                  char **unit)
{
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    TRY(profile_load_input(input, &(struct load_options){0}, warnings, &profile));
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &(struct selection){0}, &query));
    memory_free(*unit);
    *unit =
        memory_copy_string(strcmp(query->metric->unit, UNIT_COUNT) == 0 ? query->metric->name : query->metric->unit);
    return error_wrap(folded_stream(query, add_lines, tree), "%s", input_name(input));
}

struct error *folded_tree_read(struct folded_tree *tree, const char *path, struct load_warnings *warnings, char **unit)
{
    CLEANUP(input_destroy_at) struct input *input = NULL;
    TRY(input_open(path, &input));
    const struct importer *importer = NULL;
    error_destroy(importer_choose(input, NULL, &importer));
    if (importer && strcmp(importer->name, "folded") != 0)
        return read_profile(tree, input, warnings, unit);
    return read_lines(tree, input, warnings);
}
