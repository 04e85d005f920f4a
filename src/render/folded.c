/* Lines come out sorted without ever being held together: a walk of the call tree sorts, at each node, the lines that
 * end in a child ("name 7") with the prefixes of those that go on ("name;"). No name holds a semicolon, so no prefix
 * begins another entry. */
#include "render/folded.h"

#include "query/trees/call_tree.h"
#include "render/text.h"

enum { PIECE_SIZE = 1 << 18 };

struct entry {
    size_t start, size; /* in `entry_text` */
    const char *text;   /* only while sorting */
    uint32_t subtree;   /* the node whose lines follow, or 0 for a line */
};

struct level {
    uint32_t node;
    size_t first_entry, prefix_size, text_size; /* to go back to when it is done */
};

struct writer {
    struct call_tree *tree;
    struct string_table names;
    string_id *function_names;
    VECTOR(struct entry) entries; /* of all open levels; the next is last */
    VECTOR(struct level) levels;
    struct buffer entry_text, prefix, piece;
};

static void append_name(struct buffer *out, const char *name)
{
    size_t start = out->size;
    text_append_escaped(out, slice_from_string(name));
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == ';')
            out->data[i] = ':';
}

/* Functions that read the same, as overloads do, share their lines. Returns the first of each one's namesakes. */
static function_id *name_functions(struct writer *writer, const struct query *query)
{
    size_t count = query->profile->functions.count;
    function_id *aliases = memory_new_array(function_id, count);
    AUTO_FREE function_id *firsts = memory_new_array(function_id, count + 1);
    writer->function_names = memory_new_array(string_id, count);
    CLEANUP(buffer_deinit) struct buffer name = {0};
    for (function_id id = 0; id < count; id++) {
        name.size = 0;
        append_name(&name, query_function_name(query, id));
        size_t known = writer->names.entries.count;
        string_id text = string_table_intern(&writer->names, name.size ? buffer_slice(&name) : SLICE(FRAME_UNKNOWN));
        if (text == known)
            firsts[text] = id;
        writer->function_names[id] = text;
        aliases[id] = firsts[text];
    }
    return aliases;
}

/* With a value, the line that ends in `node`; without, the prefix of its subtree. */
static void add_entry(struct writer *writer, uint32_t node, const int64_t *value)
{
    struct buffer *text = &writer->entry_text;
    const struct call_node *call = &writer->tree->nodes.items[node];
    size_t start = text->size;
    if (call->thread)
        append_name(text, call_tree_name(writer->tree, node, true));
    else
        buffer_append_slice(text, string_table_get(&writer->names, writer->function_names[call->function]));
    buffer_append_char(text, value ? ' ' : ';');
    if (value)
        buffer_append_decimal(text, *value, writer->tree->query->metric->scale);
    vector_push(&writer->entries, (struct entry){start, text->size - start, NULL, value ? 0 : node});
}

/* A thread's rows without frames are a line of the thread's name alone. */
static void add_thread_line(struct writer *writer, uint32_t thread)
{
    const struct call_node *node = call_tree_expand(writer->tree, thread);
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++)
        if (!writer->tree->nodes.items[child].function)
            add_entry(writer, thread, &writer->tree->nodes.items[child].self);
}

static int compare_backwards(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return slice_compare((struct slice){b->text, b->size}, (struct slice){a->text, a->size});
}

static void open_level(struct writer *writer, uint32_t id, size_t prefix_size)
{
    struct level level = {id, writer->entries.count, prefix_size, writer->entry_text.size};
    vector_push(&writer->levels, level);
    const struct call_node parent = *call_tree_expand(writer->tree, id);
    for (uint32_t child = parent.first_child; child < parent.first_child + parent.child_count; child++) {
        const struct call_node node = writer->tree->nodes.items[child];
        if (node.thread)
            add_thread_line(writer, child);
        else if ((node.self || node.self_samples) && (node.function || !parent.thread))
            add_entry(writer, child, &node.self);
        if (node.has_children)
            add_entry(writer, child, NULL);
    }
    size_t count = writer->entries.count - level.first_entry;
    for (size_t i = level.first_entry; i < writer->entries.count; i++)
        writer->entries.items[i].text = writer->entry_text.data + writer->entries.items[i].start;
    if (count > 1)
        qsort(writer->entries.items + level.first_entry, count, sizeof(struct entry), compare_backwards);
}

static void close_level(struct writer *writer)
{
    struct level level = vector_pop(&writer->levels);
    writer->prefix.size = level.prefix_size;
    writer->entry_text.size = level.text_size;
    /* Threads were all expanded at the start, so what lies below one is not last in the tree. */
    if (level.node && !writer->tree->nodes.items[level.node].thread)
        call_tree_discard_below(writer->tree, level.node);
}

static struct error *write_lines(struct writer *writer, folded_sink *sink, void *context)
{
    open_level(writer, 0, 0);
    while (writer->levels.count) {
        if (writer->entries.count == vector_last(&writer->levels)->first_entry) {
            close_level(writer);
            continue;
        }
        struct entry entry = vector_pop(&writer->entries);
        struct slice text = {writer->entry_text.data + entry.start, entry.size};
        if (entry.subtree) {
            buffer_append_slice(&writer->prefix, text);
            open_level(writer, entry.subtree, writer->prefix.size - text.size);
            continue;
        }
        buffer_append_slice(&writer->piece, buffer_slice(&writer->prefix));
        buffer_append_slice(&writer->piece, text);
        buffer_append_char(&writer->piece, '\n');
        if (writer->piece.size >= PIECE_SIZE) {
            TRY(sink(context, buffer_slice(&writer->piece)));
            writer->piece.size = 0;
        }
    }
    return writer->piece.size ? sink(context, buffer_slice(&writer->piece)) : NULL;
}

struct error *folded_stream(const struct query *query, folded_sink *sink, void *context)
{
    struct writer writer = {0};
    string_table_init(&writer.names);
    AUTO_FREE function_id *aliases = name_functions(&writer, query);
    writer.tree = call_tree_create(query, &(struct call_tree_options){.by_thread = true, .aliases = aliases});
    struct error *error = write_lines(&writer, sink, context);
    call_tree_destroy(writer.tree);
    string_table_deinit(&writer.names);
    memory_free(writer.function_names);
    vector_deinit(&writer.entries);
    vector_deinit(&writer.levels);
    buffer_deinit(&writer.entry_text);
    buffer_deinit(&writer.prefix);
    buffer_deinit(&writer.piece);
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
