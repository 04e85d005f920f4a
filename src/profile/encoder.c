#include "profile/chunk_frame.h"
#include "profile/encoding.h"

enum { STRINGS_CHUNK_SIZE = 4 << 20, MIN_COMPRESSED_SIZE = 48 };

struct written_metric {
    uint32_t flags;
    uint64_t rows;
};

struct profile_encoder {
    const struct chunk_codec *codec;
    bool started;
    size_t written[CHUNK_TYPE_COUNT]; /* entries of each table */
    VECTOR(struct written_metric) metrics;
    struct callee_model callees;
    uint64_t last_hash[CHUNK_TYPE_COUNT]; /* of the chunks that hold a single row */
    struct buffer payload, column, *out;
};

struct profile_encoder *profile_encoder_create(const struct chunk_codec *codec)
{
    struct profile_encoder *encoder = memory_new(struct profile_encoder);
    encoder->codec = codec;
    for (size_t type = 0; type < CHUNK_TYPE_COUNT; type++)
        encoder->written[type] = table_schemas[type].has_ids;
    encoder->written[CHUNK_STRINGS] = encoder->written[CHUNK_STACKS] = encoder->written[CHUNK_THREADS] = 1;
    return encoder;
}

void profile_encoder_destroy(struct profile_encoder *encoder)
{
    if (!encoder)
        return;
    vector_deinit(&encoder->metrics);
    vector_deinit(&encoder->callees.of_location);
    buffer_deinit(&encoder->payload);
    buffer_deinit(&encoder->column);
    memory_free(encoder);
}

static void begin_chunk(struct profile_encoder *encoder, size_t first, size_t count)
{
    encoder->payload.size = 0;
    buffer_append_varint(&encoder->payload, first);
    buffer_append_varint(&encoder->payload, count);
}

/* A column of zeros is left empty, unless it is the first, whose size vouches for the count of rows. */
static void end_column(struct profile_encoder *encoder, bool is_first)
{
    struct buffer *column = &encoder->column;
    if (!is_first && column->size && !column->data[0] && !memcmp(column->data, column->data + 1, column->size - 1))
        column->size = 0;
    buffer_append_varint(&encoder->payload, column->size);
    buffer_append(&encoder->payload, column->data, column->size);
    column->size = 0;
}

static void end_chunk(struct profile_encoder *encoder, enum chunk_type type)
{
    struct slice raw = buffer_slice(&encoder->payload), stored = raw;
    if (encoder->codec && raw.size >= MIN_COMPRESSED_SIZE) {
        encoder->codec->compress(encoder->codec->context, raw, &encoder->column);
        if (encoder->column.size && encoder->column.size < raw.size)
            stored = buffer_slice(&encoder->column);
    }
    uint8_t compression = stored.size < raw.size ? CHUNK_ZSTD : CHUNK_PLAIN;
    uint8_t flags = type == CHUNK_CALL_SUMS ? 0 : CHUNK_REQUIRED;
    chunk_append(encoder->out, (struct chunk_header){type, flags, compression, .raw_size = (uint32_t)raw.size}, stored);
    encoder->column.size = 0;
}

/* `field` is the value of the row with id `first`; the next lies `stride` bytes on. */
static void put_column(struct profile_encoder *encoder, const void *field, size_t size, size_t stride,
                       enum column_coding coding, size_t first, size_t count)
{
    uint64_t previous = 0;
    for (size_t row = 0; field && row < count; row++) {
        const char *at = (const char *)field + row * stride;
        uint64_t value = 0;
        if (size == 8)
            memcpy(&value, at, 8);
        else if (size == 4)
            memcpy(&value, at, 4);
        else
            value = (uint8_t)*at;
        uint64_t coded = value;
        if (coding == CODING_DELTA)
            coded = zigzag_encode(value - previous);
        else if (coding == CODING_BACK && value)
            coded = first + row - value;
        buffer_append_varint(&encoder->column, coded);
        previous = value;
    }
}

static void put_table(struct profile_encoder *encoder, enum chunk_type type, const void *rows, size_t first,
                      size_t count)
{
    const struct table_schema *schema = &table_schemas[type];
    begin_chunk(encoder, schema->has_ids ? first : 0, count);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct schema_column *column = &schema->columns[i];
        put_column(encoder, (const char *)rows + first * schema->row_size + column->offset, column->size,
                   schema->row_size, column->coding, first, count);
        end_column(encoder, i == 0);
    }
}

static void write_rows_from(struct profile_encoder *encoder, enum chunk_type type, const void *vector, size_t first)
{
    const struct any_vector *rows = vector;
    for (; first < rows->count; first += CHUNK_MAX_ROWS) {
        put_table(encoder, type, rows->items, first, MIN(rows->count - first, CHUNK_MAX_ROWS));
        end_chunk(encoder, type);
    }
}

static void write_appended(struct profile_encoder *encoder, const struct profile *profile, enum chunk_type type)
{
    const struct any_vector *table = (const void *)((const char *)profile + table_schemas[type].vector_offset);
    write_rows_from(encoder, type, table, encoder->written[type]);
    encoder->written[type] = table->count;
}

static void write_if_changed(struct profile_encoder *encoder, enum chunk_type type, const void *row)
{
    put_table(encoder, type, row, 0, 1);
    uint64_t hash = hash_bytes(encoder->payload.data, encoder->payload.size);
    if (hash != encoder->last_hash[type])
        end_chunk(encoder, type);
    encoder->last_hash[type] = hash;
}

static void write_strings(struct profile_encoder *encoder, const struct profile *profile)
{
    const struct slice *strings = profile->strings.entries.items;
    size_t total = profile->strings.entries.count;
    for (size_t first = encoder->written[CHUNK_STRINGS], end = first; first < total; first = end) {
        for (size_t size = 0; end < total && end - first < CHUNK_MAX_ROWS && size < STRINGS_CHUNK_SIZE; end++)
            size += strings[end].size;
        begin_chunk(encoder, first, end - first);
        for (size_t id = first; id < end; id++)
            buffer_append_varint(&encoder->column, strings[id].size);
        end_column(encoder, true);
        for (size_t id = first; id < end; id++)
            buffer_append_slice(&encoder->column, strings[id]);
        end_column(encoder, true);
        end_chunk(encoder, CHUNK_STRINGS);
    }
    encoder->written[CHUNK_STRINGS] = total;
}

static void write_locations(struct profile_encoder *encoder, struct profile *profile)
{
    CLEANUP(vector_deinit) VECTOR(struct naming_row) names = {0};
    vector_for_each (id, &profile->renamed_locations)
        if (*id < encoder->written[CHUNK_LOCATIONS])
            vector_push(&names, {*id, profile->locations.items[*id].symbol});
    profile->renamed_locations.count = 0;
    write_appended(encoder, profile, CHUNK_LOCATIONS);
    write_rows_from(encoder, CHUNK_NAMES, &names, 0);
}

static void put_stacks(struct profile_encoder *encoder, const struct stack *stacks, size_t first, size_t end)
{
    struct callee_model *model = &encoder->callees;
    CLEANUP(vector_deinit) u32_vector listed = {0};
    put_column(encoder, &stacks[first].parent, sizeof(stack_id), sizeof *stacks, CODING_BACK, first, end - first);
    end_column(encoder, true);
    for (size_t id = first; id < end; id++) {
        location_id *recent = model->of_location.items[stacks[stacks[id].parent].location].latest_first;
        location_id callee = stacks[id].location;
        uint64_t code = 0;
        while (code < RECENT_CALLEES && recent[code] != callee)
            code++;
        if (code == RECENT_CALLEES && callee != model->highest + 1) {
            code = CALLEE_LISTED;
            vector_push(&listed, callee);
        }
        buffer_append_varint(&encoder->column, code);
        callee_model_update(model, recent, code, callee);
    }
    end_column(encoder, false);
    put_column(encoder, listed.items, sizeof(location_id), sizeof(location_id), CODING_PLAIN, 0, listed.count);
    end_column(encoder, false);
}

static void write_stacks(struct profile_encoder *encoder, const struct profile *profile)
{
    vector_resize(&encoder->callees.of_location, profile->locations.count);
    for (size_t first = encoder->written[CHUNK_STACKS]; first < profile->stacks.count; first += CHUNK_MAX_ROWS) {
        size_t count = MIN(profile->stacks.count - first, CHUNK_MAX_ROWS);
        begin_chunk(encoder, first, count);
        put_stacks(encoder, profile->stacks.items, first, first + count);
        end_chunk(encoder, CHUNK_STACKS);
    }
    encoder->written[CHUNK_STACKS] = profile->stacks.count;
}

/* Labels can name threads, so a thread gets its own labels in a later chunk. */
static void write_threads_and_labels(struct profile_encoder *encoder, struct profile *profile)
{
    CLEANUP(vector_deinit) VECTOR(struct thread_definition) rows = {0};
    vector_for_each (id, &profile->changed_threads)
        if (*id < encoder->written[CHUNK_THREADS])
            vector_push(&rows, {*id, profile->threads.items[*id]});
    for (thread_id id = (thread_id)encoder->written[CHUNK_THREADS]; id < profile->threads.count; id++)
        vector_push(&rows, {id, profile->threads.items[id]});
    profile->changed_threads.count = 0;
    encoder->written[CHUNK_THREADS] = profile->threads.count;
    write_rows_from(encoder, CHUNK_THREADS, &rows, 0);
    write_appended(encoder, profile, CHUNK_LABELS);

    size_t labelled = 0;
    vector_for_each (row, &rows)
        if (row->thread.labels)
            rows.items[labelled++] = *row;
    rows.count = labelled;
    write_rows_from(encoder, CHUNK_THREAD_LABELS, &rows, 0);
}

static void put_metric_rows(struct profile_encoder *encoder, const struct metric *metric, size_t first, size_t count)
{
#define PUT(column, coding, is_first)                                                                                  \
    put_column(encoder, metric->column ? metric->column + first : NULL, sizeof *metric->column,                        \
               sizeof *metric->column, coding, 0, count);                                                              \
    end_column(encoder, is_first)
    PUT(stacks, CODING_DELTA, true);
    PUT(threads, CODING_DELTA, false);
    PUT(values, CODING_DELTA, false);
    PUT(times_ns, CODING_DELTA, false);
    for (size_t row = first; metric->samples && row < first + count; row++)
        buffer_append_varint(&encoder->column, metric->samples[row] ^ 1);
    end_column(encoder, false);
    PUT(labels, CODING_PLAIN, false);
#undef PUT
}

static void write_metric(struct profile_encoder *encoder, const struct metric *metric, uint32_t id)
{
    bool is_new = id == encoder->metrics.count;
    if (is_new)
        vector_push(&encoder->metrics, {metric->flags, metric->dropped_rows});
    struct written_metric *written = &encoder->metrics.items[id];
    if (is_new || written->flags != metric->flags) {
        struct metric_definition row = {id, metric->name, metric->unit, metric->scale, metric->flags};
        put_table(encoder, CHUNK_METRICS, &row, 0, 1);
        end_chunk(encoder, CHUNK_METRICS);
        written->flags = metric->flags;
    }
    size_t first = written->rows > metric->dropped_rows ? (size_t)(written->rows - metric->dropped_rows) : 0;
    for (; first < metric->row_count; first += CHUNK_MAX_ROWS) {
        size_t count = MIN(metric->row_count - first, CHUNK_MAX_ROWS);
        begin_chunk(encoder, id, count);
        put_metric_rows(encoder, metric, first, count);
        end_chunk(encoder, CHUNK_ROWS);
    }
    written->rows = metric->dropped_rows + metric->row_count;
}

void profile_encoder_write(struct profile_encoder *encoder, struct profile *profile, struct buffer *out)
{
    encoder->out = out;
    if (!encoder->started) {
        buffer_append(out, FILE_MAGIC, FILE_MAGIC_SIZE);
        buffer_append_le(out, SEAR_FORMAT_VERSION, 4);
        encoder->started = true;
    }
    write_strings(encoder, profile);
    write_appended(encoder, profile, CHUNK_MODULES);
    write_appended(encoder, profile, CHUNK_FUNCTIONS);
    write_appended(encoder, profile, CHUNK_SYMBOLS);
    write_locations(encoder, profile);
    write_stacks(encoder, profile);
    write_threads_and_labels(encoder, profile);
    write_if_changed(encoder, CHUNK_RUN, &profile->run);
    uint32_t id = 0;
    vector_for_each (metric, &profile->metrics)
        if (!((*metric)->flags & METRIC_DERIVED))
            write_metric(encoder, *metric, id++);
    write_if_changed(encoder, CHUNK_QUALITY, &profile->quality);
    for (enum chunk_type type = CHUNK_SPAN_KINDS; type <= CHUNK_NOTES; type++)
        write_appended(encoder, profile, type);
    write_appended(encoder, profile, CHUNK_CALL_SUMS);
}

void profile_encoder_drop_written(struct profile_encoder *encoder, struct profile *profile)
{
    vector_for_each (metric, &profile->metrics)
        metric_drop_rows(*metric);
    profile->spans.count = encoder->written[CHUNK_SPANS] = 0;
    profile->call_sums.count = encoder->written[CHUNK_CALL_SUMS] = 0;
    profile->counter_values.count = encoder->written[CHUNK_COUNTERS] = 0;
    profile->markers.count = encoder->written[CHUNK_MARKERS] = 0;
}

void profile_encoder_forget_run(struct profile_encoder *encoder)
{
    encoder->last_hash[CHUNK_RUN] = encoder->last_hash[CHUNK_QUALITY] = 0;
}

void profile_encoder_finish(struct profile_encoder *encoder, struct profile *profile, struct buffer *out)
{
    profile_encoder_write(encoder, profile, out);
    encoder->payload.size = 0;
    end_chunk(encoder, CHUNK_END);
}

void profile_encode(struct profile *profile, const struct chunk_codec *codec, struct buffer *out)
{
    /* An encoder that is writing this profile in steps still needs to hear of the changes. */
    u32_vector renamed = profile->renamed_locations, changed = profile->changed_threads;
    struct profile_encoder *encoder = profile_encoder_create(codec);
    profile_encoder_finish(encoder, profile, out);
    profile_encoder_destroy(encoder);
    profile->renamed_locations = renamed;
    profile->changed_threads = changed;
}
