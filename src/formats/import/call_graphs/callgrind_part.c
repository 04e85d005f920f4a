#include "formats/import/call_graphs/callgrind_part.h"

#include "formats/import/call_graphs/call_graph.h"
#include "formats/import/frames.h"
#include "formats/text_scan.h"

struct callgrind_function {
    struct callgrind_name name;
    bool has_costs;
    uint32_t stands_for;
    function_id id;
};

struct callgrind_line {
    struct callgrind_place place;
    uint32_t callee; /* plus 1; 0 for a function's own costs */
    location_id location;
    int64_t call_count;
};

static void clear(struct callgrind_part *part)
{
    vector_deinit(&part->functions);
    vector_deinit(&part->lines);
    vector_deinit(&part->costs);
    id_index_deinit(&part->function_index);
    id_index_deinit(&part->line_index);
    part->function_index = part->line_index = (struct id_index){0};
    part->first_total = 0;
}

void callgrind_part_deinit(struct callgrind_part *part)
{
    clear(part);
    vector_deinit(&part->metrics);
}

uint32_t callgrind_part_function(struct callgrind_part *part, struct callgrind_name name, bool has_costs)
{
    uint64_t hash = hash_bytes(&name, sizeof name);
    id_index_for_each (id, &part->function_index, hash) {
        struct callgrind_function *function = &part->functions.items[id];
        if (memcmp(&function->name, &name, sizeof name) == 0) {
            function->has_costs |= has_costs;
            return id;
        }
    }
    uint32_t id = (uint32_t)part->functions.count;
    id_index_insert(&part->function_index, hash, id);
    vector_push(&part->functions, (struct callgrind_function){name, has_costs, id});
    return id;
}

static size_t find_line(struct callgrind_part *part, struct callgrind_place place, uint32_t callee)
{
    uint64_t hash = hash_combine(
        hash_combine(hash_u64(pack_ids(place.function, callee)), pack_ids(place.file, place.line)), place.address);
    id_index_for_each (id, &part->line_index, hash) {
        const struct callgrind_line *line = &part->lines.items[id];
        if (line->callee == callee && line->place.function == place.function && line->place.file == place.file &&
            line->place.line == place.line && line->place.address == place.address)
            return id;
    }
    id_index_insert(&part->line_index, hash, (uint32_t)part->lines.count);
    vector_push(&part->lines, (struct callgrind_line){place, callee});
    vector_resize(&part->costs, part->lines.count * part->metrics.count);
    return part->lines.count - 1;
}

struct error *callgrind_part_add_self(struct callgrind_part *part, struct callgrind_place place, const int64_t *costs)
{
    size_t first = find_line(part, place, 0) * part->metrics.count;
    int64_t *sums = &part->costs.items[first];
    part->first_total += (uint64_t)costs[0];
    for (size_t event = 0; event < part->metrics.count; event++)
        if (__builtin_add_overflow(sums[event], costs[event], &sums[event]))
            return error_create(ERROR_BAD_INPUT, "a sum of costs does not fit in 63 bits");
    return NULL;
}

static void add_saturating(int64_t *sum, int64_t value)
{
    if (__builtin_add_overflow(*sum, value, sum))
        *sum = INT64_MAX;
}

void callgrind_part_add_call(struct callgrind_part *part, struct callgrind_place site, uint32_t callee, uint64_t count,
                             const int64_t *costs)
{
    size_t line = find_line(part, site, callee + 1);
    add_saturating(&part->lines.items[line].call_count, (int64_t)MIN(count, (uint64_t)INT64_MAX));
    for (size_t event = 0; event < part->metrics.count; event++)
        add_saturating(&part->costs.items[line * part->metrics.count + event], costs[event]);
}

static struct slice known_text(const struct profile *profile, string_id id)
{
    struct slice text = profile_slice(profile, id);
    return slice_is(text, "???") ? SLICE("") : text;
}

static function_id intern_function(struct callgrind_part *part, struct callgrind_name spelled)
{
    struct profile *profile = part->import->profile;
    module_id module = import_module(part->import, known_text(profile, spelled.object));
    struct slice name = known_text(profile, spelled.name), context;
    /* Valgrind adds the level of recursion, and on request the callers: "fib'2", "f'g'main". */
    if (part->is_valgrinds)
        text_cut(name, "'", &name, &context);
    uint64_t address;
    if (module && !part->is_own && text_to_address(name, &address))
        return profile_intern_unnamed_function(profile, module, address);
    return import_function(part->import, module, name, part->is_own ? NAME_AS_WRITTEN : NAME_NATIVE,
                           known_text(profile, spelled.file), 0);
}

static void name_functions(struct callgrind_part *part)
{
    CLEANUP(u64_map_deinit) struct u64_map defined = {0};
    vector_for_each (function, &part->functions) {
        if (!function->has_costs)
            continue;
        u64_map_insert(&defined, pack_ids(function->name.object, function->name.name))->value = function->stands_for;
        function->id = intern_function(part, function->name);
    }
    vector_for_each (function, &part->functions) {
        const struct u64_entry *namesake = u64_map_find(&defined, pack_ids(function->name.object, function->name.name));
        if (!function->has_costs && namesake)
            function->stands_for = (uint32_t)namesake->value;
        else if (!function->has_costs)
            function->id = intern_function(part, function->name);
    }
}

static location_id intern_place(struct callgrind_part *part, struct callgrind_place place)
{
    struct profile *profile = part->import->profile;
    function_id function = part->functions.items[place.function].id;
    struct symbol symbol = {0, function, known_text(profile, place.file).size ? place.file : 0, place.line};
    return profile_intern_location(profile, profile->functions.items[function].module, place.address,
                                   profile_intern_symbol(profile, symbol));
}

static struct error *add_event(struct callgrind_part *part, size_t event, thread_id thread)
{
    CLEANUP(call_graph_deinit) struct call_graph graph = {.weights_are_costs = true};
    for (size_t at = 0; at < part->lines.count; at++) {
        const struct callgrind_line *line = &part->lines.items[at];
        int64_t cost = part->costs.items[at * part->metrics.count + event];
        if (cost && line->callee)
            vector_push(&graph.edges,
                        (struct call_edge){line->place.function, part->functions.items[line->callee - 1].stands_for,
                                           line->location, cost < 0 ? -(uint64_t)cost : (uint64_t)cost});
        else if (cost)
            vector_push(&graph.costs, (struct self_cost){line->place.function, line->location, cost});
    }
    return call_graph_expand(&graph, part->import->profile, part->metrics.items[event], thread);
}

static struct error *add_calls(struct callgrind_part *part, thread_id thread)
{
    struct profile *profile = part->import->profile;
    CLEANUP(call_graph_deinit) struct call_graph graph = {0};
    vector_for_each (line, &part->lines) {
        if (!line->call_count)
            continue;
        uint32_t callee = part->functions.items[line->callee - 1].stands_for;
        vector_push(&graph.edges,
                    (struct call_edge){line->place.function, callee, line->location, (uint64_t)line->call_count});
        vector_push(&graph.costs,
                    (struct self_cost){callee, intern_place(part, (struct callgrind_place){callee}), line->call_count});
    }
    return graph.edges.count
               ? call_graph_expand(&graph, profile,
                                   profile_intern_metric(profile, SLICE("calls"), SLICE(UNIT_COUNT), 0), thread)
               : NULL;
}

struct error *callgrind_part_finish(struct callgrind_part *part, thread_id thread)
{
    name_functions(part);
    vector_for_each (line, &part->lines)
        line->location = intern_place(part, line->place);
    /* sear's own files count no calls. */
    bool counts_calls = !part->is_own;
    for (size_t event = 0; event < part->metrics.count; event++) {
        counts_calls &= !slice_is(profile_slice(part->import->profile, part->metrics.items[event]->name), "calls");
        TRY(add_event(part, event, thread));
    }
    if (counts_calls)
        TRY(add_calls(part, thread));
    clear(part);
    return NULL;
}
