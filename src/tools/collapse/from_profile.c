/* The lines of `sear convert --to folded`, with what the script's options add to them. */
#include <inttypes.h>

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

struct folder {
    struct collapse *collapse;
    const struct query *query;
    struct u64_map names; /* by location and symbol; 0 until it is needed */
    struct buffer text;
    frame_vector frames;
    u32_vector stack;
};

static void folder_deinit(struct folder *folder)
{
    u64_map_deinit(&folder->names);
    buffer_deinit(&folder->text);
    vector_deinit(&folder->frames);
    vector_deinit(&folder->stack);
}

static struct error *add_stack(struct folder *folder, thread_id thread, query_stack_id stack, int64_t sum)
{
    const struct collapse_options *options = folder->collapse->options;
    const struct query *query = folder->query;
    struct stack_counts *counts = folder->collapse->counts;
    folder->stack.count = 0;
    folder->text.size = 0;
    append_thread(&folder->text, options, query->profile, &query->profile->threads.items[thread]);
    if (folder->text.size)
        stack_counts_push_names(counts, buffer_slice(&folder->text), &folder->stack);
    query_stack_frames(query, stack, &folder->frames);
    vector_for_each (frame, &folder->frames) {
        struct u64_entry *name = u64_map_insert(&folder->names, pack_ids(frame->location, frame->symbol));
        if (!name->value) {
            folder->text.size = 0;
            append_frame(&folder->text, options, query, frame);
            name->value = string_table_intern(&counts->names, buffer_slice(&folder->text));
        }
        vector_push(&folder->stack, (string_id)name->value);
    }
    if (!folder->stack.count)
        stack_counts_push_names(counts, SLICE(FRAME_NO_STACK), &folder->stack);
    return stack_counts_add(counts, &folder->stack, (struct decimal){sum, -(int32_t)query->metric->scale});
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

    CLEANUP(folder_deinit) struct folder folder = {collapse, query};
    u64_map_for_each (sum, &sums)
        if (sum->value)
            TRY(add_stack(&folder, (thread_id)(sum->key >> 32), (query_stack_id)sum->key, (int64_t)sum->value));
    return NULL;
}
