/* The lines of `sear convert --to folded`, with what the script's options add to them. Those tell apart the
 * thread ids and source lines that a call tree merges, so this reads the rows. That takes twice as long as
 * render/folded.c's walk of the call tree, on 100,000 stacks. */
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

struct profile_folder {
    struct collapse *collapse;
    const struct query *query;
    struct u64_map names; /* by location and symbol; 0 until it is needed */
    struct buffer text;
    frame_vector frames;
};

static void folder_deinit(struct profile_folder *folder)
{
    u64_map_deinit(&folder->names);
    buffer_deinit(&folder->text);
    vector_deinit(&folder->frames);
}

static struct error *add_stack(struct profile_folder *folder, thread_id thread, query_stack_id stack, int64_t sum)
{
    const struct collapse_options *options = folder->collapse->options;
    const struct query *query = folder->query;
    struct stack_counts *counts = folder->collapse->counts;
    folder->text.size = 0;
    append_thread(&folder->text, options, query->profile, &query->profile->threads.items[thread]);
    uint32_t node = folder->text.size ? name_tree_child_named(&counts->tree, 0, buffer_slice(&folder->text)) : 0;
    query_stack_frames(query, stack, &folder->frames);
    vector_for_each (frame, &folder->frames) {
        struct u64_entry *name = u64_map_insert(&folder->names, pack_ids(frame->location, frame->symbol));
        if (!name->value) {
            folder->text.size = 0;
            append_frame(&folder->text, options, query, frame);
            name->value = string_table_intern(&counts->tree.names, buffer_slice(&folder->text));
        }
        node = name_tree_child(&counts->tree, node, (string_id)name->value);
    }
    if (!node)
        node = name_tree_child_named(&counts->tree, 0, SLICE(FRAME_NO_STACK));
    return stack_counts_add(counts, node, (struct decimal){sum, -(int32_t)query->metric->scale});
}

struct error *collapse_profile(struct collapse *collapse, const struct profile *profile)
{
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &(struct selection){.metric = (char *)collapse->options->event}, &query));

    CLEANUP(u64_map_deinit) struct u64_map sums = {0};
    CLEANUP(row_reader_destroy_at) struct row_reader *rows = row_reader_create(query);
    for (struct query_row row; row_reader_next(rows, &row);)
        u64_map_insert(&sums, pack_ids(row.thread, row.stack))->value += (uint64_t)row.value;

    CLEANUP(folder_deinit) struct profile_folder folder = {collapse, query};
    u64_map_for_each (sum, &sums)
        if (sum->value)
            TRY(add_stack(&folder, (thread_id)(sum->key >> 32), (query_stack_id)sum->key, (int64_t)sum->value));
    return NULL;
}
