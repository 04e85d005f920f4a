#include "profile/schema.h"

/* Within a format version, columns are only ever added at the end of a table. */
#define COLUMN(type, field, coding, range, ...)                                                                        \
    {                                                                                                                  \
#field, offsetof(struct type, field), sizeof(((struct type *)0)->field), CODING_##coding, RANGE_##range,       \
            __VA_ARGS__                                                                                                \
    }

static const struct schema_column modules[] = {
    COLUMN(module, path, DELTA, STRING),
    COLUMN(module, name, DELTA, STRING),
    COLUMN(module, build_id, PLAIN, STRING),
    COLUMN(module, kind, PLAIN, BELOW, MODULE_KIND_COUNT),
};

static const struct schema_column functions[] = {
    COLUMN(function, module, PLAIN, MODULE), COLUMN(function, linkage_name, DELTA, STRING),
    COLUMN(function, name, DELTA, STRING),   COLUMN(function, file, DELTA, STRING),
    COLUMN(function, line, PLAIN, ANY),      COLUMN(function, flags, PLAIN, ANY),
};

static const struct schema_column symbols[] = {
    COLUMN(symbol, inlined_into, BACK, ANY),
    COLUMN(symbol, function, DELTA, FUNCTION),
    COLUMN(symbol, file, DELTA, STRING),
    COLUMN(symbol, line, PLAIN, ANY),
};

static const struct schema_column locations[] = {
    COLUMN(location, address, DELTA, ANY),
    COLUMN(location, module, PLAIN, MODULE),
    COLUMN(location, symbol, DELTA, SYMBOL),
    COLUMN(location, born_named, PLAIN, BELOW, 2),
};

static const struct schema_column names[] = {
    COLUMN(naming_row, location, DELTA, LOCATION),
    COLUMN(naming_row, symbol, DELTA, SYMBOL),
};

static const struct schema_column threads[] = {
    COLUMN(thread_definition, id, DELTA, ANY),
    COLUMN(thread_definition, thread.pid, DELTA, ANY),
    COLUMN(thread_definition, thread.tid, DELTA, ANY),
    COLUMN(thread_definition, thread.name, PLAIN, STRING),
    COLUMN(thread_definition, thread.process_name, PLAIN, STRING),
    COLUMN(thread_definition, thread.start_ns, DELTA, TIME),
    COLUMN(thread_definition, thread.end_ns, DELTA, TIME),
};

static const struct schema_column thread_labels[] = {
    COLUMN(thread_definition, id, DELTA, THREAD),
    COLUMN(thread_definition, thread.labels, PLAIN, LABELS),
};

static const struct schema_column labels[] = {
    COLUMN(label, rest, BACK, ANY),
    COLUMN(label, key, PLAIN, STRING),
    COLUMN(label, kind, PLAIN, BELOW, LABEL_KIND_COUNT),
    COLUMN(label, value, DELTA, ANY),
};

static const struct schema_column metrics[] = {
    COLUMN(metric_definition, id, PLAIN, ANY),
    COLUMN(metric_definition, name, PLAIN, STRING),
    COLUMN(metric_definition, unit, PLAIN, STRING),
    COLUMN(metric_definition, scale, PLAIN, BELOW, METRIC_MAX_SCALE + 1),
    COLUMN(metric_definition, flags, PLAIN, ANY),
};

static const struct schema_column span_kinds[] = {
    COLUMN(span_kind, name, PLAIN, STRING),
    COLUMN(span_kind, file, PLAIN, STRING),
    COLUMN(span_kind, line, PLAIN, ANY),
    COLUMN(span_kind, category, PLAIN, BELOW, SPAN_CATEGORY_COUNT),
};

static const struct schema_column spans[] = {
    COLUMN(span, start_ns, DELTA, TIME),  COLUMN(span, duration_ns, PLAIN, DURATION),
    COLUMN(span, kind, PLAIN, SPAN_KIND), COLUMN(span, thread, PLAIN, THREAD),
    COLUMN(span, stack, PLAIN, STACK),    COLUMN(span, labels, PLAIN, LABELS),
};

static const struct schema_column counters[] = {
    COLUMN(counter_value, time_ns, DELTA, TIME),
    COLUMN(counter_value, value, DELTA, ANY),
    COLUMN(counter_value, name, PLAIN, STRING),
    COLUMN(counter_value, thread, PLAIN, THREAD),
};

static const struct schema_column markers[] = {
    COLUMN(marker, time_ns, DELTA, TIME),
    COLUMN(marker, kind, PLAIN, BELOW, MARKER_KIND_COUNT),
    COLUMN(marker, thread, PLAIN, THREAD),
    COLUMN(marker, text, PLAIN, STRING),
};

static const struct schema_column codes[] = {
    COLUMN(code, module, PLAIN, MODULE),
    COLUMN(code, function, PLAIN, FUNCTION),
    COLUMN(code, address, DELTA, ANY),
    COLUMN(code, bytes, DELTA, STRING),
};

static const struct schema_column code_marks[] = {
    COLUMN(code_mark, module, PLAIN, MODULE), COLUMN(code_mark, kind, PLAIN, BELOW, CODE_MARK_KIND_COUNT),
    COLUMN(code_mark, address, DELTA, ANY),   COLUMN(code_mark, symbol, DELTA, SYMBOL),
    COLUMN(code_mark, name, DELTA, STRING),
};

static const struct schema_column instructions[] = {
    COLUMN(instruction, module, PLAIN, MODULE), COLUMN(instruction, function, DELTA, FUNCTION),
    COLUMN(instruction, address, DELTA, ANY),   COLUMN(instruction, size, PLAIN, ANY),
    COLUMN(instruction, text, DELTA, STRING),   COLUMN(instruction, symbol, DELTA, SYMBOL),
    COLUMN(instruction, target, PLAIN, ANY),    COLUMN(instruction, target_name, PLAIN, STRING),
};

static const struct schema_column sources[] = {
    COLUMN(source, path, PLAIN, STRING),       COLUMN(source, text, DELTA, STRING),
    COLUMN(source, first_line, PLAIN, ANY),    COLUMN(source, file_hash, DELTA, ANY),
    COLUMN(source, outdated, PLAIN, BELOW, 2),
};

static const struct schema_column notes[] = {
    COLUMN(note, kind, PLAIN, BELOW, NOTE_KIND_COUNT),
    COLUMN(note, text, PLAIN, STRING),
    COLUMN(note, advice, PLAIN, STRING),
};

static const struct schema_column run[] = {
    COLUMN(run, title, PLAIN, STRING),
    COLUMN(run, command, PLAIN, STRING),
    COLUMN(run, origin, PLAIN, STRING),
    COLUMN(run, host, PLAIN, STRING),
    COLUMN(run, kernel_release, PLAIN, STRING),
    COLUMN(run, architecture, PLAIN, STRING),
    COLUMN(run, writer, PLAIN, STRING),
    COLUMN(run, labels, PLAIN, LABELS),
    COLUMN(run, cpu_count, PLAIN, ANY),
    COLUMN(run, start_ns, DELTA, TIME),
    COLUMN(run, end_ns, DELTA, TIME),
    COLUMN(run, start_unix_ns, DELTA, ANY),
    COLUMN(run, user_ns, DELTA, TIME),
    COLUMN(run, system_ns, DELTA, TIME),
    COLUMN(run, peak_memory_bytes, PLAIN, ANY),
    COLUMN(run, ending, PLAIN, BELOW, RUN_ENDING_COUNT),
    COLUMN(run, status, PLAIN, ANY),
    COLUMN(run, usable_cpu_count, PLAIN, ANY),
};

static const struct schema_column quality[] = {
    COLUMN(quality, engine, PLAIN, STRING),
    COLUMN(quality, event, PLAIN, STRING),
    COLUMN(quality, rate_hz, PLAIN, ANY),
    COLUMN(quality, kernel_stacks, PLAIN, BELOW, 2),
    COLUMN(quality, complete, PLAIN, ANY),
    COLUMN(quality, lost, PLAIN, ANY),
    COLUMN(quality, throttled, PLAIN, ANY),
    COLUMN(quality, inferred, PLAIN, ANY),
    COLUMN(quality, unnamed, PLAIN, ANY),
    COLUMN(quality, skipped_lines, PLAIN, ANY),
    COLUMN(quality, unfinished, PLAIN, BELOW, 2),
    COLUMN(quality, truncated[TRUNCATION_OTHER], PLAIN, ANY),
    COLUMN(quality, truncated[TRUNCATION_STACK_COPY], PLAIN, ANY),
    COLUMN(quality, truncated[TRUNCATION_NO_RULE], PLAIN, ANY),
    COLUMN(quality, truncated[TRUNCATION_NO_MAPPING], PLAIN, ANY),
    COLUMN(quality, truncated[TRUNCATION_BAD_RULE], PLAIN, ANY),
    COLUMN(quality, truncated[TRUNCATION_DEPTH_LIMIT], PLAIN, ANY),
    COLUMN(quality, truncated[TRUNCATION_NO_USER_STATE], PLAIN, ANY),
};

static const struct schema_column call_sums[] = {
    COLUMN(call_sum, start_ns, DELTA, TIME),   COLUMN(call_sum, duration_ns, PLAIN, DURATION),
    COLUMN(call_sum, kind, PLAIN, SPAN_KIND),  COLUMN(call_sum, thread, PLAIN, THREAD),
    COLUMN(call_sum, labels, PLAIN, LABELS),   COLUMN(call_sum, flags, PLAIN, ANY),
    COLUMN(call_sum, count, PLAIN, DURATION),  COLUMN(call_sum, total_ns, PLAIN, DURATION),
    COLUMN(call_sum, max_ns, PLAIN, DURATION), COLUMN(call_sum, bytes, PLAIN, DURATION),
};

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
    [CHUNK_THREADS] = {"threads", sizeof(struct thread_definition), COLUMNS(threads)},
    [CHUNK_LABELS] = {"labels", APPENDS_TO(labels), .has_ids = true, COLUMNS(labels)},
    [CHUNK_THREAD_LABELS] = {"thread labels", sizeof(struct thread_definition), COLUMNS(thread_labels)},
    [CHUNK_METRICS] = {"metrics", sizeof(struct metric_definition), COLUMNS(metrics)},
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
