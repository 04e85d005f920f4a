#include "query/annotate/annotation_state.h"

#include "base/u64_map.h"
#include "query/trees/costs.h"

uint32_t annotation_add_row(struct annotation_state *state, struct annotation_row row)
{
    vector_push(&state->annotation->rows, row);
    return (uint32_t)state->annotation->rows.count - 1;
}

const struct source *annotation_find_source(struct annotation_state *state, string_id file, struct line_range lines,
                                            const struct source_lines **text)
{
    const struct profile *profile = state->query->profile;
    const struct source *found = NULL;
    for (size_t index = 0; file && index < profile->sources.count; index++) {
        const struct source *source = &profile->sources.items[index];
        struct source_lines *held = &state->sources[index];
        if (source->path != file)
            continue;
        if (!held->first)
            source_lines_init(held, profile_slice(profile, source->text), source->first_line);
        bool holds_all = source_lines_get(held, lines.first).data;
        if (!source_lines_get(held, lines.last).data || (found && !holds_all))
            continue;
        found = source;
        *text = held;
        if (holds_all)
            break;
    }
    return found;
}

/* Lists the nodes of the annotated functions, and a site for each of their frames. */
static void find_sites(struct annotation_state *state, u32_vector *nodes)
{
    const struct query *query = state->query;
    const struct stack_trie *trie = &query->state->flat;
    AUTO_FREE uint64_t *heat = memory_new_array(uint64_t, query->engine->first_thread_frame);
    for (uint32_t node = 1; node < trie->count; node++) {
        uint32_t frame = trie->frames[node];
        if (!function_set_has(state->functions, query->state->frame_keys[frame]))
            continue;
        struct weight total = stack_trie_total(trie, node);
        if (weight_is_zero(total) && weight_is_zero(stack_trie_self(trie, node)))
            continue;
        vector_push(nodes, node);
        heat[frame] += MAX((uint64_t)llabs(total.value), 1);
    }
    for (uint32_t frame = 0; frame < query->engine->first_thread_frame; frame++)
        if (heat[frame])
            vector_push(&state->sites, (struct annotation_site){frame, heat[frame]});
}

struct tally {
    const struct query *query;
    struct annotation_row *rows;
    uint32_t *counted_until; /* for each row, the end of the subtree that its total has last taken in */
    uint64_t *callee_cost;   /* for each row */
    struct u64_map calls;    /* the cost by row and callee */
};

static void tally_node(struct tally *tally, uint32_t node, uint32_t index)
{
    const struct stack_trie *trie = &tally->query->state->flat;
    struct annotation_row *row = &tally->rows[index];
    struct weight self = stack_trie_self(trie, node), total = stack_trie_total(trie, node);
    row->self += self.value;
    row->self_samples += self.samples;
    if (node < tally->counted_until[index])
        return;
    tally->counted_until[index] = trie->ends[node];
    row->total += total.value;
    row->total_samples += total.samples;
    for (uint32_t child = node + 1; row->kind != ANNOTATION_HEADING && child < trie->ends[node];
         child = trie->ends[child]) {
        function_id callee = tally->query->state->frame_keys[trie->frames[child]];
        struct u64_entry *call = u64_map_insert(&tally->calls, pack_ids(index, callee));
        call->value += (uint64_t)llabs(stack_trie_total(trie, child).value);
        if (call->value > tally->callee_cost[index]) {
            tally->callee_cost[index] = call->value;
            row->callee = callee;
            row->callee_inlined = tally->query->engine->inlined_frames[trie->frames[child]];
        }
    }
}

static void tally_rows(struct annotation_state *state, const u32_vector *nodes)
{
    const struct query *query = state->query;
    size_t row_count = state->annotation->rows.count;
    AUTO_FREE uint32_t *site_of_frame = memory_new_array(uint32_t, query->engine->first_thread_frame);
    for (uint32_t index = 0; index < state->sites.count; index++)
        site_of_frame[state->sites.items[index].frame] = index;
    AUTO_FREE uint32_t *counted_until = memory_new_array(uint32_t, row_count);
    AUTO_FREE uint64_t *callee_cost = memory_new_array(uint64_t, row_count);
    struct tally tally = {query, state->annotation->rows.items, counted_until, callee_cost};
    vector_for_each (node, nodes) {
        const struct annotation_site *site = &state->sites.items[site_of_frame[query->state->flat.frames[*node]]];
        tally_node(&tally, *node, site->heading_row);
        if (site->line_row)
            tally_node(&tally, *node, site->line_row);
        if (site->instruction_row)
            tally_node(&tally, *node, site->instruction_row);
    }
    u64_map_deinit(&tally.calls);
}

void annotation_init(struct annotation *annotation, const struct query *query, const struct function_set *functions,
                     struct annotation_options options)
{
    struct cost cost = query_set_cost(query, functions);
    *annotation = (struct annotation){cost.self, cost.total, cost.self_samples, cost.total_samples};
    struct annotation_state state = {.query = query, .functions = functions, .annotation = annotation};
    state.sources = memory_new_array(struct source_lines, query->profile->sources.count);
    CLEANUP(vector_deinit) u32_vector nodes = {0};
    find_sites(&state, &nodes);

    enum annotation_row_kind unit = options.layout == ANNOTATE_SOURCE ? ANNOTATION_LINE : ANNOTATION_INSTRUCTION;
    if (options.layout == ANNOTATE_SOURCE)
        annotation_lay_out_source(&state);
    else
        annotation_lay_out_assembly(&state);
    tally_rows(&state, &nodes);
    if (options.context != ANNOTATE_WHOLE)
        annotation_elide(annotation, unit, (size_t)options.context);
    vector_for_each (row, &annotation->rows)
        annotation->has_text |= row->kind == unit && row->text.data;

    for (size_t index = 0; index < query->profile->sources.count; index++)
        source_lines_deinit(&state.sources[index]);
    memory_free(state.sources);
    vector_deinit(&state.sites);
}

void annotation_deinit(struct annotation *annotation)
{
    vector_deinit(&annotation->rows);
}

bool annotation_has_lines(const struct annotation *annotation)
{
    vector_for_each (row, &annotation->rows)
        if (row->kind == ANNOTATION_LINE && row->line)
            return true;
    return false;
}
