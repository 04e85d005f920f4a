/* pprof's profile.proto. Its tables may come in any order, so the file is passed over once for each. */
#include <inttypes.h>

#include "binary/names/demangle.h"
#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"
#include "formats/import/mapped_code.h"
#include "formats/io/pprof_schema.h"
#include "formats/io/protobuf.h"

struct sample_type {
    struct metric *metric;
    int places;
};

/* The numbers of a message, by field. */
struct pprof_numbers {
    uint64_t of[PPROF_FIELD_END];
};

struct pprof_reader {
    struct import *import;
    struct cursor file; /* up to its last whole field */
    bool is_cut;        /* so what is referred to may be missing */
    bool lacks_string, is_own;
    struct pprof_numbers top;
    VECTOR(struct slice) strings;
    VECTOR(struct sample_type) columns;
    struct mapped_code code;
    struct u64_map mappings, functions, locations; /* by id */
    VECTOR(struct pprof_numbers) function_fields;
    struct pprof_numbers period_type;
    size_t count_column;  /* 1 + the column that tells how many samples there are, or 0 */
    int64_t sample_value; /* of one sample, in that column */
    u64_vector frames, values;
};

static void pprof_reader_deinit(struct pprof_reader *reader)
{
    vector_deinit(&reader->strings);
    vector_deinit(&reader->columns);
    mapped_code_deinit(&reader->code);
    u64_map_deinit(&reader->mappings);
    u64_map_deinit(&reader->functions);
    u64_map_deinit(&reader->locations);
    vector_deinit(&reader->function_fields);
    vector_deinit(&reader->frames);
    vector_deinit(&reader->values);
}

static struct error *damaged(void)
{
    return error_create(ERROR_BAD_INPUT, "a message is damaged");
}

/* Stops at damage, which marks `message` as failed. */
static bool take_numbers(struct cursor *message, struct pprof_numbers *numbers)
{
    *numbers = (struct pprof_numbers){0};
    for (struct protobuf_field field; protobuf_next(message, &field);)
        if (field.number < PPROF_FIELD_END)
            numbers->of[field.number] = field.value;
    return !message->failed;
}

static struct error *read_numbers(struct cursor message, struct pprof_numbers *numbers)
{
    return take_numbers(&message, numbers) ? NULL : damaged();
}

static struct slice string_at(struct pprof_reader *reader, uint64_t index)
{
    if (index < reader->strings.count)
        return reader->strings.items[index];
    reader->lacks_string |= index && !reader->is_cut;
    return SLICE("");
}

static struct error *look_up(const struct pprof_reader *reader, const struct u64_map *table, const char *what,
                             uint64_t id, uint32_t *value)
{
    const struct u64_entry *entry = u64_map_find(table, id);
    *value = entry ? (uint32_t)entry->value : 0;
    return entry || reader->is_cut ? NULL : error_create(ERROR_BAD_INPUT, "%s %" PRIu64 " is not defined", what, id);
}

static struct error *read_string(struct pprof_reader *reader, struct cursor message)
{
    vector_push(&reader->strings, cursor_slice(&message, cursor_remaining(&message)));
    reader->is_own |= slice_is(*vector_last(&reader->strings), PPROF_WRITTEN_BY_SEAR);
    return NULL;
}

static struct error *read_period_type(struct pprof_reader *reader, struct cursor message)
{
    return read_numbers(message, &reader->period_type);
}

static struct error *read_sample_type(struct pprof_reader *reader, struct cursor message)
{
    struct pprof_numbers type;
    TRY(read_numbers(message, &type));

    struct slice name = string_at(reader, type.of[PPROF_TYPE_NAME]);
    struct foreign_unit unit = foreign_unit_find(string_at(reader, type.of[PPROF_TYPE_UNIT]));
    AUTO_FREE char *numbered = string_printf("value-%zu", reader->columns.count + 1);
    struct metric *metric;
    TRY(foreign_metric(reader->import->profile, name.size ? name : slice_from_string(numbered), unit, 0, &metric));
    vector_push(&reader->columns, (struct sample_type){metric, unit.places});
    if ((slice_is(name, "samples") || slice_is(name, "sample")) && slice_is(unit.name, UNIT_COUNT)) {
        reader->count_column = reader->columns.count;
        reader->sample_value = 1;
    } else if (!reader->count_column && (metric->flags & METRIC_CPU_TIME) &&
               (int64_t)reader->top.of[PPROF_PERIOD] > 0 &&
               reader->period_type.of[PPROF_TYPE_UNIT] == type.of[PPROF_TYPE_UNIT]) {
        reader->count_column = reader->columns.count;
        reader->sample_value = (int64_t)reader->top.of[PPROF_PERIOD];
    }
    return NULL;
}

static struct error *read_mapping(struct pprof_reader *reader, struct cursor message)
{
    struct pprof_numbers fields;
    TRY(read_numbers(message, &fields));
    struct foreign_mapping mapping = {
        .path = string_at(reader, fields.of[PPROF_MAPPING_FILE]),
        .build_id = string_at(reader, fields.of[PPROF_MAPPING_BUILD_ID]),
        .start = fields.of[PPROF_MAPPING_START],
        .end = fields.of[PPROF_MAPPING_END],
        .offset = fields.of[PPROF_MAPPING_OFFSET],
        .is_program = !reader->mappings.count,
    };
    u64_map_insert(&reader->mappings, fields.of[PPROF_ID])->value = mapped_code_add(&reader->code, mapping);
    return NULL;
}

static struct error *read_function(struct pprof_reader *reader, struct cursor message)
{
    struct pprof_numbers fields;
    TRY(read_numbers(message, &fields));
    vector_push(&reader->function_fields, fields);
    u64_map_insert(&reader->functions, fields.of[PPROF_ID])->value = reader->function_fields.count;
    return NULL;
}

/* Puts a line inside the chain so far. One without a name adds nothing. */
static struct error *read_line(struct pprof_reader *reader, struct cursor message, module_id module, symbol_id *chain)
{
    struct pprof_numbers line;
    uint32_t number = 0;
    TRY(read_numbers(message, &line));
    if (line.of[PPROF_LINE_FUNCTION])
        TRY(look_up(reader, &reader->functions, "function", line.of[PPROF_LINE_FUNCTION], &number));
    if (!number)
        return NULL;
    const uint64_t *fields = reader->function_fields.items[number - 1].of;
    struct slice name = string_at(reader, fields[PPROF_FUNCTION_NAME]);
    struct slice system_name = string_at(reader, fields[PPROF_FUNCTION_SYSTEM_NAME]);
    struct slice file = string_at(reader, fields[PPROF_FUNCTION_FILE]);
    if (!name.size || (!reader->is_own && symbol_is_mangled(system_name)))
        name = system_name;
    if (!name.size)
        return NULL;
    struct profile *profile = reader->import->profile;
    uint32_t first_line = (uint32_t)fields[PPROF_FUNCTION_LINE];
    function_id function =
        reader->is_own
            ? profile_intern_function(profile, (struct function){module, profile_intern(profile, system_name),
                                                                 profile_intern(profile, name),
                                                                 profile_intern(profile, file), first_line})
            : import_function(reader->import, module, name, NAME_NATIVE, file, first_line);
    *chain = profile_intern_symbol(profile, (struct symbol){*chain, function, profile_intern(profile, file),
                                                            (uint32_t)line.of[PPROF_LINE_NUMBER]});
    return NULL;
}

static struct error *read_location(struct pprof_reader *reader, struct cursor message)
{
    struct pprof_numbers fields;
    TRY(read_numbers(message, &fields));
    const struct u64_entry *known = u64_map_find(&reader->mappings, fields.of[PPROF_LOCATION_MAPPING]);
    uint32_t mapping = known ? (uint32_t)known->value : 0;
    module_id module = mapped_code_module(&reader->code, mapping);

    CLEANUP(vector_deinit) VECTOR(struct cursor) lines = {0};
    for (struct protobuf_field field; protobuf_next(&message, &field);)
        if (field.number == PPROF_LOCATION_LINE)
            vector_push(&lines, field.bytes);
    TRY(import_check_depth(lines.count));
    symbol_id chain = 0;
    while (lines.count)
        TRY(read_line(reader, vector_pop(&lines), module, &chain));

    uint64_t address = fields.of[PPROF_LOCATION_ADDRESS];
    u64_map_insert(&reader->locations, fields.of[PPROF_ID])->value =
        chain ? profile_intern_location(reader->import->profile, module,
                                        mapped_code_address(&reader->code, mapping, address), chain)
              : mapped_code_locate(&reader->code, mapping, address);
    return NULL;
}

/* Labels that tell the thread or the time, as sear, perf_to_profile and others name them, become those. */
static struct error *read_label(struct pprof_reader *reader, struct cursor message, struct thread *thread,
                                struct row *row)
{
    struct pprof_numbers fields;
    TRY(read_numbers(message, &fields));
    struct profile *profile = reader->import->profile;
    struct slice key = string_at(reader, fields.of[PPROF_LABEL_KEY]);
    string_id text = profile_intern(profile, string_at(reader, fields.of[PPROF_LABEL_TEXT]));
    int64_t number = (int64_t)fields.of[PPROF_LABEL_NUMBER];
    if (text && (slice_is(key, PPROF_KEY_THREAD) || slice_is(key, "thread_comm") || slice_is(key, "thread name") ||
                 slice_is(key, "thread_name")))
        thread->name = text;
    else if (text && (slice_is(key, PPROF_KEY_PROCESS) || slice_is(key, "comm")))
        thread->process_name = text;
    else if (!text && slice_is(key, PPROF_KEY_PID))
        thread->pid = (uint32_t)number;
    else if (!text && (slice_is(key, PPROF_KEY_TID) || slice_is(key, "thread id")))
        thread->tid = (uint32_t)number;
    else if (number > 0 && (slice_is(key, "timestamp_ns") || slice_is(key, "end_timestamp_ns")))
        row->time_ns = number;
    else
        row->labels = profile_intern_label(profile, (struct label){row->labels, profile_intern(profile, key),
                                                                   text ? LABEL_TEXT : LABEL_NUMBER, text ?: number});
    return NULL;
}

static struct error *add_values(struct pprof_reader *reader, struct row row)
{
    if (reader->values.count != reader->columns.count)
        return reader->is_cut ? NULL
                              : error_create(ERROR_BAD_INPUT, "a sample has %zu values for %zu sample types",
                                             reader->values.count, reader->columns.count);
    int64_t samples =
        reader->count_column ? (int64_t)reader->values.items[reader->count_column - 1] / reader->sample_value : 1;
    row.samples = (uint64_t)MAX(samples, 0);
    for (size_t at = 0; at < reader->columns.count; at++) {
        struct metric *metric = reader->columns.items[at].metric;
        struct decimal value = {(int64_t)reader->values.items[at], reader->columns.items[at].places};
        if (!value.digits)
            continue;
        if (row.time_ns && !metric->row_count)
            metric->flags |= METRIC_TIMED;
        else if (!row.time_ns && (metric->flags & METRIC_TIMED))
            metric_drop_times(metric);
        TRY(import_add_decimal(metric, row, value));
    }
    return NULL;
}

static struct error *read_sample(struct pprof_reader *reader, struct cursor message)
{
    struct profile *profile = reader->import->profile;
    struct thread thread = {0};
    struct row row = {0};
    reader->frames.count = reader->values.count = 0;
    for (struct protobuf_field field; protobuf_next(&message, &field);) {
        if (field.number == PPROF_SAMPLE_LABEL)
            TRY(read_label(reader, field.bytes, &thread, &row));
        else if (field.number <= PPROF_SAMPLE_VALUE &&
                 !protobuf_read_repeated(&field,
                                         field.number == PPROF_SAMPLE_VALUE ? &reader->values : &reader->frames))
            return damaged();
    }
    if (message.failed)
        return damaged();
    TRY(import_check_depth(reader->frames.count));
    while (reader->frames.count) {
        location_id location;
        TRY(look_up(reader, &reader->locations, "location", vector_pop(&reader->frames), &location));
        row.stack = profile_intern_stack(profile, row.stack,
                                         location ?: profile_intern_synthetic_frame(profile, FRAME_UNKNOWN));
    }
    row.thread = import_known_thread(profile, thread);
    return add_values(reader, row);
}

static struct error *read_each(struct pprof_reader *reader, uint32_t number,
                               struct error *(*read)(struct pprof_reader *, struct cursor))
{
    struct cursor file = reader->file;
    for (struct protobuf_field field; protobuf_next(&file, &field);) {
        if (field.number != number)
            continue;
        struct error *error = read(reader, field.bytes);
        if (!error && reader->lacks_string)
            error = error_create(ERROR_BAD_INPUT, "a string is not in the string table");
        if (error)
            return error_wrap(error, "offset %zu", cursor_offset(&field.bytes));
    }
    return NULL;
}

/* Where no default is named, pprof shows the last sample type. */
static void describe_run(struct pprof_reader *reader)
{
    struct profile *profile = reader->import->profile;
    struct metric *chosen = vector_last(&reader->columns)->metric;
    vector_for_each (column, &reader->columns)
        if (slice_equals(profile_slice(profile, column->metric->name),
                         string_at(reader, reader->top.of[PPROF_DEFAULT_SAMPLE_TYPE])))
            chosen = column->metric;
    chosen->flags |= METRIC_DEFAULT;
    profile->run.start_unix_ns = MAX(0, (int64_t)reader->top.of[PPROF_TIME_NANOS]);
    if (!(chosen->flags & METRIC_TIMED))
        profile->run.end_ns = MAX(0, (int64_t)reader->top.of[PPROF_DURATION_NANOS]);
}

struct error *pprof_read(struct import *import)
{
    struct slice bytes;
    TRY(input_read_all(import->input, &bytes));
    CLEANUP(pprof_reader_deinit)
    struct pprof_reader reader = {import, cursor_over(bytes.data, bytes.size), .code.import = import};
    struct cursor rest = reader.file;
    take_numbers(&rest, &reader.top);
    reader.file.end = rest.position;
    TRY(read_each(&reader, PPROF_STRING, read_string));
    reader.is_cut = rest.failed || input_was_cut(import->input) || !reader.strings.count;
    if (reader.is_cut)
        import_mark_cut(import, "offset %zu: the profile ends early or is damaged, so names may be missing",
                        cursor_offset(&rest));

    TRY(read_each(&reader, PPROF_PERIOD_TYPE, read_period_type));
    TRY(read_each(&reader, PPROF_SAMPLE_TYPE, read_sample_type));
    if (!reader.columns.count)
        return error_create(ERROR_BAD_INPUT, "offset %zu: the profile ends without a sample type",
                            cursor_offset(&rest));
    TRY(read_each(&reader, PPROF_MAPPING, read_mapping));
    TRY(read_each(&reader, PPROF_FUNCTION, read_function));
    TRY(read_each(&reader, PPROF_LOCATION, read_location));
    TRY(read_each(&reader, PPROF_SAMPLE, read_sample));
    describe_run(&reader);
    return NULL;
}

/* There is no magic number, but text does not parse as well-formed tables. */
enum match pprof_detect(struct slice start)
{
    struct cursor file = cursor_over(start.data, start.size);
    size_t tables = 0;
    for (struct protobuf_field field; tables < 64 && protobuf_next(&file, &field);) {
        bool is_table = field.number < PPROF_STRING || field.number == PPROF_PERIOD_TYPE;
        if (field.number >= PPROF_FIELD_END ||
            (field.number != PPROF_COMMENT && field.has_bytes != (is_table || field.number == PPROF_STRING)))
            return MATCH_NONE;
        if (field.number == PPROF_STRING && !cursor_remaining(&field.bytes))
            tables++;
        if (!is_table)
            continue;
        struct protobuf_field first;
        struct cursor whole = field.bytes;
        struct pprof_numbers numbers;
        if (!take_numbers(&whole, &numbers))
            return MATCH_NONE;
        tables += protobuf_next(&field.bytes, &first) && first.number <= 2 && !first.has_bytes;
    }
    return tables >= 2 || (tables && start.data[0] == '\n' && start.data[2] == '\b') ? MATCH_LIKELY : MATCH_NONE;
}
