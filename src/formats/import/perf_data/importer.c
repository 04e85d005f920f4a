/* What `perf record` writes: a file with a table of contents, or with `-o -` a plain stream of records. */
#include <inttypes.h>

#include "base/progress.h"
#include "formats/import/perf_data/record_queue.h"

enum { STREAM_HEADER_BYTES = 16, SECTION_BYTES = 16, FEATURE_WORDS = 4, FEATURE_DIRECTORY = 24 };

struct perf_data {
    struct import *import;
    struct perf_data_header header;
    struct perf_data_samples samples;
    struct perf_data_queue queue;
};

struct perf_data_section {
    uint64_t offset, size;
};

static enum match detect(struct slice start)
{
    bool known = slice_starts_with(start, "PERFILE2") || slice_starts_with(start, "2ELIFREP") ||
                 slice_starts_with(start, "PERFFILE");
    return known ? MATCH_CERTAIN : MATCH_NONE;
}

static struct perf_data_section read_section(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    return (struct perf_data_section){offset, cursor_u64(cursor)};
}

static struct cursor section_cursor(struct slice file, struct perf_data_section section)
{
    struct cursor cursor = cursor_over(file.data, file.size);
    cursor_seek(&cursor, section.offset);
    return cursor_sub(&cursor, section.size);
}

/* The size of the record that `start` begins with, and of the data that follows some types. */
static uint16_t measure_record(struct slice start, uint64_t *attached)
{
    struct cursor cursor = cursor_over(start.data, start.size);
    uint32_t type = cursor_u32(&cursor);
    cursor_u16(&cursor);
    uint16_t size = cursor_u16(&cursor);
    *attached = type == PERF_DATA_TRACING_DATA      ? cursor_u32(&cursor)
                : type == PERF_DATA_AUXILIARY_TRACE ? cursor_u64(&cursor)
                                                    : 0;
    return size;
}

static bool is_whole(struct perf_data *data, struct slice start, uint16_t size, uint64_t offset, struct error **error)
{
    if (start.size < sizeof(struct perf_event_header) || size > start.size)
        import_mark_cut(data->import, "ends inside a record, at offset %" PRIu64, offset);
    else if (size < sizeof(struct perf_event_header))
        *error = error_create(ERROR_BAD_INPUT, "offset %" PRIu64 ": a record of %u bytes is too short", offset, size);
    else
        return true;
    return false;
}

static struct error *read_stream(struct perf_data *data)
{
    struct input *input = data->import->input;
    struct error *error = NULL;
    input_consume(input, STREAM_HEADER_BYTES);
    for (struct slice start; (start = input_peek(input, UINT16_MAX)).size;) {
        uint64_t attached, offset = input_offset(input);
        uint16_t size = measure_record(start, &attached);
        if (!is_whole(data, start, size, offset, &error))
            break;
        TRY(perf_data_queue_add(&data->queue, slice_take(start, size), offset, false));
        input_consume(input, size);
        for (size_t step; attached && (step = MIN(input_peek(input, 1).size, attached)); attached -= step)
            input_consume(input, step);
    }
    return error;
}

static struct error *read_records(struct perf_data *data, struct slice file, struct perf_data_section section)
{
    struct error *error = NULL;
    struct slice rest = slice_skip(file, section.offset);
    if (section.size)
        rest = slice_take(rest, section.size);
    bool whole = section.size && rest.size == section.size;
    while (rest.size) {
        uint64_t attached, offset = (uint64_t)(rest.data - file.data);
        uint16_t size = measure_record(rest, &attached);
        if (!is_whole(data, rest, size, offset, &error))
            break;
        progress_count(offset, file.size);
        TRY(perf_data_queue_add(&data->queue, slice_take(rest, size), offset, true));
        rest = slice_skip(slice_skip(rest, size), attached);
    }
    if (!whole)
        import_mark_cut(data->import, "ends at offset %zu, before perf had finished it", file.size);
    return error;
}

static struct error *read_events(struct perf_data *data, struct slice file, struct perf_data_section section,
                                 uint64_t entry_size)
{
    struct cursor table = section_cursor(file, section);
    uint64_t id_bytes = 0;
    while (entry_size > SECTION_BYTES && cursor_remaining(&table)) {
        struct slice attributes = cursor_slice(&table, entry_size - SECTION_BYTES);
        struct cursor ids = section_cursor(file, read_section(&table));
        if (ids.failed || (id_bytes += cursor_remaining(&ids)) > file.size)
            cursor_fail(&table);
        perf_data_header_add_event(&data->header, attributes, ids);
    }
    if (table.failed || !data->header.events.count)
        return error_create(ERROR_BAD_INPUT, "offset %" PRIu64 ": the table of events is damaged", section.offset);
    return NULL;
}

/* They follow the records, so a file that was cut short has none. */
static void read_features(struct perf_data *data, struct slice file, struct perf_data_section records,
                          const uint64_t *present)
{
    struct cursor table = cursor_over(file.data, file.size);
    cursor_seek(&table, records.offset);
    cursor_skip(&table, records.size);
    if (table.failed || !records.size)
        return;
    for (unsigned feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
        if (!(present[feature / 64] >> (feature % 64) & 1))
            continue;
        struct perf_data_section section = read_section(&table);
        struct cursor cursor = section_cursor(file, section);
        if (table.failed || cursor.failed) {
            import_mark_cut(data->import, "ends at offset %zu, inside the description of the run", file.size);
            return;
        }
        perf_data_header_read_feature(&data->header, feature, &cursor);
        if (cursor.failed && section.size)
            import_warn(data->import, "offset %zu: the description of the run is damaged", cursor_offset(&cursor));
    }
}

static struct error *read_file(struct perf_data *data)
{
    struct slice file;
    TRY(input_read_all(data->import->input, &file));
    struct cursor header = cursor_over(file.data, file.size);
    cursor_skip(&header, STREAM_HEADER_BYTES);
    uint64_t event_size = cursor_u64(&header), features[FEATURE_WORDS];
    struct perf_data_section events = read_section(&header);
    struct perf_data_section records = read_section(&header);
    read_section(&header);
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        features[i] = cursor_u64(&header);
    if (header.failed)
        return error_create(ERROR_BAD_INPUT, "offset %zu: the file ends inside its header", file.size);
    if (features[0] >> FEATURE_DIRECTORY & 1)
        return error_advise(error_create(ERROR_UNSUPPORTED, "this is one part of a recording made with --threads"),
                            "Read it through perf: perf script -i FOLDER | sear report -");

    TRY(read_events(data, file, events, event_size));
    read_features(data, file, records, features);
    return read_records(data, file, records);
}

static struct error *read_either(struct perf_data *data)
{
    struct slice start = input_peek(data->import->input, STREAM_HEADER_BYTES);
    if (slice_starts_with(start, "PERFFILE"))
        return error_create(ERROR_UNSUPPORTED, "offset 0: this is version 1 of perf.data, which sear does not read");
    if (slice_starts_with(start, "2ELIFREP"))
        return error_advise(error_create(ERROR_UNSUPPORTED, "offset 0: this perf.data is from a big-endian machine"),
                            "Read it through perf: perf script -i FILE | sear report -");
    if (!slice_starts_with(start, "PERFILE2"))
        return error_create(ERROR_BAD_INPUT, "offset 0: this is not a perf.data file");
    struct cursor header = cursor_over(start.data, start.size);
    cursor_u64(&header);
    return cursor_u64(&header) == STREAM_HEADER_BYTES ? read_stream(data) : read_file(data);
}

static struct error *read_perf_data(struct import *import)
{
    struct perf_data data = {
        .import = import,
        .header = {import->profile},
        .samples = {&data.header, .search.folders = import->options->debug_dirs},
        .queue = {&data.header, &data.samples},
    };
    struct error *error = read_either(&data);
    if (!error && data.queue.inflated.size)
        import_mark_cut(import, "ends inside a compressed record, at offset %" PRIu64, input_offset(import->input));
    if (!error)
        error = perf_data_queue_flush(&data.queue);
    if (!error)
        perf_data_samples_finish(&data.samples);

    perf_data_queue_deinit(&data.queue);
    perf_data_samples_deinit(&data.samples);
    perf_data_header_deinit(&data.header);
    return error;
}

const struct importer perf_data_importer = {"perf-data", "perf.data", detect, read_perf_data};
