/* Reading a .sear file. The second half of this file finds whole chunks and checks their frames; the first applies
 * their payloads to the profile. Every id is checked against the table that it refers to as that stands then, so
 * whatever reads the profile afterwards needs no checks of its own, even if the file was cut or made to mislead. */
#include <inttypes.h>

#include "base/cursor.h"
#include "profile/chunk_frame.h"
#include "profile/encoding.h"

struct chunk_reader {
    struct profile *profile;
    VECTOR(struct metric *) metrics;
    VECTOR(uint16_t) inline_depths; /* of each symbol */
    struct callee_model callees;
};

/* A payload: two numbers, then columns. */
struct chunk_table {
    uint64_t first;
    size_t count;
    struct cursor columns;
};

#define bad_input(...) error_create(ERROR_BAD_INPUT, __VA_ARGS__)

/* A column that is missing is empty, and one that is empty holds zeros. */
static struct cursor next_column(struct chunk_table *table)
{
    if (!cursor_remaining(&table->columns))
        return table->columns;
    uint64_t size = cursor_varint(&table->columns);
    return cursor_sub(&table->columns, size);
}

static struct error *table_open(struct chunk_table *table, struct slice payload)
{
    table->columns = cursor_over(payload.data, payload.size);
    table->first = cursor_varint(&table->columns);
    uint64_t count = cursor_varint(&table->columns);
    struct chunk_table ahead = *table;
    struct cursor first_column = next_column(&ahead);
    if (first_column.failed || count > cursor_remaining(&first_column))
        return bad_input("it claims %" PRIu64 " rows, but is too short for them", count);
    table->count = (size_t)count;
    return NULL;
}

static struct error *check_ids(const struct chunk_table *table, size_t next_id)
{
    if (table->first != next_id || table->count >= UINT32_MAX - next_id)
        return bad_input("its ids start at %" PRIu64 ", but the next is %zu", table->first, next_id);
    return NULL;
}

static uint64_t highest_value(const struct profile *profile, const struct schema_column *column)
{
    const size_t counts[] = {
        [RANGE_BELOW] = column->limit,           [RANGE_STRING] = profile->strings.entries.count,
        [RANGE_MODULE] = profile->modules.count, [RANGE_FUNCTION] = profile->functions.count,
        [RANGE_SYMBOL] = profile->symbols.count, [RANGE_LOCATION] = profile->locations.count,
        [RANGE_STACK] = profile->stacks.count,   [RANGE_LABELS] = profile->labels.count,
        [RANGE_THREAD] = profile->threads.count, [RANGE_SPAN_KIND] = profile->span_kinds.count,
    };
    if (column->range == RANGE_TIME || column->range == RANGE_DURATION)
        return PROFILE_MAX_TIME_NS;
    if (column->range == RANGE_ANY)
        return column->size == 8 ? UINT64_MAX : UINT32_MAX;
    return counts[column->range] - 1;
}

static inline uint64_t next_value(struct cursor *values, bool is_empty)
{
    if (is_empty)
        return 0;
    if (LIKELY(values->position < values->end && *values->position < 0x80))
        return *values->position++;
    return cursor_varint(values);
}

/* Reads the next column into `rows`, which may be NULL to pass it over. Inlined, so that it is specialized for the
 * rows of metrics. */
static inline __attribute__((always_inline)) struct error *read_column(const struct profile *profile,
                                                                       struct chunk_table *table,
                                                                       const struct schema_column *column, void *rows,
                                                                       size_t stride)
{
    struct cursor values = next_column(table);
    bool is_empty = !cursor_remaining(&values);
    uint64_t highest = highest_value(profile, column), value = 0;
    for (size_t row = 0, count = rows ? table->count : 0; row < count; row++) {
        uint64_t coded = next_value(&values, is_empty);
        if (column->coding == CODING_DELTA)
            value += zigzag_decode(coded);
        else if (column->coding == CODING_BACK)
            value = coded ? table->first + row - coded : 0;
        else
            value = coded;
        bool is_valid = column->coding == CODING_BACK
                            ? value < table->first + row
                            : value <= highest || (column->range == RANGE_TIME && -value <= highest);
        if (UNLIKELY(!is_valid))
            return bad_input("row %zu has %" PRIu64 " as its %s, which is out of range", row, value, column->name);
        char *field = (char *)rows + row * stride + column->offset;
        if (column->size == 8)
            memcpy(field, &value, 8);
        else if (column->size == 4)
            memcpy(field, &value, 4);
        else
            *field = (char)value;
    }
    return values.failed ? bad_input("the column %s ends too soon", column->name) : NULL;
}

static struct error *read_strings(struct profile *profile, struct chunk_table *table)
{
    TRY(check_ids(table, profile->strings.entries.count));
    struct cursor sizes = next_column(table), bytes = next_column(table);
    for (size_t row = 0; row < table->count; row++)
        string_table_append(&profile->strings, cursor_slice(&bytes, cursor_varint(&sizes)));
    return sizes.failed || bytes.failed ? bad_input("the text ends too soon") : NULL;
}

static struct error *read_stacks(struct chunk_reader *reader, struct chunk_table *table)
{
    static const struct schema_column parents = {"parent", offsetof(struct stack, parent), 4, CODING_BACK, RANGE_ANY};
    struct profile *profile = reader->profile;
    struct callee_model *model = &reader->callees;
    size_t first = profile->stacks.count;
    TRY(check_ids(table, first));
    vector_resize(&profile->stacks, first + table->count);
    vector_resize(&model->of_location, profile->locations.count);
    struct stack *stacks = profile->stacks.items;
    TRY(read_column(profile, table, &parents, stacks + first, sizeof *stacks));

    struct cursor codes = next_column(table), listed = next_column(table);
    bool no_codes = !cursor_remaining(&codes), none_listed = !cursor_remaining(&listed);
    for (size_t id = first; id < profile->stacks.count; id++) {
        location_id *recent = model->of_location.items[stacks[stacks[id].parent].location].latest_first;
        uint64_t code = next_value(&codes, no_codes);
        uint64_t callee = code < RECENT_CALLEES ? recent[code]
                          : code == CALLEE_NEXT ? model->highest + UINT64_C(1)
                                                : next_value(&listed, none_listed);
        if (code > CALLEE_LISTED || callee >= profile->locations.count)
            return bad_input("stack %zu has a location that is out of range", id);
        stacks[id].location = (location_id)callee;
        callee_model_update(model, recent, code, (location_id)callee);
    }
    return codes.failed || listed.failed ? bad_input("the locations end too soon") : NULL;
}

static bool column_is_filled(struct chunk_table table, size_t skipped)
{
    while (skipped--)
        next_column(&table);
    struct cursor column = next_column(&table);
    return cursor_remaining(&column);
}

static struct error *read_metric_rows(struct chunk_reader *reader, struct chunk_table *table)
{
    if (table->first >= reader->metrics.count)
        return bad_input("metric %" PRIu64 " is not defined", table->first);
    struct metric *metric = reader->metrics.items[table->first];
    size_t first = metric->row_count;
    if (!table->count)
        return NULL;
    metric_reserve(metric, table->count, column_is_filled(*table, 4), column_is_filled(*table, 5));
#define READ(name, coding, range)                                                                                      \
    TRY(read_column(reader->profile, table,                                                                            \
                    &(const struct schema_column){#name, 0, sizeof *metric->name, coding, range},                      \
                    metric->name ? metric->name + first : NULL, sizeof *metric->name))
    READ(stacks, CODING_DELTA, RANGE_STACK);
    READ(threads, CODING_DELTA, RANGE_THREAD);
    READ(values, CODING_DELTA, RANGE_ANY);
    READ(times_ns, CODING_DELTA, RANGE_ANY);
    READ(samples, CODING_PLAIN, RANGE_ANY);
    READ(labels, CODING_PLAIN, RANGE_LABELS);
#undef READ
    for (size_t row = first; metric->samples && row < first + table->count; row++)
        metric->samples[row] ^= 1;
    return metric_commit(metric, table->count);
}

static struct error *check_symbols(struct chunk_reader *reader, size_t first)
{
    vector_resize(&reader->inline_depths, reader->profile->symbols.count);
    uint16_t *depths = reader->inline_depths.items;
    for (size_t id = first; id < reader->inline_depths.count; id++) {
        depths[id] = depths[reader->profile->symbols.items[id].inlined_into] + 1;
        if (depths[id] > MAX_INLINE_DEPTH)
            return bad_input("calls are inlined more than %d deep", MAX_INLINE_DEPTH);
    }
    return NULL;
}

static struct error *check_labels(const struct profile *profile, size_t first)
{
    const size_t counts[LABEL_KIND_COUNT] = {[LABEL_TEXT] = profile->strings.entries.count,
                                             [LABEL_STACK] = profile->stacks.count,
                                             [LABEL_THREAD] = profile->threads.count};
    for (size_t id = first; id < profile->labels.count; id++) {
        const struct label *label = &profile->labels.items[id];
        if (label->kind != LABEL_NUMBER && (uint64_t)label->value >= counts[label->kind])
            return bad_input("label %zu has a value that is out of range", id);
    }
    return NULL;
}

static struct error *define_thread(struct profile *profile, const struct thread_definition *row)
{
    if (!row->id || row->id > profile->threads.count)
        return bad_input("thread %" PRIu32 " is out of order", row->id);
    vector_resize(&profile->threads, MAX(profile->threads.count, row->id + (size_t)1));
    profile->threads.items[row->id] = row->thread;
    return NULL;
}

static struct error *define_metric(struct chunk_reader *reader, const struct metric_definition *row)
{
    if (row->id > reader->metrics.count)
        return bad_input("metric %" PRIu32 " is out of order", row->id);
    if (row->id == reader->metrics.count) {
        struct metric *added = memory_new(struct metric);
        *added = (struct metric){.name = row->name, .unit = row->unit, .scale = row->scale};
        vector_push(&reader->metrics, added);
        vector_push(&reader->profile->metrics, added);
    }
    struct metric *metric = reader->metrics.items[row->id];
    if (metric->row_count && (row->flags & ~metric->flags & METRIC_TIMED))
        return bad_input("metric %" PRIu32 " gains times after its first rows", row->id);
    metric->flags = row->flags & ~(uint32_t)METRIC_DERIVED;
    if (!(metric->flags & METRIC_TIMED))
        metric_drop_times(metric);
    return NULL;
}

static struct error *replace_entry(struct chunk_reader *reader, enum chunk_type type, const void *row)
{
    struct profile *profile = reader->profile;
    const struct naming_row *naming = row;
    const struct thread_definition *thread = row;
    if (type == CHUNK_THREADS)
        return define_thread(profile, thread);
    if (type == CHUNK_METRICS)
        return define_metric(reader, row);
    if (type == CHUNK_NAMES && naming->location)
        profile->locations.items[naming->location].symbol = naming->symbol;
    else if (type == CHUNK_THREAD_LABELS && thread->id)
        profile->threads.items[thread->id].labels = thread->thread.labels;
    else if (type == CHUNK_RUN)
        profile->run = *(const struct run *)row;
    else if (type == CHUNK_QUALITY)
        profile->quality = *(const struct quality *)row;
    return NULL;
}

static struct error *read_table(struct chunk_reader *reader, enum chunk_type type, struct chunk_table *table)
{
    const struct table_schema *schema = &table_schemas[type];
    CLEANUP(vector_deinit) struct any_vector replacements = {0};
    struct any_vector *rows =
        schema->vector_offset ? (void *)((char *)reader->profile + schema->vector_offset) : &replacements;
    size_t first = rows->count;
    if (schema->has_ids)
        TRY(check_ids(table, first));
    if (!table->count)
        return NULL;
    any_vector_resize(rows, first + table->count, schema->row_size);
    for (size_t i = 0; i < schema->column_count; i++)
        TRY(read_column(reader->profile, table, &schema->columns[i], (char *)rows->items + first * schema->row_size,
                        schema->row_size));
    for (size_t row = 0; row < replacements.count; row++)
        TRY(replace_entry(reader, type, (char *)replacements.items + row * schema->row_size));
    if (type == CHUNK_SYMBOLS)
        return check_symbols(reader, first);
    return type == CHUNK_LABELS ? check_labels(reader->profile, first) : NULL;
}

/* `type` is a known one, and not CHUNK_END. Inlined into the decoder, the loops over rows run short of registers. */
static __attribute__((noinline)) struct error *chunk_reader_apply(struct chunk_reader *reader, enum chunk_type type,
                                                                  struct slice payload)
{
    struct chunk_table table = {0};
    TRY(table_open(&table, payload));
    if (table.count > CHUNK_MAX_ROWS)
        return bad_input("it has %zu rows, and the limit is %d", table.count, CHUNK_MAX_ROWS);
    if (type == CHUNK_STRINGS)
        return read_strings(reader->profile, &table);
    if (type == CHUNK_STACKS)
        return read_stacks(reader, &table);
    return type == CHUNK_ROWS ? read_metric_rows(reader, &table) : read_table(reader, type, &table);
}

struct profile_decoder {
    const struct chunk_codec *codec;
    struct chunk_reader reader;
    struct buffer pending, raw;
    uint64_t offset; /* of the first byte that has not been applied */
    bool finished;
    bool torn; /* the chunk at `offset` fails its checksum, which is a cut if only zeros follow */
};

bool profile_encoding_detect(struct slice start)
{
    return slice_starts_with(start, FILE_MAGIC);
}

struct profile_decoder *profile_decoder_create(struct profile *profile, const struct chunk_codec *codec)
{
    struct profile_decoder *decoder = memory_new(struct profile_decoder);
    *decoder = (struct profile_decoder){.codec = codec, .reader.profile = profile};
    return decoder;
}

void profile_decoder_destroy(struct profile_decoder *decoder)
{
    if (!decoder)
        return;
    vector_deinit(&decoder->reader.metrics);
    vector_deinit(&decoder->reader.inline_depths);
    vector_deinit(&decoder->reader.callees.of_location);
    buffer_deinit(&decoder->pending);
    buffer_deinit(&decoder->raw);
    memory_free(decoder);
}

static struct error *read_file_header(struct slice bytes)
{
    if (!profile_encoding_detect(bytes))
        return bad_input("offset 0: this is not a .sear file");
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    cursor_skip(&cursor, FILE_MAGIC_SIZE);
    uint32_t version = cursor_u32(&cursor);
    if (version == SEAR_FORMAT_VERSION)
        return NULL;
    return error_advise(error_create(ERROR_UNSUPPORTED,
                                     "offset %d: the format is version %" PRIu32 ", and this sear reads %d",
                                     FILE_MAGIC_SIZE, version, SEAR_FORMAT_VERSION),
                        "Open it with a newer sear.");
}

static struct error *apply_chunk(struct profile_decoder *decoder, const struct chunk_header *header,
                                 struct slice payload)
{
    if (!header->type || header->type >= CHUNK_TYPE_COUNT) {
        if (!(header->flags & CHUNK_REQUIRED))
            return NULL;
        return error_advise(error_create(ERROR_UNSUPPORTED, "a required chunk has the unknown type %u", header->type),
                            "Open it with a newer sear.");
    }
    if (header->type == CHUNK_END) {
        decoder->finished = true;
        return NULL;
    }
    if (header->compression != CHUNK_PLAIN) {
        if (header->compression != CHUNK_ZSTD || !decoder->codec)
            return error_create(ERROR_UNSUPPORTED, "compression %u cannot be read here", header->compression);
        char *raw = buffer_reserve(&decoder->raw, header->raw_size);
        if (!decoder->codec->decompress(decoder->codec->context, payload, raw, header->raw_size))
            return bad_input("the compressed data is damaged");
        payload = (struct slice){raw, header->raw_size};
    }
    return error_wrap(chunk_reader_apply(&decoder->reader, header->type, payload), "damaged chunk of %s",
                      table_schemas[header->type].name);
}

/* Applies the next header or chunk, and takes it from `bytes`; or leaves them, if it is not whole yet. */
static struct error *read_next(struct profile_decoder *decoder, struct slice *bytes)
{
    if (decoder->finished)
        return error_advise(bad_input("data follows the end of the profile"),
                            "To join profiles, use `sear convert A B -o OUT.sear`.");
    struct chunk_header header;
    if (bytes->size < CHUNK_HEADER_SIZE)
        return NULL;
    if (!chunk_header_read(bytes->data, &header)) {
        decoder->torn = true;
        *bytes = slice_skip(*bytes, CHUNK_HEADER_SIZE);
        return NULL;
    }
    if (header.stored_size > CHUNK_MAX_SIZE || header.raw_size > CHUNK_MAX_SIZE)
        return bad_input("a chunk is larger than the limit of %d MiB", CHUNK_MAX_SIZE >> 20);
    size_t size = CHUNK_HEADER_SIZE + header.stored_size;
    if (bytes->size < size)
        return NULL;
    struct slice payload = slice_skip(slice_take(*bytes, size), CHUNK_HEADER_SIZE);
    *bytes = slice_skip(*bytes, size);
    decoder->torn = chunk_checksum(payload.data, payload.size) != header.payload_checksum;
    if (decoder->torn)
        return NULL;
    TRY(apply_chunk(decoder, &header, payload));
    decoder->offset += size;
    return NULL;
}

/* A machine that lost power can leave zeros where the last writes should be. */
static struct error *skip_zeros(struct slice *bytes)
{
    for (; bytes->size; *bytes = slice_skip(*bytes, 1))
        if (bytes->data[0])
            return bad_input("the file is damaged: a chunk fails its checksum");
    return NULL;
}

static struct error *read_all(struct profile_decoder *decoder, struct slice *bytes)
{
    if (!decoder->offset) {
        if (bytes->size < FILE_HEADER_SIZE)
            return NULL;
        TRY(read_file_header(*bytes));
        *bytes = slice_skip(*bytes, FILE_HEADER_SIZE);
        decoder->offset = FILE_HEADER_SIZE;
    }
    for (size_t before = SIZE_MAX; bytes->size && bytes->size < before;) {
        before = bytes->size;
        struct error *error = decoder->torn ? skip_zeros(bytes) : read_next(decoder, bytes);
        TRY(error_wrap(error, "offset %" PRIu64, decoder->offset));
    }
    return NULL;
}

struct error *profile_decoder_feed(struct profile_decoder *decoder, struct slice bytes)
{
    struct buffer *pending = &decoder->pending;
    if (!pending->size) {
        TRY(read_all(decoder, &bytes));
        buffer_append_slice(pending, bytes);
        return NULL;
    }
    buffer_append_slice(pending, bytes);
    struct slice rest = buffer_slice(pending);
    TRY(read_all(decoder, &rest));
    if (rest.size < pending->size)
        buffer_consume(pending, pending->size - rest.size);
    return NULL;
}

bool profile_decoder_finished(const struct profile_decoder *decoder)
{
    return decoder->finished;
}

struct error *profile_decoder_end(struct profile_decoder *decoder)
{
    if (!decoder->offset)
        return bad_input("offset %zu: the file ends within its header", decoder->pending.size);
    if (!decoder->finished)
        decoder->reader.profile->quality.unfinished = 1;
    return NULL;
}

struct error *profile_decode(struct profile *profile, const struct chunk_codec *codec, struct slice bytes)
{
    struct profile_decoder *decoder = profile_decoder_create(profile, codec);
    struct error *error = profile_decoder_feed(decoder, bytes);
    if (!error)
        error = profile_decoder_end(decoder);
    profile_decoder_destroy(decoder);
    return error;
}
