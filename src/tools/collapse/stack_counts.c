#include "tools/collapse/stack_counts.h"

#include "base/buffer.h"

enum { WRITE_BYTES = 256 << 10 };

void stack_counts_init(struct stack_counts *counts)
{
    *counts = (struct stack_counts){0};
    string_table_init(&counts->names);
    string_table_init(&counts->stacks);
}

void stack_counts_deinit(struct stack_counts *counts)
{
    string_table_deinit(&counts->names);
    string_table_deinit(&counts->stacks);
    vector_deinit(&counts->sums);
}

void stack_counts_push_names(struct stack_counts *counts, struct slice names, u32_vector *stack)
{
    for (const char *end; (end = memchr(names.data, ';', names.size));) {
        vector_push(stack, string_table_intern(&counts->names, slice_between(names.data, end)));
        names = slice_between(end + 1, names.data + names.size);
    }
    vector_push(stack, string_table_intern(&counts->names, names));
}

static size_t depth_of(struct slice stack)
{
    return stack.size / sizeof(string_id);
}

static string_id name_at(struct slice stack, size_t depth)
{
    string_id name;
    memcpy(&name, stack.data + depth * sizeof name, sizeof name);
    return name;
}

static struct error *too_large(void)
{
    return error_create(ERROR_BAD_INPUT, "the sum of a stack is too large for 63 bits");
}

struct error *stack_counts_add(struct stack_counts *counts, const u32_vector *stack, struct decimal value)
{
    for (; value.exponent < -(int)counts->scale; counts->scale++)
        vector_for_each (sum, &counts->sums)
            if (__builtin_mul_overflow(*sum, 10, sum))
                return too_large();
    struct slice bytes = {(const char *)stack->items, stack->count * sizeof *stack->items};
    string_id id = string_table_intern(&counts->stacks, bytes);
    if (id >= counts->sums.count)
        vector_resize(&counts->sums, id + 1);
    int64_t *sum = &counts->sums.items[id], addend;
    if (!decimal_round(decimal_shift(value, (int)counts->scale), &addend) || __builtin_add_overflow(*sum, addend, sum))
        return too_large();
    return NULL;
}

struct error *stack_counts_merge_below(struct stack_counts *into, const struct stack_counts *from, string_id root)
{
    CLEANUP(vector_deinit) u32_vector names = {0}, stack = {0};
    vector_for_each (name, &from->names.entries)
        vector_push(&names, string_table_intern(&into->names, *name));
    for (string_id id = 1; id < from->sums.count; id++) {
        struct slice frames = string_table_get(&from->stacks, id);
        if (name_at(frames, 0) != root)
            continue;
        stack.count = 0;
        for (size_t depth = 1; depth < depth_of(frames); depth++)
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a stack has only names that exist */
            vector_push(&stack, names.items[name_at(frames, depth)]);
        TRY(stack_counts_add(into, &stack, (struct decimal){from->sums.items[id], -(int32_t)from->scale}));
    }
    return NULL;
}

/* The byte at `offset` of the text that starts with `name`; -1 at the stack's end. */
static int byte_at(struct slice name, size_t offset, bool is_leaf)
{
    return offset < name.size ? (unsigned char)name.data[offset] : is_leaf ? -1 : ';';
}

/* As the stacks' texts would compare. No name holds a ';', so the first names that differ decide. */
static int compare_stacks(const void *left, const void *right, void *context)
{
    const struct stack_counts *counts = context;
    struct slice a = string_table_get(&counts->stacks, *(const string_id *)left);
    struct slice b = string_table_get(&counts->stacks, *(const string_id *)right);
    size_t depth = 0, shorter = MIN(depth_of(a), depth_of(b));
    while (depth < shorter && name_at(a, depth) == name_at(b, depth))
        depth++;
    if (depth == shorter)
        return COMPARE(a.size, b.size);
    struct slice a_name = string_table_get(&counts->names, name_at(a, depth));
    struct slice b_name = string_table_get(&counts->names, name_at(b, depth));
    size_t common = MIN(a_name.size, b_name.size);
    int order = memcmp(a_name.data, b_name.data, common);
    return order
               ? order
               : byte_at(a_name, common, depth + 1 == depth_of(a)) - byte_at(b_name, common, depth + 1 == depth_of(b));
}

struct error *stack_counts_write(const struct stack_counts *counts,
                                 struct error *(*write)(void *context, struct slice text), void *context)
{
    CLEANUP(vector_deinit) u32_vector order = {0};
    for (string_id id = 1; id < counts->sums.count; id++)
        vector_push(&order, id);
    if (order.count)
        qsort_r(order.items, order.count, sizeof *order.items, compare_stacks, (void *)counts);

    CLEANUP(buffer_deinit) struct buffer text = {0};
    vector_for_each (id, &order) {
        struct slice stack = string_table_get(&counts->stacks, *id);
        for (size_t depth = 0; depth < depth_of(stack); depth++) {
            buffer_append_slice(&text, string_table_get(&counts->names, name_at(stack, depth)));
            buffer_append_char(&text, depth + 1 < depth_of(stack) ? ';' : ' ');
        }
        buffer_append_decimal(&text, counts->sums.items[*id], counts->scale);
        buffer_append_char(&text, '\n');
        if (text.size >= WRITE_BYTES) {
            TRY(write(context, buffer_slice(&text)));
            text.size = 0;
        }
    }
    return write(context, buffer_slice(&text));
}
