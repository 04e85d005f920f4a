#include "tools/flamegraph/tree.h"

#include "formats/import/importer.h"
#include "formats/text/lines.h"
#include "render/text/folded.h"

void folded_tree_init(struct folded_tree *tree)
{
    name_tree_init(&tree->stacks);
    vector_resize(&tree->counts, 1);
}

void folded_tree_deinit(struct folded_tree *tree)
{
    name_tree_deinit(&tree->stacks);
    vector_deinit(&tree->counts);
    buffer_deinit(&tree->previous);
    buffer_deinit(&tree->rewritten);
    buffer_deinit(&tree->marked);
    vector_deinit(&tree->path);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Takes "12", "6." or "31.23", and the blanks around it, from the end of `line`. */
static bool take_count(struct slice *line, double *count)
{
    const char *end = line->data + line->size;
    while (end > line->data && is_blank(end[-1]))
        end--;
    const char *start = end;
    while (start > line->data && ((start[-1] >= '0' && start[-1] <= '9') || start[-1] == '.'))
        start--;
    if (start == end || start == line->data || !is_blank(start[-1]) || *start == '.' || end - start > 64)
        return false;
    double value = 0, divisor = 0;
    for (const char *at = start; at < end; at++) {
        if (*at == '.' && divisor)
            return false;
        divisor = *at == '.' ? 1 : divisor * 10;
        value = *at == '.' ? value : value * 10 + (*at - '0');
    }
    while (start > line->data && is_blank(start[-1]))
        start--;
    *count = divisor ? value / divisor : value;
    *line = slice_between(line->data, start);
    return true;
}

bool folded_is_differential(struct slice start)
{
    bool ends_inside_line = !slice_ends_with(start, "\n") && !slice_ends_with(start, "\r");
    size_t lines_with_two = 0;
    for (struct slice line; line_take(&start, &line);) {
        double count;
        if (slice_starts_with(line, "#") || !take_count(&line, &count))
            continue;
        bool may_be_cut = lines_with_two > 1 && ends_inside_line && !start.size;
        if (!take_count(&line, &count) && !may_be_cut)
            return false;
        lines_with_two++;
    }
    return lines_with_two;
}

static struct slice reverse_frames(struct slice stack, struct buffer *out)
{
    out->size = 0;
    for (const char *separator; (separator = slice_find_last(stack, ';'));) {
        buffer_append_slice(out, slice_between(separator + 1, stack.data + stack.size));
        buffer_append_char(out, ';');
        stack = slice_between(stack.data, separator);
    }
    buffer_append_slice(out, stack);
    return buffer_slice(out);
}

static struct slice mark_wakers(struct slice stack, struct buffer *out)
{
    bool is_waker = false;
    out->size = 0;
    for (struct slice frame; slice_split(&stack, ';', &frame);) {
        buffer_append_slice(out, frame);
        buffer_append_string(out, is_waker && !slice_is(frame, "--") ? "_[w]" : "");
        buffer_append_string(out, stack.size ? ";" : "");
        is_waker |= slice_is(frame, "--");
    }
    return buffer_slice(out);
}

static size_t common_prefix(struct slice a, struct slice b)
{
    size_t same = 0, limit = MIN(a.size, b.size);
    while (same + 32 <= limit && memcmp(a.data + same, b.data + same, 32) == 0)
        same += 32;
    while (same < limit && a.data[same] == b.data[same])
        same++;
    return same;
}

static uint32_t child_named(struct folded_tree *tree, uint32_t parent, struct slice text)
{
    string_id name = string_table_intern(&tree->stacks.names, text);
    uint32_t id = tree->in_order ? name_tree_add_child(&tree->stacks, parent, name)
                                 : name_tree_child(&tree->stacks, parent, name);
    if (id == tree->counts.count)
        vector_push(&tree->counts, {.start = tree->counts.items[0].total});
    return id;
}

/* Neighbouring lines mostly share their first frames, which then need no lookup. */
static uint32_t node_of(struct folded_tree *tree, struct slice stack)
{
    size_t same = common_prefix(stack, buffer_slice(&tree->previous));
    size_t boundary = same == stack.size || stack.data[same] == ';' ? same + 1 : same;
    while (tree->path.count && vector_last(&tree->path)->end >= boundary)
        tree->path.count--;
    struct folded_step step = tree->path.count ? *vector_last(&tree->path) : (struct folded_step){0};
    for (struct slice rest = slice_skip(stack, tree->path.count ? step.end + 1 : 0), frame;
         slice_split(&rest, ';', &frame);) {
        step =
            (struct folded_step){(size_t)(frame.data + frame.size - stack.data), child_named(tree, step.node, frame)};
        vector_push(&tree->path, step);
    }
    tree->previous.size = same;
    buffer_append_slice(&tree->previous, slice_skip(stack, same));
    return step.node;
}

bool folded_tree_add(struct folded_tree *tree, struct slice line)
{
    double count, before = 0;
    if (!take_count(&line, &count) || (tree->differential && !take_count(&line, &before)))
        return false;
    while (slice_ends_with(line, ";"))
        line.size--;
    if (tree->reversed)
        line = reverse_frames(line, &tree->rewritten);
    if (tree->marks_wakers)
        line = mark_wakers(line, &tree->marked);
    uint32_t leaf = node_of(tree, line);
    tree->counts.items[leaf].self += count;
    tree->counts.items[leaf].self_before += before;
    tree->counts.items[0].total += count;
    return true;
}

void folded_tree_finish(struct folded_tree *tree)
{
    struct folded_counts *counts = tree->counts.items;
    for (size_t id = tree->counts.count - 1; id > 0; id--) {
        uint32_t parent = tree->stacks.nodes.items[id].parent;
        counts[id].total += counts[id].self;
        if (parent)
            counts[parent].total += counts[id].total;
    }
}

static struct error *read_lines(struct folded_tree *tree, struct input *input, struct load_warnings *warnings)
{
    if (tree->counts.count == 1)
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
