/* The lines of `sear convert --to folded`, with what the script's options add to them. Those tell apart the
 * thread ids and source lines that a call tree merges, so this reads the rows. That takes twice as long as
 * render/text/folded.c's walk of the call tree, on 100,000 stacks. */
#include <inttypes.h>

#include "base/u64_map.h"
#include "query/select/rows.h"
#include "tools/collapse/script_names.h"
#include "tools/collapse/sources.h"

static void append_name(struct buffer *out, const char *name)
{
    for (; *name; name++)
        buffer_append_char(out, *name == ';' ? ':' : *name == '\n' || *name == '\r' ? ' ' : *name);
}

static void append_thread(struct buffer *out, const struct collapse_options *options, const struct profile *profile,
                          const struct thread *thread)
{
    AUTO_FREE char *pid = string_printf("%.0" PRIu32, thread->pid), *tid = string_printf("%.0" PRIu32, thread->tid);
    append_name(out, profile_text(profile, thread->name));
    if (thread->name || thread->tid)
        script_append_ids(out, options, slice_from_string(pid), slice_from_string(tid));
}

static void append_frame(struct buffer *out, const struct collapse_options *options, const struct query *query,
                         const struct query_frame *frame)
{
    append_name(out, query_function_name(query, frame->function));
    enum frame_kind kind = query_function_kind(query, frame->function);
    if (options->kernel && kind == FRAME_KIND_KERNEL)
        buffer_append_string(out, "_[k]");
    if (options->jit && kind == FRAME_KIND_JIT)
        buffer_append_string(out, "_[j]");
    if ((options->source_lines || options->context) && frame->line) {
        buffer_append_char(out, ':');
        append_name(out, slice_basename(profile_slice(query->profile, frame->file)).data);
        buffer_printf(out, ":%" PRIu32, frame->line);
    }
}

/* `names` has the name of each location and symbol, once it was needed. */
static uint32_t follow_frames(struct collapse *collapse, const struct query *query, const frame_vector *frames,
                              struct u64_map *names, uint32_t node)
{
    struct name_tree *tree = &collapse->counts->tree;
    vector_for_each (frame, frames) {
        struct u64_entry *name = u64_map_insert(names, pack_ids(frame->location, frame->symbol));
        if (!name->value) {
            CLEANUP(buffer_deinit) struct buffer text = {0};
            append_frame(&text, collapse->options, query, frame);
            name->value = string_table_intern(&tree->names, buffer_slice(&text));
        }
        node = name_tree_child(tree, node, (string_id)name->value);
    }
    return node ?: name_tree_child_named(tree, 0, SLICE(FRAME_NO_STACK));
}

struct error *collapse_profile(struct collapse *collapse, const struct profile *profile)
{
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &(struct selection){.metric = (char *)collapse->options->event}, &query));

    CLEANUP(u64_map_deinit) struct u64_map sums = {0};
    for (struct row_cursor row = {0}; query_next_row(query, &row);)
        u64_map_insert(&sums, pack_ids(row.thread, row.node))->value += (uint64_t)row.value;

    CLEANUP(u64_map_deinit) struct u64_map names = {0};
    CLEANUP(buffer_deinit) struct buffer thread = {0};
    CLEANUP(vector_deinit) frame_vector frames = {0};
    u64_map_for_each (sum, &sums) {
        if (!sum->value)
            continue;
        thread.size = 0;
        append_thread(&thread, collapse->options, profile, &profile->threads.items[sum->key >> 32]);
        uint32_t node = thread.size ? name_tree_child_named(&collapse->counts->tree, 0, buffer_slice(&thread)) : 0;
        query_stack_frames(query, (uint32_t)sum->key, &frames);
        node = follow_frames(collapse, query, &frames, &names, node);
        TRY(stack_counts_add(collapse->counts, node,
                             (struct decimal){(int64_t)sum->value, -(int32_t)query->metric->scale}));
    }
    return NULL;
}
