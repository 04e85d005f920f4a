/* Folded stacks: "root;...;leaf COUNT", or "root;...;leaf BEFORE AFTER" on every line. */

#include "formats/import/frames.h"
#include "formats/text/number.h"
#include "formats/text/scan.h"

/* A line that ends in two numbers. The first may yet prove to be the end of the leaf's name. */
struct undecided_line {
    stack_id callers;
    string_id leaf;
    struct decimal value;
    uint64_t number;
};

struct folded_reader {
    struct import *import;
    struct metric *metric; /* NULL while every line has had two numbers */
    VECTOR(struct undecided_line) undecided;

    struct string_table names;
    u32_vector locations; /* by name; 0 until it is needed */

    /* The callers of the line before. Sorted lines share most of them. */
    struct buffer previous;
    VECTOR(struct {
        size_t end;
        stack_id stack;
    }) prefixes;
};

static void folded_reader_deinit(struct folded_reader *reader)
{
    vector_deinit(&reader->undecided);
    string_table_deinit(&reader->names);
    vector_deinit(&reader->locations);
    buffer_deinit(&reader->previous);
    vector_deinit(&reader->prefixes);
}

/* Takes the number from the end of `text`. A blank must come before it. If it is in a locale's style, `odd` gets it. */
static bool take_value(struct slice *text, struct decimal *value, struct slice *odd)
{
    struct slice rest = *text, word = text_take_last_word(&rest);
    bool is_plain = decimal_parse(word, value);
    if (!rest.size || !(is_plain || text_to_number(word, '.', value)))
        return false;
    *odd = is_plain ? SLICE("") : word;
    *text = slice_trim(rest);
    return true;
}

static bool is_ignored(struct slice line)
{
    line = slice_trim(line);
    return !line.size || line.data[0] == '#';
}

/* The ';' that ends the first frame, or NULL. The one in a Rust array type, "[u8; 4]", does not. */
static const char *find_separator(struct slice text)
{
    const char *end = text.data + text.size, *from = text.data, *at;
    for (ptrdiff_t open = 0; (at = memchr(from, ';', (size_t)(end - from))) && at + 1 < end && at[1] == ' ';) {
        for (; from <= at; from++)
            open += (*from == '[') - (*from == ']');
        if (open <= 0)
            break;
    }
    return at;
}

static stack_id push_frame(struct folded_reader *reader, stack_id callers, struct slice name)
{
    if (!name.size)
        return callers;
    string_id id = string_table_intern(&reader->names, name);
    if (id >= reader->locations.count)
        vector_resize(&reader->locations, id + 1);
    location_id *location = &reader->locations.items[id];
    if (!*location)
        *location = import_frame(reader->import, (struct foreign_frame){name, NAME_AS_WRITTEN});
    return profile_intern_stack(reader->import->profile, callers, *location);
}

/* Keeps the callers that `text` shares with the line before, and returns their length. */
static size_t keep_shared_callers(struct folded_reader *reader, struct slice text)
{
    size_t kept = 0, start = 0;
    for (; kept < reader->prefixes.count; start = reader->prefixes.items[kept++].end) {
        size_t end = reader->prefixes.items[kept].end;
        if (end >= text.size || text.data[end] == ' ' ||
            memcmp(text.data + start, reader->previous.data + start, end - start) != 0)
            break;
    }
    reader->prefixes.count = kept;
    reader->previous.size = start;
    return start;
}

/* Takes every frame but the leaf from `text`. */
static struct error *take_callers(struct folded_reader *reader, struct slice *text, stack_id *callers)
{
    *text = slice_skip(*text, keep_shared_callers(reader, *text));
    *callers = reader->prefixes.count ? vector_last(&reader->prefixes)->stack : 0;
    for (const char *separator; (separator = find_separator(*text));) {
        TRY(import_check_depth(reader->prefixes.count + 2));
        struct slice name = slice_between(text->data, separator);
        *callers = push_frame(reader, *callers, name);
        buffer_append(&reader->previous, name.data, name.size + 1);
        vector_push(&reader->prefixes, {reader->previous.size, *callers});
        *text = slice_skip(*text, name.size + 1);
    }
    return NULL;
}

/* A whole number is taken for that many samples. */
static struct error *add_value(struct metric *metric, stack_id stack, struct decimal value)
{
    int64_t samples = 1;
    if (!decimal_places(value))
        decimal_round(value, &samples);
    return import_add_decimal(metric, (struct row){.stack = stack, .samples = (uint64_t)llabs(samples)}, value);
}

static struct error *settle_on_one_column(struct folded_reader *reader)
{
    reader->metric = import_metric(reader->import->profile, "samples", UNIT_COUNT, 0);
    vector_for_each (line, &reader->undecided) {
        struct slice leaf = string_table_get(&reader->names, line->leaf);
        TRY(add_value(reader->metric, push_frame(reader, line->callers, leaf), line->value));
    }
    vector_deinit(&reader->undecided);
    return NULL;
}

static struct error *settle_on_two_columns(struct folded_reader *reader)
{
    vector_for_each (line, &reader->undecided) {
        struct slice leaf = string_table_get(&reader->names, line->leaf), odd = {0};
        struct decimal before = {0};
        if (take_value(&leaf, &before, &odd) && odd.size)
            import_refuse_number(reader->import, line->number, odd);
        stack_id stack = push_frame(reader, line->callers, leaf);
        TRY(add_value(import_metric(reader->import->profile, "before", UNIT_COUNT, 0), stack, before));
        TRY(add_value(import_metric(reader->import->profile, "after", UNIT_COUNT, METRIC_DEFAULT), stack, line->value));
    }
    return NULL;
}

static struct error *read_line(struct folded_reader *reader, struct slice line)
{
    uint64_t number = input_line_number(reader->import->input);
    struct slice text = line, odd;
    struct decimal value, before;
    if (!take_value(&text, &value, &odd)) {
        import_skip_line(reader->import, line, "no count after the stack");
        return NULL;
    }
    if (odd.size)
        import_refuse_number(reader->import, number, odd);
    stack_id callers = 0;
    TRY(take_callers(reader, &text, &callers));
    if (!reader->metric) {
        struct slice leaf = text;
        if (take_value(&leaf, &before, &odd)) {
            vector_push(&reader->undecided, {callers, string_table_intern(&reader->names, text), value, number});
            return NULL;
        }
        /* What a cut leaves of a two-column line has one. */
        if (reader->undecided.count > 1 && input_line_is_open(reader->import->input)) {
            import_skip_line(reader->import, line, "one count, where the others have two");
            return NULL;
        }
        TRY(settle_on_one_column(reader));
    }
    return add_value(reader->metric, push_frame(reader, callers, text), value);
}

struct error *folded_read(struct import *import)
{
    CLEANUP(folded_reader_deinit) struct folded_reader reader = {.import = import};
    string_table_init(&reader.names);
    for (struct slice line; input_next_line(import->input, &line);)
        if (!is_ignored(line))
            TRY(import_at_line(import, read_line(&reader, line)));
    return settle_on_two_columns(&reader);
}

enum match folded_detect(struct slice start)
{
    size_t stacks = 0, single_frames = 0, others = 0;
    for (struct slice line, odd; line_take(&start, &line);) {
        struct decimal value;
        if (is_ignored(line))
            continue;
        if (!take_value(&line, &value, &odd) || !line.size)
            others++;
        else if (slice_find(line, ";"))
            stacks++;
        else
            single_frames++;
    }
    if (stacks && stacks + single_frames >= others)
        return MATCH_LIKELY;
    return (stacks && others < 20 * stacks) || single_frames > others ? MATCH_WEAK : MATCH_NONE;
}
