#include "profile/schema.h"

/* Within a format version, columns are only ever added at the end of a table. */
#define COLUMN(field, coding, range, ...)                                                                              \
    {                                                                                                                  \
#field, offsetof(ROW, field), sizeof(((ROW *)0)->field), CODING_##coding, RANGE_##range, __VA_ARGS__           \
    }

#define ROW struct module
static const struct schema_column modules[] = {
    COLUMN(path, DELTA, STRING),
    COLUMN(name, DELTA, STRING),
    COLUMN(build_id, PLAIN, STRING),
    COLUMN(kind, PLAIN, BELOW, MODULE_KIND_COUNT),
};
#undef ROW

#define ROW struct function
static const struct schema_column functions[] = {
    COLUMN(module, PLAIN, MODULE), COLUMN(linkage_name, DELTA, STRING),
    COLUMN(name, DELTA, STRING),   COLUMN(file, DELTA, STRING),
    COLUMN(line, PLAIN, ANY),      COLUMN(flags, PLAIN, ANY),
};
#undef ROW

#define ROW struct symbol
static const struct schema_column symbols[] = {
    COLUMN(inlined_into, BACK, ANY),
    COLUMN(function, DELTA, FUNCTION),
    COLUMN(file, DELTA, STRING),
    COLUMN(line, PLAIN, ANY),
};
#undef ROW

#define ROW struct location
static const struct schema_column locations[] = {
    COLUMN(address, DELTA, ANY),
    COLUMN(module, PLAIN, MODULE),
    COLUMN(symbol, DELTA, SYMBOL),
    COLUMN(born_named, PLAIN, BELOW, 2),
};
#undef ROW

#define ROW struct naming_row
static const struct schema_column names[] = {
    COLUMN(location, DELTA, LOCATION),
    COLUMN(symbol, DELTA, SYMBOL),
};
#undef ROW

#define ROW struct thread_row
static const struct schema_column threads[] = {
    COLUMN(id, DELTA, ANY),
    COLUMN(thread.pid, DELTA, ANY),
    COLUMN(thread.tid, DELTA, ANY),
    COLUMN(thread.name, PLAIN, STRING),
    COLUMN(thread.process_name, PLAIN, STRING),
    COLUMN(thread.start_ns, DELTA, TIME),
    COLUMN(thread.end_ns, DELTA, TIME),
};

static const struct schema_column thread_labels[] = {
    COLUMN(id, DELTA, THREAD),
    COLUMN(thread.labels, PLAIN, LABELS),
};
#undef ROW

#define ROW struct label
static const struct schema_column labels[] = {
    COLUMN(rest, BACK, ANY),
    COLUMN(key, PLAIN, STRING),
    COLUMN(kind, PLAIN, BELOW, LABEL_KIND_COUNT),
    COLUMN(value, DELTA, ANY),
};
#undef ROW

#define ROW struct metric_row
static const struct schema_column metrics[] = {
    COLUMN(id, PLAIN, ANY),      COLUMN(name, PLAIN, STRING),
    COLUMN(unit, PLAIN, STRING), COLUMN(scale, PLAIN, BELOW, METRIC_MAX_SCALE + 1),
    COLUMN(flags, PLAIN, ANY),
};
#undef ROW

#define ROW struct span_kind
static const struct schema_column span_kinds[] = {
    COLUMN(name, PLAIN, STRING),
    COLUMN(file, PLAIN, STRING),
    COLUMN(line, PLAIN, ANY),
    COLUMN(category, PLAIN, BELOW, SPAN_CATEGORY_COUNT),
};
#undef ROW

#define ROW struct span
static const struct schema_column spans[] = {
    COLUMN(start_ns, DELTA, TIME), COLUMN(duration_ns, PLAIN, DURATION), COLUMN(kind, PLAIN, SPAN_KIND),
    COLUMN(thread, PLAIN, THREAD), COLUMN(stack, PLAIN, STACK),          COLUMN(labels, PLAIN, LABELS),
};
#undef ROW

#define ROW struct counter_value
static const struct schema_column counters[] = {
    COLUMN(time_ns, DELTA, TIME),
    COLUMN(value, DELTA, ANY),
    COLUMN(name, PLAIN, STRING),
    COLUMN(thread, PLAIN, THREAD),
};
#undef ROW

#define ROW struct marker
static const struct schema_column markers[] = {
    COLUMN(time_ns, DELTA, TIME),
    COLUMN(kind, PLAIN, BELOW, MARKER_KIND_COUNT),
    COLUMN(thread, PLAIN, THREAD),
    COLUMN(text, PLAIN, STRING),
};
#undef ROW

#define ROW struct code
static const struct schema_column codes[] = {
    COLUMN(module, PLAIN, MODULE),
    COLUMN(function, PLAIN, FUNCTION),
    COLUMN(address, DELTA, ANY),
    COLUMN(bytes, DELTA, STRING),
};
#undef ROW

#define ROW struct code_mark
static const struct schema_column code_marks[] = {
    COLUMN(module, PLAIN, MODULE), COLUMN(kind, PLAIN, BELOW, CODE_MARK_KIND_COUNT),
    COLUMN(address, DELTA, ANY),   COLUMN(symbol, DELTA, SYMBOL),
    COLUMN(name, DELTA, STRING),
};
#undef ROW

#define ROW struct instruction
static const struct schema_column instructions[] = {
    COLUMN(module, PLAIN, MODULE), COLUMN(function, DELTA, FUNCTION),  COLUMN(address, DELTA, ANY),
    COLUMN(size, PLAIN, ANY),      COLUMN(text, DELTA, STRING),        COLUMN(symbol, DELTA, SYMBOL),
    COLUMN(target, PLAIN, ANY),    COLUMN(target_name, PLAIN, STRING),
};
#undef ROW

#define ROW struct source
static const struct schema_column sources[] = {
    COLUMN(path, PLAIN, STRING),   COLUMN(text, DELTA, STRING),       COLUMN(first_line, PLAIN, ANY),
    COLUMN(file_hash, DELTA, ANY), COLUMN(outdated, PLAIN, BELOW, 2),
};
#undef ROW

#define ROW struct note
static const struct schema_column notes[] = {
    COLUMN(kind, PLAIN, BELOW, NOTE_KIND_COUNT),
    COLUMN(text, PLAIN, STRING),
    COLUMN(advice, PLAIN, STRING),
};
#undef ROW

#define ROW struct run
static const struct schema_column run[] = {
    COLUMN(title, PLAIN, STRING),
    COLUMN(command, PLAIN, STRING),
    COLUMN(origin, PLAIN, STRING),
    COLUMN(host, PLAIN, STRING),
    COLUMN(kernel_release, PLAIN, STRING),
    COLUMN(architecture, PLAIN, STRING),
    COLUMN(writer, PLAIN, STRING),
    COLUMN(labels, PLAIN, LABELS),
    COLUMN(cpu_count, PLAIN, ANY),
    COLUMN(start_ns, DELTA, TIME),
    COLUMN(end_ns, DELTA, TIME),
    COLUMN(start_unix_ns, DELTA, ANY),
    COLUMN(user_ns, DELTA, TIME),
    COLUMN(system_ns, DELTA, TIME),
    COLUMN(peak_memory_bytes, PLAIN, ANY),
    COLUMN(ending, PLAIN, BELOW, RUN_ENDING_COUNT),
    COLUMN(status, PLAIN, ANY),
    COLUMN(usable_cpu_count, PLAIN, ANY),
};
#undef ROW

#define ROW struct quality
static const struct schema_column quality[] = {
    COLUMN(engine, PLAIN, STRING),
    COLUMN(event, PLAIN, STRING),
    COLUMN(rate_hz, PLAIN, ANY),
    COLUMN(kernel_stacks, PLAIN, BELOW, 2),
    COLUMN(complete, PLAIN, ANY),
    COLUMN(lost, PLAIN, ANY),
    COLUMN(throttled, PLAIN, ANY),
    COLUMN(inferred, PLAIN, ANY),
    COLUMN(unnamed, PLAIN, ANY),
    COLUMN(skipped_lines, PLAIN, ANY),
    COLUMN(unfinished, PLAIN, BELOW, 2),
    COLUMN(truncated[TRUNCATION_OTHER], PLAIN, ANY),
    COLUMN(truncated[TRUNCATION_STACK_COPY], PLAIN, ANY),
    COLUMN(truncated[TRUNCATION_NO_RULE], PLAIN, ANY),
    COLUMN(truncated[TRUNCATION_NO_MAPPING], PLAIN, ANY),
    COLUMN(truncated[TRUNCATION_BAD_RULE], PLAIN, ANY),
    COLUMN(truncated[TRUNCATION_DEPTH_LIMIT], PLAIN, ANY),
    COLUMN(truncated[TRUNCATION_NO_USER_STATE], PLAIN, ANY),
};
#undef ROW

#define ROW struct call_sum
static const struct schema_column call_sums[] = {
    COLUMN(start_ns, DELTA, TIME),  COLUMN(duration_ns, PLAIN, DURATION), COLUMN(kind, PLAIN, SPAN_KIND),
    COLUMN(thread, PLAIN, THREAD),  COLUMN(labels, PLAIN, LABELS),        COLUMN(flags, PLAIN, ANY),
    COLUMN(count, PLAIN, DURATION), COLUMN(total_ns, PLAIN, DURATION),    COLUMN(max_ns, PLAIN, DURATION),
    COLUMN(bytes, PLAIN, DURATION),
};
#undef ROW

#define COLUMNS(list) .columns = list, .column_count = ARRAY_COUNT(list)
#define APPENDS_TO(table) sizeof(*((struct profile *)0)->table.items), offsetof(struct profile, table)

const struct table_schema table_schemas[CHUNK_TYPE_COUNT] = {
    [CHUNK_END] = {"end"},
    [CHUNK_STRINGS] = {"strings"},
    [CHUNK_MODULES] = {"modules", APPENDS_TO(modules), .has_ids = true, COLUMNS(modules)},
    [CHUNK_FUNCTIONS] = {"functions", APPENDS_TO(functions), .has_ids = true, COLUMNS(functions)},
    [CHUNK_SYMBOLS] = {"symbols", APPENDS_TO(symbols), .has_ids = true, COLUMNS(symbols)},
    [CHUNK_LOCATIONS] = {"locations", APPENDS_TO(locations), .has_ids = true, COLUMNS(locations)},
    [CHUNK_NAMES] = {"names", sizeof(struct naming_row), COLUMNS(names)},
    [CHUNK_STACKS] = {"stacks"},
    [CHUNK_THREADS] = {"threads", sizeof(struct thread_row), COLUMNS(threads)},
    [CHUNK_LABELS] = {"labels", APPENDS_TO(labels), .has_ids = true, COLUMNS(labels)},
    [CHUNK_THREAD_LABELS] = {"thread labels", sizeof(struct thread_row), COLUMNS(thread_labels)},
    [CHUNK_METRICS] = {"metrics", sizeof(struct metric_row), COLUMNS(metrics)},
    [CHUNK_ROWS] = {"rows"},
    [CHUNK_SPAN_KINDS] = {"span kinds", APPENDS_TO(span_kinds), .has_ids = true, COLUMNS(span_kinds)},
    [CHUNK_SPANS] = {"spans", APPENDS_TO(spans), COLUMNS(spans)},
    [CHUNK_COUNTERS] = {"counters", APPENDS_TO(counter_values), COLUMNS(counters)},
    [CHUNK_MARKERS] = {"markers", APPENDS_TO(markers), COLUMNS(markers)},
    [CHUNK_CODE] = {"code", APPENDS_TO(codes), COLUMNS(codes)},
    [CHUNK_CODE_MARKS] = {"code marks", APPENDS_TO(code_marks), COLUMNS(code_marks)},
    [CHUNK_INSTRUCTIONS] = {"instructions", APPENDS_TO(instructions), COLUMNS(instructions)},
    [CHUNK_SOURCES] = {"sources", APPENDS_TO(sources), COLUMNS(sources)},
    [CHUNK_NOTES] = {"notes", APPENDS_TO(notes), COLUMNS(notes)},
    [CHUNK_RUN] = {"run", sizeof(struct run), COLUMNS(run)},
    [CHUNK_QUALITY] = {"quality", sizeof(struct quality), COLUMNS(quality)},
    [CHUNK_CALL_SUMS] = {"call sums", APPENDS_TO(call_sums), COLUMNS(call_sums)},
};
