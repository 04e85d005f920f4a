/* Lines come out sorted without ever being held together: a walk of the tree sorts, at each node, the lines that end in
 * a child ("name 7") with the prefixes of those that go on ("name;"). No name holds a semicolon, so no prefix begins
 * another entry. */
#include "render/text/folded.h"

#include "query/trees/call_tree.h"
#include "render/text/text.h"

enum { PIECE_SIZE = 1 << 18 };

struct folded_entry {
    size_t start, size; /* in `entry_text` */
    size_t key_size;    /* how much of that decides the order */
    const char *text;   /* only while sorting */
    uint32_t subtree;   /* the node whose lines follow, or 0 for a line */
};

struct folded_level {
    uint32_t node;
    size_t first_entry, prefix_size, text_size; /* to go back to when it is done */
};

struct folded_writer {
    const struct folded_source *source;
    VECTOR(struct folded_entry) entries; /* of all open levels; the next is last */
    VECTOR(struct folded_level) levels;
    struct buffer entry_text, prefix, piece;
};

static void folded_writer_deinit(struct folded_writer *writer)
{
    vector_deinit(&writer->entries);
    vector_deinit(&writer->levels);
    buffer_deinit(&writer->entry_text);
    buffer_deinit(&writer->prefix);
    buffer_deinit(&writer->piece);
}

void folded_add_line(struct folded_writer *writer, struct slice name, int64_t value)
{
    struct buffer *text = &writer->entry_text;
    size_t start = text->size;
    buffer_append_slice(text, name);
    buffer_append_char(text, ' ');
    buffer_append_decimal(text, value, writer->source->scale);
    size_t size = text->size - start;
    vector_push(&writer->entries, {start, size, writer->source->sorts_by_stacks ? name.size : size});
}

void folded_add_subtree(struct folded_writer *writer, struct slice name, uint32_t node)
{
    vector_push(&writer->entries, {writer->entry_text.size, name.size + 1, name.size + 1, .subtree = node});
    buffer_append_slice(&writer->entry_text, name);
    buffer_append_char(&writer->entry_text, ';');
}

static int compare_backwards(const void *left, const void *right)
{
    const struct folded_entry *a = left, *b = right;
    return slice_compare((struct slice){b->text, b->key_size}, (struct slice){a->text, a->key_size});
}

static void open_level(struct folded_writer *writer, uint32_t node, size_t prefix_size)
{
    size_t first = writer->entries.count;
    vector_push(&writer->levels, {node, first, prefix_size, writer->entry_text.size});
    writer->source->list_children(writer->source->context, node, writer);
    size_t count = writer->entries.count - first;
    for (size_t i = first; i < writer->entries.count; i++)
        writer->entries.items[i].text = writer->entry_text.data + writer->entries.items[i].start;
    if (count > 1)
        qsort(writer->entries.items + first, count, sizeof *writer->entries.items, compare_backwards);
}

static void close_level(struct folded_writer *writer)
{
    struct folded_level level = vector_pop(&writer->levels);
    writer->prefix.size = level.prefix_size;
    writer->entry_text.size = level.text_size;
    if (writer->source->leave)
        writer->source->leave(writer->source->context, level.node);
}

struct error *folded_stream_tree(const struct folded_source *source, folded_sink *sink, void *context)
{
    CLEANUP(folded_writer_deinit) struct folded_writer writer = {source};
    open_level(&writer, 0, 0);
    while (writer.levels.count) {
        if (writer.entries.count == vector_last(&writer.levels)->first_entry) {
            close_level(&writer);
            continue;
        }
        struct folded_entry entry = vector_pop(&writer.entries);
        struct slice text = {writer.entry_text.data + entry.start, entry.size};
        if (entry.subtree) {
            buffer_append_slice(&writer.prefix, text);
            open_level(&writer, entry.subtree, writer.prefix.size - text.size);
            continue;
        }
        buffer_append_slice(&writer.piece, buffer_slice(&writer.prefix));
        buffer_append_slice(&writer.piece, text);
        buffer_append_char(&writer.piece, '\n');
        if (writer.piece.size >= PIECE_SIZE) {
            TRY(sink(context, buffer_slice(&writer.piece)));
            writer.piece.size = 0;
        }
    }
    return writer.piece.size ? sink(context, buffer_slice(&writer.piece)) : NULL;
}

/* A query's call tree, as a source. */
struct folded_calls {
    struct call_tree *tree;
    struct string_table names;
    string_id *function_names;
    struct buffer name;
};

/* Valid until the next call. */
static struct slice escape_name(struct folded_calls *calls, const char *name)
{
    calls->name.size = 0;
    text_append_escaped(&calls->name, slice_from_string(name));
    for (size_t i = 0; i < calls->name.size; i++)
        if (calls->name.data[i] == ';')
            calls->name.data[i] = ':';
    return buffer_slice(&calls->name);
}

/* Functions that read the same, as overloads do, share their lines. Returns the first of each one's namesakes. */
static function_id *name_functions(struct folded_calls *calls, const struct query *query)
{
    size_t count = query->profile->functions.count;
    function_id *aliases = memory_new_array(function_id, count);
    AUTO_FREE function_id *firsts = memory_new_array(function_id, count + 1);
    calls->function_names = memory_new_array(string_id, count);
    for (function_id id = 0; id < count; id++) {
        struct slice name = escape_name(calls, query_function_name(query, id));
        size_t known = calls->names.entries.count;
        string_id text = string_table_intern(&calls->names, name.size ? name : SLICE(FRAME_UNKNOWN));
        if (text == known)
            firsts[text] = id;
        calls->function_names[id] = text;
        aliases[id] = firsts[text];
    }
    return aliases;
}

/* A thread's rows without frames are a line of the thread's name alone. */
static void add_thread_line(struct call_tree *tree, uint32_t thread, struct slice name, struct folded_writer *writer)
{
    const struct call_node *node = call_tree_expand(tree, thread);
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++)
        if (!tree->nodes.items[child].function)
            folded_add_line(writer, name, tree->nodes.items[child].self);
}

static void list_calls(void *context, uint32_t id, struct folded_writer *writer)
{
    struct folded_calls *calls = context;
    const struct call_node parent = *call_tree_expand(calls->tree, id);
    for (uint32_t child = parent.first_child; child < parent.first_child + parent.child_count; child++) {
        const struct call_node node = calls->tree->nodes.items[child];
        struct slice name = node.thread ? escape_name(calls, call_tree_name(calls->tree, child, true))
                                        : string_table_get(&calls->names, calls->function_names[node.function]);
        if (node.thread)
            add_thread_line(calls->tree, child, name, writer);
        else if ((node.self || node.self_samples) && (node.function || !parent.thread))
            folded_add_line(writer, name, node.self);
        if (node.has_children)
            folded_add_subtree(writer, name, child);
    }
}

/* Threads were all expanded at the start, so what lies below one is not last in the tree. */
static void discard_calls(void *context, uint32_t id)
{
    struct call_tree *tree = ((struct folded_calls *)context)->tree;
    if (id && !tree->nodes.items[id].thread)
        call_tree_discard_below(tree, id);
}

struct error *folded_stream(const struct query *query, folded_sink *sink, void *context)
{
    struct folded_calls calls = {0};
    string_table_init(&calls.names);
    AUTO_FREE function_id *aliases = name_functions(&calls, query);
    calls.tree = call_tree_create(query, &(struct call_tree_options){.by_thread = true, .aliases = aliases});
    struct folded_source source = {&calls, list_calls, discard_calls, query->metric->scale};
    struct error *error = folded_stream_tree(&source, sink, context);
    call_tree_destroy(calls.tree);
    string_table_deinit(&calls.names);
    memory_free(calls.function_names);
    buffer_deinit(&calls.name);
    return error;
}

static struct error *append_to_buffer(void *out, struct slice text)
{
    buffer_append_slice(out, text);
    return NULL;
}

void folded_write(const struct query *query, struct buffer *out)
{
    error_destroy(folded_stream(query, append_to_buffer, out));
}
