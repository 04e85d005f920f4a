/* The Firefox Profiler's formats: Gecko's, and the processed one that samply writes too. Tables refer to one another in
 * any order, so the whole document is read first. Versions are told apart by the tables and columns that they have. */
#include <ctype.h>

#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"
#include "formats/import/json/json_reader.h"
#include "formats/import/mapped_code.h"
#include "formats/import/timelines/spans.h"
#include "formats/import/timelines/track_origin.h"
#include "formats/text/scan.h"

enum { MS_TO_NS = 6, NEWEST_KNOWN_VERSION = 77 };

/* From versions 71 and 75 on, flags say which cells of a frame or a function mean anything. */
enum { FRAME_IS_INLINED = 1 << 0, FRAME_HAS_ADDRESS = 1 << 1, FRAME_HAS_LINE = 1 << 4 };
enum { FUNCTION_HAS_RESOURCE = 1 << 2, FUNCTION_HAS_SOURCE = 1 << 3, FUNCTION_HAS_LINE = 1 << 4 };

enum { BREAKPAD_GUID_DIGITS = 32, RESOURCE_LIBRARY = 1 };

enum marker_phase { PHASE_INSTANT, PHASE_INTERVAL, PHASE_START, PHASE_END };

/* A column of a table: in the processed format an array, and in Gecko's a place in each row. */
struct firefox_column {
    const struct json_value *array;
    int64_t place; /* -1 in the processed format */
};

static struct firefox_column firefox_column(const struct json_value *table, const char *name)
{
    if (!json_has(table, "schema"))
        return (struct firefox_column){json_member(table, name), -1};
    int64_t place = json_member_integer(json_member(table, "schema"), name, -1);
    return (struct firefox_column){json_member(table, place < 0 ? "" : "data"), place};
}

static size_t firefox_length(struct firefox_column column)
{
    return json_length(column.array);
}

static const struct json_value *firefox_cell(struct firefox_column column, int64_t row)
{
    const struct json_value *item = json_item(column.array, (uint64_t)row);
    return column.place < 0 ? item : json_item(item, (uint64_t)column.place);
}

/* A profile, or in Gecko's format one of its processes. */
struct firefox_process {
    struct import *import;
    const struct json_value *json;
    int64_t start_ns; /* from that of the whole profile */
    struct mapped_code code;
    u32_vector shared_stacks;
};

/* A thread; or `shared`, which has only some of a thread's tables. */
struct firefox_thread {
    const struct firefox_process *process;
    const struct json_value *json, *strings;
    struct mapped_code *code; /* library N is mapping N + 1 */
    bool is_own;              /* sear wrote it, so its names are display names */
    thread_id id;
    const u32_vector *stacks;
};

struct firefox_frame {
    bool is_read, is_inlined;
    location_id as_leaf, as_caller;
};

/* A Breakpad ID is the first 16 bytes of the build ID, with three fields swapped. The file at `path` gives the rest. */
static char *build_id_from_breakpad(struct slice breakpad, struct slice path)
{
    static const uint8_t order[BREAKPAD_GUID_DIGITS / 2] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char start[BREAKPAD_GUID_DIGITS + 1] = "";
    for (size_t at = 0; at < BREAKPAD_GUID_DIGITS && breakpad.size >= BREAKPAD_GUID_DIGITS; at++)
        start[at] = (char)tolower((unsigned char)breakpad.data[2 * order[at / 2] + at % 2]);
    AUTO_FREE char *file = memory_copy_text(path.data, path.size);
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    if (start[0])
        error_destroy(debug_search_find_binary(NULL, file, "", &image));
    const char *whole = image ? elf_image_facts(image)->build_id : "";
    return memory_copy_string(slice_starts_with(slice_from_string(whole), start) ? whole : start);
}

/* Adds a mapping for each library of a profile, a process or, in old versions, a thread. */
static void add_libraries(struct mapped_code *code, const struct json_value *libraries)
{
    for (size_t at = 0; at < json_length(libraries); at++) {
        const struct json_value *library = json_item(libraries, at);
        struct foreign_mapping mapping = {json_member_text(library, "path"), json_member_text(library, "codeId"),
                                          .is_relative = true};
        if (!mapping.path.size)
            mapping.path = json_member_text(library, "name");
        AUTO_FREE char *build_id = mapping.build_id.size
                                       ? memory_copy_text(mapping.build_id.data, mapping.build_id.size)
                                       : build_id_from_breakpad(json_member_text(library, "breakpadId"), mapping.path);
        for (char *digit = build_id; *digit; digit++)
            *digit = (char)tolower((unsigned char)*digit);
        mapping.build_id = slice_from_string(build_id);
        mapping.start =
            (uint64_t)json_member_integer(library, "start", 0) - (uint64_t)json_member_integer(library, "offset", 0);
        mapping.end = (uint64_t)json_member_integer(library, "end", 0);
        mapped_code_add(code, mapping);
    }
}

static struct slice string_at(const struct firefox_thread *thread, int64_t index)
{
    return json_as_text(json_item(thread->strings, (uint64_t)index));
}

/* -1 for null, and for a cell whose flag is clear. */
static int64_t read_cell(const struct json_value *table, const char *name, int64_t row, int64_t flag)
{
    bool is_set = !flag || (json_as_integer(firefox_cell(firefox_column(table, "flags"), row), -1) & flag);
    return is_set ? json_as_integer(firefox_cell(firefox_column(table, name), row), -1) : -1;
}

/* "0x7f12", "name (in library) + 12", "name (url:line:column)" or a label. */
static void read_gecko_frame(const struct firefox_thread *thread, const struct json_value *table, int64_t row,
                             struct firefox_frame *frame)
{
    struct import *import = thread->code->import;
    struct slice text = string_at(thread, read_cell(table, "location", row, 0)), name, rest, inside;
    uint64_t address;
    if (text_to_address(text, &address)) {
        uint32_t mapping = mapped_code_find(thread->code, address);
        frame->as_leaf = mapped_code_locate(thread->code, mapping, address);
        frame->as_caller = mapped_code_locate(thread->code, mapping, address - (mapping != 0));
        return;
    }
    struct foreign_frame named = {text, NAME_AS_WRITTEN, .line = (uint32_t)MAX(read_cell(table, "line", row, 0), 0)};
    if (text_cut_last(text, " (in ", &name, &rest) && text_cut_last(rest, ")", &inside, NULL)) {
        named = (struct foreign_frame){name, NAME_NATIVE, import_module(import, inside), .line = named.line};
    } else if (text_cut_last(text, " (", &name, &inside) && text_cut_last(inside, ")", &inside, NULL) &&
               slice_find(inside, "/")) {
        uint32_t line = 0;
        while (text_to_place(inside, &inside, &line))
            continue;
        named = (struct foreign_frame){name, NAME_AS_WRITTEN, .file = inside, .line = named.line ?: line};
    }
    frame->as_leaf = frame->as_caller = import_frame(import, named);
}

static void read_processed_frame(const struct firefox_thread *thread, const struct json_value *table, int64_t row,
                                 struct firefox_frame *frame)
{
    struct import *import = thread->code->import;
    const struct json_value *functions = json_member(thread->json, "funcTable"),
                            *resources = json_member(thread->json, "resourceTable"),
                            *sources = json_member(json_member(thread->process->json, "shared"), "sources");
    int64_t function = read_cell(table, "func", row, 0),
            resource = read_cell(functions, "resource", function, FUNCTION_HAS_RESOURCE);
    int64_t library = MAX(read_cell(table, "lib", row, FRAME_HAS_ADDRESS), read_cell(resources, "lib", resource, 0));
    uint32_t mapping = library >= 0 && (size_t)library < thread->code->mappings.count ? (uint32_t)library + 1 : 0;
    int64_t address = read_cell(table, "address", row, FRAME_HAS_ADDRESS);
    int64_t file =
        json_has(functions, "source")
            ? read_cell(sources, "filename", read_cell(functions, "source", function, FUNCTION_HAS_SOURCE), 0)
            : read_cell(functions, "fileName", function, 0);
    int64_t line = read_cell(table, "line", row, FRAME_HAS_LINE);
    struct foreign_frame named = {
        .name = string_at(thread, read_cell(functions, "name", function, 0)),
        .style = thread->is_own ? NAME_AS_WRITTEN : NAME_NATIVE,
        .module = mapped_code_module(thread->code, mapping),
        .address = (uint64_t)MAX(address, 0),
        .file = string_at(thread, file),
        .line = (uint32_t)MAX(0, line >= 0 ? line : read_cell(functions, "lineNumber", function, FUNCTION_HAS_LINE)),
    };
    if (!named.module && read_cell(resources, "type", resource, 0) == RESOURCE_LIBRARY)
        named.module = import_module(import, string_at(thread, read_cell(resources, "name", resource, 0)));
    if (!named.module)
        named.style = NAME_AS_WRITTEN;

    /* An address that is not yet named is its own name. In old versions it is no column. */
    uint64_t stated;
    if (mapping && !thread->is_own && text_to_address(named.name, &stated))
        frame->as_leaf =
            mapped_code_locate(thread->code, mapping,
                               mapped_code_start(thread->code, mapping) + (address >= 0 ? (uint64_t)address : stated));
    else
        frame->as_leaf = import_frame(import, named);
    frame->as_caller = frame->as_leaf;
    frame->is_inlined = json_has(table, "flags") ? read_cell(table, "flags", row, 0) & FRAME_IS_INLINED
                                                 : read_cell(table, "inlineDepth", row, 0) > 0;
}

/* Replaces the last location of `outer` with one that has `frame` inlined into it. */
static stack_id add_inlined(struct profile *profile, stack_id outer, location_id frame)
{
    struct stack node = profile->stacks.items[outer];
    struct location location = profile->locations.items[node.location];
    struct symbol symbol = profile->symbols.items[profile->locations.items[frame].symbol];
    if (!location.symbol || !symbol.function)
        return profile_intern_stack(profile, outer, frame);
    symbol.inlined_into = location.symbol;
    return profile_intern_stack(
        profile, node.parent,
        profile_intern_location(profile, location.module, location.address, profile_intern_symbol(profile, symbol)));
}

/* Fills `stacks` with the stack of each row of the stack table. */
static struct error *read_stacks(const struct firefox_thread *thread, u32_vector *stacks)
{
    struct profile *profile = thread->code->import->profile;
    const struct json_value *table = json_member(thread->json, "stackTable"),
                            *frame_table = json_member(thread->json, "frameTable");
    bool is_gecko = json_has(frame_table, "schema");
    struct firefox_column frame_rows = firefox_column(table, "frame"), prefixes = firefox_column(table, "prefix"),
                          offsets = firefox_column(table, "prefixOffset");
    size_t frame_count = firefox_length(firefox_column(frame_table, is_gecko ? "location" : "func"));
    AUTO_FREE struct firefox_frame *frames = memory_new_array(struct firefox_frame, frame_count + 1);
    AUTO_FREE stack_id *as_callers = memory_new_array(stack_id, firefox_length(frame_rows) + 1);

    for (int64_t row = 0; (size_t)row < firefox_length(frame_rows); row++) {
        int64_t offset = json_as_integer(firefox_cell(offsets, row), 0),
                index = json_as_integer(firefox_cell(frame_rows, row), -1);
        int64_t prefix = offset ? row - MAX(offset, 0) : json_as_integer(firefox_cell(prefixes, row), -1);
        if (prefix >= row || prefix < -1 || index < 0 || (size_t)index >= frame_count)
            return json_error(table, "stack %lld has a %s that is not defined before it", (long long)row,
                              prefix >= row || prefix < -1 ? "prefix" : "frame");
        struct firefox_frame *frame = &frames[index];
        if (!frame->is_read)
            (is_gecko ? read_gecko_frame : read_processed_frame)(thread, frame_table, index, frame);
        frame->is_read = true;
        stack_id outer = prefix < 0 ? 0 : as_callers[prefix];
        stack_id stack = frame->is_inlined ? add_inlined(profile, outer, frame->as_leaf)
                                           : profile_intern_stack(profile, outer, frame->as_leaf);
        as_callers[row] =
            frame->as_caller == frame->as_leaf ? stack : profile_intern_stack(profile, outer, frame->as_caller);
        vector_push(stacks, stack);
    }
    return NULL;
}

/* Where a table's values are, and which metric they go to. */
struct firefox_values {
    const struct json_value *table;
    struct firefox_column column; /* where it is empty, each row counts 1 */
    int places;
    struct metric *metric;
    bool counts_samples, skips_frees;
};

static struct error *read_values(const struct firefox_thread *thread, struct firefox_values values)
{
    struct firefox_column stacks = firefox_column(values.table, "stack"), times = firefox_column(values.table, "time"),
                          deltas = firefox_column(values.table, "timeDeltas");
    int64_t time_ns = 0;
    for (size_t at = 0; at < firefox_length(stacks); at++) {
        int64_t delta_ns, stack = json_as_integer(firefox_cell(stacks, at), -1), whole;
        if (json_as_time(firefox_cell(deltas, at), MS_TO_NS, &delta_ns))
            time_ns = json_time_add(time_ns, delta_ns);
        else
            json_as_time(firefox_cell(times, at), MS_TO_NS, &time_ns);
        if (stack >= (int64_t)thread->stacks->count)
            return json_error(values.table, "sample %zu has stack %lld, which is not defined", at, (long long)stack);
        struct decimal value = {1, 0};
        if (firefox_length(values.column) && (!json_as_decimal(firefox_cell(values.column, at), &value) ||
                                              !value.digits || (values.skips_frees && value.digits < 0)))
            continue;
        value = decimal_shift(value, values.places);
        struct row row = {json_time_add(thread->process->start_ns, time_ns), thread->id,
                          stack < 0 ? 0 : thread->stacks->items[stack], .samples = 1};
        bool is_whole = decimal_round(value, &whole);
        if (is_whole && values.places)
            value = (struct decimal){whole};
        if (is_whole && values.counts_samples && whole > 0)
            row.samples = (uint64_t)whole;
        TRY(json_locate(values.table, import_add_decimal(values.metric, row, value)));
    }
    return NULL;
}

static struct error *read_samples(const struct firefox_thread *thread)
{
    struct profile *profile = thread->process->import->profile;
    const struct json_value *table = json_member(thread->json, "samples");
    struct slice type = json_member_text(table, "weightType");
    bool is_time = slice_is(type, "tracing-ms"), is_bytes = slice_is(type, "bytes");
    struct firefox_values values = {table, firefox_column(table, "weight"), is_time ? MS_TO_NS : 0,
                                    .counts_samples = !is_time && !is_bytes};
    TRY(track_origin_metric(profile, thread->json, true, &values.metric));
    if (!values.metric)
        values.metric = is_time    ? import_metric(profile, "time", UNIT_NANOSECONDS, METRIC_TIMED)
                        : is_bytes ? import_metric(profile, "bytes", UNIT_BYTES, METRIC_TIMED)
                                   : import_metric(profile, "samples", UNIT_COUNT, METRIC_TIMED);
    TRY(read_values(thread, values));

    /* On Windows, Firefox counts "variable CPU cycles". */
    struct foreign_unit unit = foreign_unit_find(
        json_member_text(json_member(json_member(thread->process->json, "meta"), "sampleUnits"), "threadCPUDelta"));
    struct firefox_values cpu = {table, firefox_column(table, "threadCPUDelta"), unit.places};
    if (!firefox_length(cpu.column) || thread->is_own)
        return NULL;
    bool is_cpu_time = slice_is(unit.name, UNIT_NANOSECONDS);
    TRY(foreign_metric(profile, is_cpu_time ? SLICE("cpu") : SLICE("cycles"), is_cpu_time ? unit : FOREIGN_COUNT,
                       METRIC_TIMED, &cpu.metric));
    return read_values(thread, cpu);
}

static struct error *read_allocations(const struct firefox_thread *thread, const char *key, const char *name)
{
    const struct json_value *table = json_member(thread->json, key);
    struct firefox_values values = {table, firefox_column(table, "weight"), .skips_frees = true};
    if (!firefox_length(values.column))
        return NULL;
    values.metric = import_metric(thread->process->import->profile, name, UNIT_BYTES, METRIC_TIMED | METRIC_ESTIMATED);
    return read_values(thread, values);
}

static void read_markers(const struct firefox_thread *thread)
{
    struct profile *profile = thread->process->import->profile;
    const struct json_value *table = json_member(thread->json, "markers");
    struct firefox_column names = firefox_column(table, "name"), phases = firefox_column(table, "phase"),
                          ends = firefox_column(table, "endTime");
    struct firefox_column starts = firefox_column(table, firefox_length(phases) ? "startTime" : "time");
    CLEANUP(open_spans_deinit) struct open_spans begun = {0};
    for (size_t at = 0; at < firefox_length(names); at++) {
        string_id name = profile_intern(profile, string_at(thread, json_as_integer(firefox_cell(names, at), -1)));
        int64_t start_ns = 0, end_ns = 0, phase = json_as_integer(firefox_cell(phases, at), PHASE_INSTANT);
        json_as_time(firefox_cell(starts, at), MS_TO_NS, &start_ns);
        json_as_time(firefox_cell(ends, at), MS_TO_NS, &end_ns);
        start_ns = json_time_add(thread->process->start_ns, start_ns);
        end_ns = json_time_add(thread->process->start_ns, end_ns);
        if (phase == PHASE_INSTANT)
            import_marker(profile, thread->id, name, start_ns);
        else if (phase == PHASE_START)
            open_spans_start(&begun, name, start_ns);
        else if (phase == PHASE_INTERVAL || open_spans_end(&begun, name, &start_ns))
            import_span(profile, thread->id, name, start_ns, end_ns);
    }
}

/* samply tells a reused id from the first with a suffix: "123.1". */
static uint32_t read_id(const struct json_value *id)
{
    return id->type == JSON_STRING ? (uint32_t)strtoul(id->text, NULL, 10) : (uint32_t)json_as_integer(id, 0);
}

static thread_id add_thread(struct profile *profile, const struct json_value *json)
{
    if (json_has(json, "sear"))
        return track_origin_thread(profile, json);
    struct thread thread = {read_id(json_member(json, "pid")), read_id(json_member(json, "tid")),
                            profile_intern(profile, json_member_text(json, "name")),
                            profile_intern(profile, json_member_text(json, "processName"))};
    return profile_add_thread(profile, thread);
}

static const struct json_value *find_strings(const struct json_value *thread, const struct json_value *shared)
{
    if (json_has(thread, "stringArray") || json_has(thread, "stringTable"))
        return json_member(thread, json_has(thread, "stringArray") ? "stringArray" : "stringTable");
    return json_member(shared, "stringArray");
}

static struct error *read_thread(struct firefox_process *process, const struct json_value *json)
{
    const struct json_value *shared = json_member(process->json, "shared");
    CLEANUP(vector_deinit) u32_vector own_stacks = {0};
    CLEANUP(mapped_code_deinit) struct mapped_code own_code = {process->import};
    add_libraries(&own_code, json_member(json, "libs"));
    struct firefox_thread thread = {process, json, find_strings(json, shared),
                                    own_code.mappings.count ? &own_code : &process->code, json_has(json, "sear")};
    if (thread.strings->type != JSON_ARRAY)
        return json_error(json, "a thread has no strings");
    TRY(read_stacks(&thread, &own_stacks));

    thread.id = add_thread(process->import->profile, json);
    thread.stacks = json_has(json, "stackTable") ? &own_stacks : &process->shared_stacks;
    TRY(read_samples(&thread));
    TRY(read_allocations(&thread, "nativeAllocations", "native-allocations"));
    TRY(read_allocations(&thread, "jsAllocations", "js-allocations"));
    read_markers(&thread);
    return NULL;
}

static void firefox_process_deinit(struct firefox_process *process)
{
    mapped_code_deinit(&process->code);
    vector_deinit(&process->shared_stacks);
}

static struct error *read_process(struct import *import, const struct json_value *json)
{
    CLEANUP(firefox_process_deinit) struct firefox_process process = {import, json, .code.import = import};
    int64_t start_unix_ns;
    if (json_as_time(json_member(json_member(json, "meta"), "startTime"), MS_TO_NS, &start_unix_ns))
        process.start_ns = start_unix_ns - import->profile->run.start_unix_ns;
    add_libraries(&process.code, json_member(json, "libs"));
    const struct json_value *shared = json_member(json, "shared"), *threads = json_member(json, "threads");
    struct firefox_thread common = {&process, shared, json_member(shared, "stringArray"), &process.code};
    TRY(read_stacks(&common, &process.shared_stacks));
    for (size_t at = 0; at < json_length(threads); at++)
        TRY(read_thread(&process, json_item(threads, at)));
    return NULL;
}

static struct error *read_processes(struct import *import, const struct json_value *root)
{
    CLEANUP(vector_deinit) VECTOR(const struct json_value *) waiting = {0};
    vector_push(&waiting, root);
    for (size_t next = 0; next < waiting.count; next++) {
        const struct json_value *children = json_member(waiting.items[next], "processes");
        TRY(read_process(import, waiting.items[next]));
        for (size_t at = 0; at < json_length(children); at++)
            vector_push(&waiting, json_item(children, at));
    }
    return NULL;
}

struct error *firefox_read(struct import *import)
{
    struct profile *profile = import->profile;
    CLEANUP(json_document_deinit) struct json_document document = {0};
    TRY(json_document_read(&document, import, NULL, NULL));
    const struct json_value *meta = json_member(&document.root, "meta");
    if (!document.is_cut && !json_has(&document.root, "threads"))
        return json_error(&document.root, "there is no list of threads");
    int64_t version = json_member_integer(meta, "preprocessedProfileVersion", 0);
    if (version > NEWEST_KNOWN_VERSION)
        import_warn(import, "its version, %lld, is newer than %d, the last that sear knows; check the result",
                    (long long)version, NEWEST_KNOWN_VERSION);
    profile->run.title = profile_intern(profile, json_member_text(meta, "product"));
    json_as_time(json_member(meta, "startTime"), MS_TO_NS, &profile->run.start_unix_ns);

    /* A cut leaves the last thread without some of its tables. Those before it stand. */
    struct error *error = read_processes(import, &document.root);
    if (!document.is_cut)
        TRY(error);
    error_destroy(error);
    profile_finish(profile);
    if (profile->run.start_unix_ns)
        profile->run.start_unix_ns = json_time_add(profile->run.start_unix_ns, profile->run.start_ns);
    return NULL;
}

enum match firefox_detect(struct slice start)
{
    start = json_find_start(start);
    if (json_first_character(start) != '{')
        return MATCH_NONE;
    if (slice_find(start, "\"preprocessedProfileVersion\""))
        return MATCH_CERTAIN;
    bool has_meta = slice_find(start, "\"meta\"") && slice_find(start, "\"interval\"");
    return has_meta || slice_find(start, "\"breakpadId\"") || slice_find(start, "\"stackTable\"") ||
                   slice_find(start, "\"frameTable\"")
               ? MATCH_LIKELY
               : MATCH_NONE;
}
