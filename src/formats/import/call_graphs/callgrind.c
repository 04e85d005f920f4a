/* Valgrind's callgrind format, and cachegrind's, which is its older subset. A file has parts, each one dump of one
 * thread. A part's lines are summed as they come, and at its end each event becomes a call graph. */
#include <inttypes.h>

#include "formats/import/call_graphs/call_graph.h"
#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"
#include "formats/text/scan.h"
#include "query/numeric/saturating.h"

enum name_table { OBJECT_NAMES, FILE_NAMES, FUNCTION_NAMES };

enum { MAX_POSITIONS = 3 };

/* As the file spells them. */
struct callgrind_name {
    string_id object, file, name;
};

struct callgrind_place {
    uint32_t function;
    string_id file;
    uint32_t line;
    uint64_t address;
};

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

struct callgrind_reader {
    struct import *import;
    VECTOR(struct metric *) metrics; /* one for each event */
    bool is_valgrinds, is_own;       /* who wrote it */
    struct u64_map names;            /* by table and number */
    struct u64_map long_names;       /* of events, by short name */

    /* The part so far. */
    struct thread thread;
    VECTOR(struct callgrind_function) functions;
    VECTOR(struct callgrind_line) lines;
    VECTOR(int64_t) sums; /* for each line, one for each event */
    struct id_index function_index, line_index;
    uint64_t first_total; /* of the first event */
    bool has_totals;

    size_t position_count;
    int address_column, line_column; /* or -1 */
    uint64_t positions[MAX_POSITIONS];
    int64_t costs[LIMIT_METRICS], last_costs[LIMIT_METRICS];
    bool costs_are_relative;

    struct callgrind_name function, callee; /* a callee's object and file are 0 unless they were given */
    string_id file;                         /* of the next cost lines */
    uint32_t node;                          /* 1 + that of `function`, once it is needed */
    bool in_call;
    uint64_t call_count;
};

static void clear_part(struct callgrind_reader *reader)
{
    vector_deinit(&reader->functions);
    vector_deinit(&reader->lines);
    vector_deinit(&reader->sums);
    id_index_deinit(&reader->function_index);
    id_index_deinit(&reader->line_index);
    reader->first_total = 0;
    reader->node = 0;
}

static uint32_t find_function(struct callgrind_reader *reader, struct callgrind_name name, bool has_costs)
{
    uint64_t hash = hash_bytes(&name, sizeof name);
    id_index_for_each (id, &reader->function_index, hash) {
        struct callgrind_function *function = &reader->functions.items[id];
        if (memcmp(&function->name, &name, sizeof name) == 0) {
            function->has_costs |= has_costs;
            return id;
        }
    }
    uint32_t id = (uint32_t)reader->functions.count;
    id_index_insert(&reader->function_index, hash, id);
    vector_push(&reader->functions, (struct callgrind_function){name, has_costs, id});
    return id;
}

static size_t find_line(struct callgrind_reader *reader, struct callgrind_place place, uint32_t callee)
{
    uint64_t hash = hash_combine(
        hash_combine(hash_u64(pack_ids(place.function, callee)), pack_ids(place.file, place.line)), place.address);
    id_index_for_each (id, &reader->line_index, hash) {
        const struct callgrind_line *line = &reader->lines.items[id];
        if (line->callee == callee && line->place.function == place.function && line->place.file == place.file &&
            line->place.line == place.line && line->place.address == place.address)
            return id;
    }
    id_index_insert(&reader->line_index, hash, (uint32_t)reader->lines.count);
    vector_push(&reader->lines, (struct callgrind_line){place, callee});
    vector_resize(&reader->sums, reader->lines.count * reader->metrics.count);
    return reader->lines.count - 1;
}

static struct error *add_own_costs(struct callgrind_reader *reader, struct callgrind_place place)
{
    size_t first = find_line(reader, place, 0) * reader->metrics.count;
    int64_t *sums = &reader->sums.items[first];
    reader->first_total += (uint64_t)reader->costs[0];
    for (size_t event = 0; event < reader->metrics.count; event++)
        if (__builtin_add_overflow(sums[event], reader->costs[event], &sums[event]))
            return error_create(ERROR_BAD_INPUT, "a sum of costs does not fit in 63 bits");
    return NULL;
}

static void add_call(struct callgrind_reader *reader, struct callgrind_place site)
{
    struct callgrind_name callee = {reader->callee.object ?: reader->function.object,
                                    reader->callee.file ?: reader->file, reader->callee.name};
    reader->callee.object = reader->callee.file = 0;
    size_t line = find_line(reader, site, 1 + find_function(reader, callee, false));
    int64_t *count = &reader->lines.items[line].call_count, *sums = &reader->sums.items[line * reader->metrics.count];
    *count = saturating_add(*count, (int64_t)MIN(reader->call_count, (uint64_t)INT64_MAX));
    for (size_t event = 0; event < reader->metrics.count; event++)
        sums[event] = saturating_add(sums[event], reader->costs[event]);
}

static struct slice known_text(const struct profile *profile, string_id id)
{
    struct slice text = profile_slice(profile, id);
    return slice_is(text, "???") ? SLICE("") : text;
}

static function_id intern_function(struct callgrind_reader *reader, struct callgrind_name spelled)
{
    struct profile *profile = reader->import->profile;
    module_id module = import_module(reader->import, known_text(profile, spelled.object));
    struct slice name = known_text(profile, spelled.name);
    /* Valgrind adds the level of recursion, and on request the callers: "fib'2", "f'g'main". */
    if (reader->is_valgrinds)
        text_cut(name, "'", &name, NULL);
    uint64_t address;
    if (module && !reader->is_own && text_to_address(name, &address))
        return profile_intern_unnamed_function(profile, module, address);
    return import_function(reader->import, module, name, reader->is_own ? NAME_AS_WRITTEN : NAME_NATIVE,
                           known_text(profile, spelled.file), 0);
}

/* A function that is only ever called, as when a call names the wrong file, stands for the one of its name that has
 * costs. */
static void name_functions(struct callgrind_reader *reader)
{
    CLEANUP(u64_map_deinit) struct u64_map defined = {0};
    vector_for_each (function, &reader->functions) {
        if (!function->has_costs)
            continue;
        u64_map_insert(&defined, pack_ids(function->name.object, function->name.name))->value = function->stands_for;
        function->id = intern_function(reader, function->name);
    }
    vector_for_each (function, &reader->functions) {
        const struct u64_entry *namesake = u64_map_find(&defined, pack_ids(function->name.object, function->name.name));
        if (!function->has_costs && namesake)
            function->stands_for = (uint32_t)namesake->value;
        else if (!function->has_costs)
            function->id = intern_function(reader, function->name);
    }
}

static location_id intern_place(struct callgrind_reader *reader, struct callgrind_place place)
{
    struct profile *profile = reader->import->profile;
    function_id function = reader->functions.items[place.function].id;
    struct symbol symbol = {0, function, known_text(profile, place.file).size ? place.file : 0, place.line};
    return profile_intern_location(profile, profile->functions.items[function].module, place.address,
                                   profile_intern_symbol(profile, symbol));
}

static struct error *add_event(struct callgrind_reader *reader, size_t event, thread_id thread)
{
    CLEANUP(call_graph_deinit) struct call_graph graph = {.weights_are_costs = true};
    for (size_t at = 0; at < reader->lines.count; at++) {
        const struct callgrind_line *line = &reader->lines.items[at];
        int64_t cost = reader->sums.items[at * reader->metrics.count + event];
        if (cost && line->callee)
            vector_push(&graph.edges,
                        (struct call_edge){line->place.function, reader->functions.items[line->callee - 1].stands_for,
                                           line->location, cost < 0 ? -(uint64_t)cost : (uint64_t)cost});
        else if (cost)
            vector_push(&graph.costs, (struct self_cost){line->place.function, line->location, cost});
    }
    return call_graph_expand(&graph, reader->import->profile, reader->metrics.items[event], thread);
}

static struct error *add_calls(struct callgrind_reader *reader, thread_id thread)
{
    struct profile *profile = reader->import->profile;
    CLEANUP(call_graph_deinit) struct call_graph graph = {0};
    vector_for_each (line, &reader->lines) {
        if (!line->call_count)
            continue;
        uint32_t callee = reader->functions.items[line->callee - 1].stands_for;
        vector_push(&graph.edges,
                    (struct call_edge){line->place.function, callee, line->location, (uint64_t)line->call_count});
        vector_push(&graph.costs, (struct self_cost){callee, intern_place(reader, (struct callgrind_place){callee}),
                                                     line->call_count});
    }
    return graph.edges.count
               ? call_graph_expand(&graph, profile, import_metric(profile, "calls", UNIT_COUNT, 0), thread)
               : NULL;
}

static struct error *end_part(struct callgrind_reader *reader)
{
    thread_id thread =
        reader->thread.pid || reader->thread.tid ? profile_intern_thread(reader->import->profile, reader->thread) : 0;
    name_functions(reader);
    vector_for_each (line, &reader->lines)
        line->location = intern_place(reader, line->place);
    /* sear's own files count no calls. */
    bool counts_calls = !reader->is_own;
    for (size_t event = 0; event < reader->metrics.count; event++) {
        counts_calls &= !slice_is(profile_slice(reader->import->profile, reader->metrics.items[event]->name), "calls");
        TRY(add_event(reader, event, thread));
    }
    if (counts_calls)
        TRY(add_calls(reader, thread));
    clear_part(reader);
    return NULL;
}

static void callgrind_reader_deinit(struct callgrind_reader *reader)
{
    clear_part(reader);
    vector_deinit(&reader->metrics);
    u64_map_deinit(&reader->names);
    u64_map_deinit(&reader->long_names);
}

static bool parse_number(struct slice word, uint64_t *number)
{
    return slice_to_u64(word, 10, number) || text_to_address(word, number);
}

static bool parse_relative(struct slice word, uint64_t last, uint64_t *number)
{
    *number = last;
    if (slice_is(word, "*"))
        return true;
    bool is_added = text_take_prefix(&word, "+"), is_subtracted = !is_added && text_take_prefix(&word, "-");
    if (!parse_number(word, number))
        return false;
    *number = is_added ? last + *number : is_subtracted ? last - *number : *number;
    return true;
}

/* Xdebug writes negative costs, and a few tools relative ones, which show themselves by a `*` or a `+`. */
static bool parse_costs(struct callgrind_reader *reader, struct slice rest)
{
    for (size_t event = 0; event < reader->metrics.count; event++) {
        struct slice word = text_take_word(&rest);
        uint64_t cost = 0;
        reader->costs_are_relative |= word.size && (word.data[0] == '*' || word.data[0] == '+');
        if (word.size && !slice_is(word, ".") &&
            !parse_relative(word, reader->costs_are_relative ? (uint64_t)reader->last_costs[event] : 0, &cost))
            return false;
        if (word.size && is_digit(word.data[0]) && cost > INT64_MAX)
            return false;
        reader->costs[event] = (int64_t)cost;
    }
    memcpy(reader->last_costs, reader->costs, reader->metrics.count * sizeof(int64_t));
    return true;
}

static struct error *read_cost_line(struct callgrind_reader *reader, struct slice line)
{
    struct slice rest = line;
    uint64_t positions[MAX_POSITIONS] = {0};
    bool is_call = reader->in_call, is_valid = reader->metrics.count;
    reader->in_call = false;
    for (size_t column = 0; column < reader->position_count; column++)
        is_valid = is_valid && parse_relative(text_take_word(&rest), reader->positions[column], &positions[column]);
    if (!is_valid || !parse_costs(reader, rest)) {
        import_skip_line(reader->import, line,
                         reader->metrics.count ? "not a line of costs" : "costs before any events: line");
        return NULL;
    }
    memcpy(reader->positions, positions, sizeof positions);
    reader->has_totals = false;
    reader->node = reader->node ?: 1 + find_function(reader, reader->function, true);
    struct callgrind_place place = {
        .function = reader->node - 1,
        .file = reader->file,
        .line = reader->line_column < 0 ? 0 : (uint32_t)positions[reader->line_column],
        .address = reader->address_column < 0 ? 0 : positions[reader->address_column],
    };
    if (!is_call)
        return add_own_costs(reader, place);
    add_call(reader, place);
    return NULL;
}

/* "name", "(1) name" or "(1)". */
static string_id read_name(struct callgrind_reader *reader, enum name_table table, struct slice text)
{
    struct slice digits, rest;
    uint32_t number;
    text = slice_trim(text);
    if (!slice_starts_with(text, "(") || !text_cut(slice_skip(text, 1), ")", &digits, &rest) ||
        !text_to_u32(digits, &number))
        return profile_intern(reader->import->profile, text);
    struct u64_entry *entry = u64_map_insert(&reader->names, pack_ids(table, number));
    if (rest.size)
        entry->value = profile_intern(reader->import->profile, slice_trim(rest));
    if (!entry->value)
        import_skip_line(reader->import, text, "a name is used before it is defined");
    return (string_id)entry->value;
}

static bool read_body_line(struct callgrind_reader *reader, struct slice key, struct slice value)
{
    string_id ignored;
    const struct {
        const char *key;
        enum name_table table;
        string_id *name;
    } specifications[] = {
        {"fn", FUNCTION_NAMES, &reader->function.name},
        {"cfn", FUNCTION_NAMES, &reader->callee.name},
        {"fl", FILE_NAMES, &reader->file},
        {"fi", FILE_NAMES, &reader->file},
        {"fe", FILE_NAMES, &reader->file},
        {"cfi", FILE_NAMES, &reader->callee.file},
        {"cfl", FILE_NAMES, &reader->callee.file},
        {"ob", OBJECT_NAMES, &reader->function.object},
        {"cob", OBJECT_NAMES, &reader->callee.object},
        {"jfi", FILE_NAMES, &ignored},
        {"jfn", FUNCTION_NAMES, &ignored},
        {"frfn", FUNCTION_NAMES, &ignored},
    };
    if (slice_is(key, "calls")) {
        if (!parse_number(text_take_word(&value), &reader->call_count))
            reader->call_count = 0;
        return reader->in_call = true;
    }
    for (size_t at = 0; at < ARRAY_COUNT(specifications); at++) {
        if (!slice_is(key, specifications[at].key))
            continue;
        *specifications[at].name = read_name(reader, specifications[at].table, value);
        if (slice_is(key, "fn")) {
            reader->function.file = reader->file;
            reader->node = 0;
        }
        return true;
    }
    return slice_is(key, "jump") || slice_is(key, "jcnd") || slice_is(key, "rec");
}

/* sear gives each event the long name "NAME [UNIT]". */
static struct error *read_events(struct callgrind_reader *reader, struct slice names)
{
    struct profile *profile = reader->import->profile;
    reader->metrics.count = 0;
    for (struct slice name; (name = text_take_word(&names)).size;) {
        const struct u64_entry *long_name = u64_map_find(&reader->long_names, profile_intern(profile, name));
        struct slice spelling = SLICE("");
        if (long_name && text_cut_last(profile_slice(profile, (string_id)long_name->value), " [", &name, &spelling))
            text_take_suffix(&spelling, "]");
        struct foreign_unit unit = foreign_unit_find(spelling);
        struct metric *metric;
        TRY(foreign_metric(profile, name, unit, 0, &metric));
        TRY(metric_raise_scale(metric, (uint32_t)MAX(0, -unit.places)));
        if (reader->metrics.count == LIMIT_METRICS)
            return error_create(ERROR_BAD_INPUT, "there are more events than the limit of %d", LIMIT_METRICS);
        vector_push(&reader->metrics, metric);
    }
    return NULL;
}

static struct error *read_positions(struct callgrind_reader *reader, struct slice names)
{
    reader->address_column = reader->line_column = -1;
    reader->position_count = 0;
    for (struct slice name; (name = text_take_word(&names)).size; reader->position_count++) {
        if (reader->position_count == MAX_POSITIONS)
            return error_create(ERROR_BAD_INPUT, "there are more positions than instr, bb and line");
        if (slice_is(name, "instr"))
            reader->address_column = (int)reader->position_count;
        else if (slice_is(name, "line"))
            reader->line_column = (int)reader->position_count;
    }
    return NULL;
}

static void check_totals(struct callgrind_reader *reader, struct slice totals)
{
    uint64_t stated;
    reader->has_totals = true;
    if (parse_number(text_take_word(&totals), &stated) && stated != reader->first_total)
        import_warn(reader->import,
                    "line %" PRIu64 ": the total is given as %" PRIu64 ", but the costs sum to %" PRIu64,
                    input_line_number(reader->import->input), stated, reader->first_total);
}

static struct error *read_header_line(struct callgrind_reader *reader, struct slice key, struct slice value)
{
    struct profile *profile = reader->import->profile;
    struct slice name, long_name;
    if (slice_is(key, "part") || slice_is(key, "thread") || slice_is(key, "pid") || slice_is(key, "events"))
        TRY(end_part(reader));
    if (slice_is(key, "events"))
        return read_events(reader, value);
    if (slice_is(key, "positions"))
        return read_positions(reader, value);
    if (slice_is(key, "totals")) {
        check_totals(reader, value);
    } else if (slice_is(key, "pid")) {
        text_to_u32(value, &reader->thread.pid);
    } else if (slice_is(key, "thread") && text_to_u32(value, &reader->thread.tid)) {
        AUTO_FREE char *thread_name = string_printf("thread-%u", reader->thread.tid);
        reader->thread.name = profile_intern_string(profile, thread_name);
    } else if (slice_is(key, "cmd")) {
        profile->run.command = profile_intern(profile, value);
        profile->run.title = reader->thread.process_name =
            profile_intern(profile, slice_basename(text_take_word(&value)));
    } else if (slice_is(key, "creator")) {
        reader->is_valgrinds = slice_starts_with(value, "callgrind");
        reader->is_own = slice_starts_with(value, "sear");
    } else if (slice_is(key, "event") && reader->is_own && text_cut(value, " : ", &name, &long_name)) {
        u64_map_insert(&reader->long_names, profile_intern(profile, name))->value = profile_intern(profile, long_name);
    }
    return NULL;
}

static struct error *read_line(struct callgrind_reader *reader, struct slice line)
{
    if (!line.size || line.data[0] == '#')
        return NULL;
    if (is_digit(line.data[0]) || line.data[0] == '+' || line.data[0] == '-' || line.data[0] == '*')
        return read_cost_line(reader, line);
    size_t size = 0;
    while (size < line.size && line.data[size] >= 'a' && line.data[size] <= 'z')
        size++;
    struct slice key = slice_take(line, size), mark = slice_take(slice_skip(line, size), 1),
                 value = slice_trim(slice_skip(line, size + 1));
    if (slice_is(mark, ":"))
        return read_header_line(reader, key, value);
    /* Text above the header is another tool's. Xdebug starts each run that it appends with a line of `=`. */
    if (!(slice_is(mark, "=") && read_body_line(reader, key, value)) && reader->metrics.count &&
        !slice_starts_with(line, "===="))
        import_skip_line(reader->import, line, "not a line of the callgrind format");
    return NULL;
}

struct error *callgrind_read(struct import *import)
{
    CLEANUP(callgrind_reader_deinit)
    struct callgrind_reader reader = {import, .position_count = 1, .address_column = -1};
    for (struct slice line; input_next_line(import->input, &line);)
        TRY(import_at_line(import, read_line(&reader, slice_trim(line))));
    if (!reader.metrics.count)
        return import_at_line(import, error_create(ERROR_BAD_INPUT, "the file ends without an events: line"));
    if (reader.in_call || ((reader.is_valgrinds || reader.is_own) && !reader.has_totals))
        import_mark_cut(import, "it ends at line %" PRIu64 ", before its totals", input_line_number(import->input));
    return import_at_line(import, end_part(&reader));
}

enum match callgrind_detect(struct slice start)
{
    if (slice_starts_with(slice_trim(start), "# callgrind format"))
        return MATCH_CERTAIN;
    bool has_events = false;
    for (struct slice line; line_take(&start, &line);) {
        line = slice_trim(line);
        has_events |= slice_starts_with(line, "events:");
        if (slice_starts_with(line, "creator: callgrind") ||
            (has_events && (slice_starts_with(line, "fn=") || slice_starts_with(line, "summary:"))))
            return MATCH_CERTAIN;
    }
    return has_events ? MATCH_WEAK : MATCH_NONE;
}
