#include "query/select/selection.h"

#include "base/shell.h"
#include "base/units.h"

#define MILLIONTHS_PER_PERCENT INT64_C(10000)

struct selection_field {
    const char *option;
    size_t offset;
};

static const struct selection_field lists[] = {
    {"thread", offsetof(struct selection, threads)},
    {"process", offsetof(struct selection, processes)},
    {"module", offsetof(struct selection, modules)},
    {"where", offsetof(struct selection, labels)},
};

/* Those before FLAGS_BEFORE_TRANSFORMS apply before the transforms, and the rest after. */
enum { FLAGS_BEFORE_TRANSFORMS = 4 };
static const struct selection_field flags[] = {
    {"no-inline", offsetof(struct selection, no_inline)},
    {"merge-templates", offsetof(struct selection, merge_templates)},
    {"merge-threads", offsetof(struct selection, merge_threads)},
    {"hide-library", offsetof(struct selection, hide_library)},
    {"collapse-recursion", offsetof(struct selection, collapse_recursion)},
    {"invert", offsetof(struct selection, invert)},
};

static void *field_of(const struct selection *selection, const struct selection_field *field)
{
    return (char *)selection + field->offset;
}

const char *transform_option_name(enum transform_kind kind)
{
    static const char *const names[TRANSFORM_KIND_COUNT] = {"focus-subtree", "focus-call", "exclude-subtree",
                                                            "exclude-call"};
    return names[kind];
}

void owned_strings_clear(owned_strings *strings)
{
    vector_for_each (string, strings)
        memory_free(*string);
    vector_deinit(strings);
}

void selection_deinit(struct selection *selection)
{
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++)
        owned_strings_clear(field_of(selection, &lists[i]));
    vector_for_each (transform, &selection->transforms)
        memory_free(transform->pattern);
    vector_deinit(&selection->transforms);
    memory_free(selection->metric);
    memory_free(selection->zone);
    *selection = (struct selection){0};
}

void selection_copy(struct selection *copy, const struct selection *selection)
{
    *copy = *selection;
    copy->metric = selection->metric ? memory_copy_string(selection->metric) : NULL;
    copy->zone = selection->zone ? memory_copy_string(selection->zone) : NULL;
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++) {
        owned_strings *from = field_of(selection, &lists[i]), *to = field_of(copy, &lists[i]);
        *to = (owned_strings){0};
        vector_for_each (string, from)
            vector_push(to, memory_copy_string(*string));
    }
    memset(&copy->transforms, 0, sizeof copy->transforms);
    vector_for_each (transform, &selection->transforms)
        selection_add_transform(copy, transform->kind, transform->pattern);
}

void selection_add_transform(struct selection *selection, enum transform_kind kind, const char *pattern)
{
    vector_push(&selection->transforms, (struct transform){kind, memory_copy_string(pattern)});
}

static struct error *set_time(struct selection *selection, const char *value)
{
    const char *dash = strchr(value, '-');
    if (!dash || !value[1])
        return error_advise(error_create(ERROR_USAGE, "'%s' is not a range of time", value),
                            "Give FROM-TO, counted from the start, such as 1.5s-4s, 2s- or -500ms.");
    struct slice from = slice_between(value, dash), to = slice_from_string(dash + 1);
    int64_t from_ns = 0, to_ns = 0;
    if (from.size)
        TRY(duration_parse(from, 0, &from_ns));
    if (to.size)
        TRY(duration_parse(to, 0, &to_ns));
    if (to.size && to_ns <= from_ns)
        return error_create(ERROR_USAGE, "the range '%s' does not end after it begins", value);
    selection->has_from = from.size;
    selection->has_to = to.size;
    selection->from_ns = from_ns;
    selection->to_ns = to_ns;
    return NULL;
}

static struct error *set_slowness(struct selection *selection, const char *value)
{
    struct slowness slowness = {SLOWER_THAN_LENGTH};
    if (value[0] != 'p') {
        TRY(duration_parse(slice_from_string(value), 0, &slowness.amount));
    } else {
        /* p999 is the usual way to write p99.9. */
        const char *digits = value + 1;
        int size = (int)strlen(digits), whole = strncmp(digits, "99", 2) == 0 && !strchr(digits, '.') ? 2 : size;
        AUTO_FREE char *text = string_printf("%.*s%s%s", whole, digits, whole < size ? "." : "", digits + whole);
        struct error *error = duration_parse(slice_from_string(text), MILLIONTHS_PER_PERCENT, &slowness.amount);
        bool is_valid = !error && !text[strspn(text, "0123456789.")] && slowness.amount <= 100 * MILLIONTHS_PER_PERCENT;
        error_destroy(error);
        if (!is_valid)
            return error_advise(error_create(ERROR_USAGE, "'%s' is not a percentile", value),
                                "Give one such as p50, p99 or p99.9, or a length such as 5ms.");
        slowness.kind = SLOWER_THAN_PERCENTILE;
    }
    selection->slower_than = slowness;
    return NULL;
}

struct error *selection_set(struct selection *selection, const char *option, const char *value)
{
    for (size_t i = 0; i < ARRAY_COUNT(flags); i++) {
        if (strcmp(option, flags[i].option) == 0) {
            *(bool *)field_of(selection, &flags[i]) = true;
            return NULL;
        }
    }
    if (!value)
        return error_create(ERROR_USAGE, "--%s is unknown, or needs a value", option);
    if (strcmp(option, "time") == 0)
        return set_time(selection, value);
    if (strcmp(option, "slower-than") == 0)
        return set_slowness(selection, value);
    if (strcmp(option, "metric") == 0 || strcmp(option, "zone") == 0) {
        char **field = option[0] == 'm' ? &selection->metric : &selection->zone, *copy = memory_copy_string(value);
        memory_free(*field);
        *field = copy;
        return NULL;
    }
    if (strcmp(option, "where") == 0 && (value[0] == '=' || !strchr(value, '=')))
        return error_create(ERROR_USAGE, "'%s' is not of the form LABEL=VALUE", value);
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++) {
        if (strcmp(option, lists[i].option) == 0) {
            vector_push((owned_strings *)field_of(selection, &lists[i]), memory_copy_string(value));
            return NULL;
        }
    }
    for (enum transform_kind kind = 0; kind < TRANSFORM_KIND_COUNT; kind++) {
        if (strcmp(option, transform_option_name(kind)) == 0) {
            selection_add_transform(selection, kind, value);
            return NULL;
        }
    }
    return error_create(ERROR_USAGE, "unknown option --%s", option);
}

static void append_time(struct buffer *out, bool given, int64_t time_ns)
{
    if (!given)
        return;
    buffer_append_decimal(out, MAX(time_ns, 0), 9);
    buffer_append_char(out, 's');
}

static void visit_flags(const struct selection *selection, size_t from, size_t to, selection_visitor *visit,
                        void *context)
{
    for (size_t i = from; i < to; i++)
        if (*(bool *)field_of(selection, &flags[i]))
            visit(context, flags[i].option, NULL);
}

static void visit_zone(const struct selection *selection, selection_visitor *visit, void *context)
{
    if (selection->zone)
        visit(context, "zone", selection->zone);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    append_time(&text, selection->slower_than.kind == SLOWER_THAN_LENGTH, selection->slower_than.amount);
    if (selection->slower_than.kind == SLOWER_THAN_PERCENTILE) {
        buffer_append_char(&text, 'p');
        buffer_append_decimal(&text, selection->slower_than.amount, 4);
    }
    if (text.size)
        visit(context, "slower-than", buffer_string(&text));
}

void selection_visit(const struct selection *selection, selection_visitor *visit, void *context)
{
    if (selection->metric)
        visit(context, "metric", selection->metric);
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++) {
        const owned_strings *list = field_of(selection, &lists[i]);
        vector_for_each (string, list)
            visit(context, lists[i].option, *string);
    }
    if (selection->has_from || selection->has_to) {
        CLEANUP(buffer_deinit) struct buffer range = {0};
        append_time(&range, selection->has_from, selection->from_ns);
        buffer_append_char(&range, '-');
        append_time(&range, selection->has_to, selection->to_ns);
        visit(context, "time", buffer_string(&range));
    }
    visit_zone(selection, visit, context);
    visit_flags(selection, 0, FLAGS_BEFORE_TRANSFORMS, visit, context);
    vector_for_each (transform, &selection->transforms)
        visit(context, transform_option_name(transform->kind), transform->pattern);
    visit_flags(selection, FLAGS_BEFORE_TRANSFORMS, ARRAY_COUNT(flags), visit, context);
}

static void append_option(void *out, const char *option, const char *value)
{
    buffer_printf(out, " --%s", option);
    if (!value)
        return;
    buffer_append_char(out, value[0] == '-' ? '=' : ' ');
    shell_append_word(out, slice_from_string(value));
}

void selection_append_options(const struct selection *selection, struct buffer *out)
{
    selection_visit(selection, append_option, out);
}

void selection_split(const struct selection *whole, struct selection *cut, struct selection *shown)
{
    *cut = *whole;
    cut->merge_threads = cut->collapse_recursion = cut->invert = false;
    if (!whole->transforms.count)
        cut->no_inline = cut->merge_templates = cut->hide_library = false;
    *shown =
        (struct selection){whole->metric, .has_from = whole->has_from, whole->has_to, whole->from_ns, whole->to_ns};
    for (size_t i = 0; i < ARRAY_COUNT(flags); i++)
        *(bool *)field_of(shown, &flags[i]) = *(bool *)field_of(whole, &flags[i]);
}

bool selection_is_empty(const struct selection *selection)
{
    CLEANUP(buffer_deinit) struct buffer options = {0};
    selection_append_options(selection, &options);
    return !options.size;
}

bool selection_drops_stacks(const struct selection *selection)
{
    vector_for_each (transform, &selection->transforms)
        if (transform->kind != TRANSFORM_EXCLUDE_CALL)
            return true;
    return selection->modules.count;
}
