/* The profiles of gperftools: the binary CPU profile, and the heap profile, a text that jemalloc and Go write too. Both
 * hold addresses, and end with what names them: a memory map, or a list of names. */
#include <inttypes.h>
#include <math.h>

#include "base/cursor.h"
#include "formats/import/frames.h"
#include "formats/import/mapped_code.h"
#include "formats/text/scan.h"

enum { HEADER_WORDS = 5, MAX_VALUES = 4 };

struct stack_record {
    size_t address_end; /* in `addresses`, where they lie leaf first */
    int64_t values[MAX_VALUES];
};

struct gperftools_reader {
    struct import *import;
    VECTOR(struct stack_record) records;
    u64_vector addresses;
    struct mapped_code code;
    struct u64_map names; /* locations, by address */
    bool is_java;         /* its addresses are only keys */
};

struct word_layout {
    size_t size;
    bool is_big_endian;
};

static void gperftools_reader_deinit(struct gperftools_reader *reader)
{
    vector_deinit(&reader->records);
    vector_deinit(&reader->addresses);
    mapped_code_deinit(&reader->code);
    u64_map_deinit(&reader->names);
}

static uint64_t take_word(struct cursor *cursor, struct word_layout layout)
{
    uint64_t word = cursor_uint(cursor, layout.size);
    return layout.is_big_endian ? __builtin_bswap64(word) >> (64 - 8 * layout.size) : word;
}

static bool read_word(struct input *input, struct word_layout layout, uint64_t *word)
{
    char bytes[sizeof *word];
    struct cursor cursor = cursor_over(bytes, input_read(input, bytes, layout.size));
    *word = take_word(&cursor, layout);
    return !cursor.failed;
}

/* The header is 0, 3, 0 (1 for Java), the period in microseconds, 0. */
static bool find_layout(struct slice start, struct word_layout *layout, uint64_t header[HEADER_WORDS])
{
    for (unsigned variant = 0; variant < 4; variant++) {
        *layout = (struct word_layout){variant % 2 ? 4 : 8, variant / 2};
        struct cursor cursor = cursor_over(start.data, start.size);
        for (size_t at = 0; at < HEADER_WORDS; at++)
            header[at] = take_word(&cursor, *layout);
        if (!cursor.failed && !header[0] && header[1] == 3 && header[2] <= 1 && header[3] && !header[4])
            return true;
    }
    return false;
}

/* Java's "0x1f name (file:line)", or Go's "# 0x1f name+0x2a file:line". */
static bool read_name_line(struct gperftools_reader *reader, struct slice line)
{
    bool is_go = text_take_prefix(&line, "#");
    uint64_t address;
    if (!text_to_address(text_take_word(&line), &address))
        return is_go;
    struct foreign_frame frame = {slice_trim(line), NAME_AS_WRITTEN};
    struct slice place = SLICE(""), number;
    if (is_go) {
        frame.name = text_without_offset(text_take_word(&line));
        place = slice_trim(line);
    } else if (slice_find(frame.name, " (") && text_take_last_group(&frame.name, &place)) {
        frame.name = slice_trim(frame.name);
    }
    if (text_cut_last(place, ":", &frame.file, &number))
        text_to_u32(number, &frame.line);
    location_id location = frame.name.size ? import_frame(reader->import, frame) : 0;
    if (location)
        u64_map_insert(&reader->names, address)->value = location;
    return true;
}

static stack_id intern_stack(struct gperftools_reader *reader, size_t first, size_t end, bool leaf_is_exact)
{
    stack_id stack = 0;
    for (size_t at = end; at-- > first;) {
        uint64_t address = reader->addresses.items[at] - !(reader->is_java || (at == first && leaf_is_exact));
        const struct u64_entry *named = u64_map_find(&reader->names, address);
        uint32_t mapping = named ? 0 : mapped_code_find(&reader->code, address);
        if (!named && !mapping)
            address = reader->addresses.items[at];
        stack = profile_intern_stack(reader->import->profile, stack,
                                     named ? (location_id)named->value
                                           : mapped_code_locate(&reader->code, mapping, address));
    }
    return stack;
}

/* Without a memory map, --binary can still name a program that is not position-independent. */
static void assume_program(struct gperftools_reader *reader)
{
    const char *binary = reader->import->options->binary;
    if (binary && !reader->code.mappings.count)
        mapped_code_add(&reader->code,
                        (struct foreign_mapping){slice_from_string(binary), .end = UINT64_MAX, .is_program = true});
}

/* Each record is a count, a depth and that many addresses. The last is 0, 1, 0. */
static struct error *read_cpu_records(struct gperftools_reader *reader, struct word_layout layout)
{
    struct input *input = reader->import->input;
    for (;;) {
        uint64_t offset = input_offset(input), count, depth = 0, address = 0;
        bool is_whole = read_word(input, layout, &count) && read_word(input, layout, &depth);
        TRY(error_wrap(import_check_depth(depth), "offset %" PRIu64, offset));
        size_t first = reader->addresses.count;
        for (uint64_t at = 0; at < depth && (is_whole = read_word(input, layout, &address)); at++) {
            /* The signal's context and the unwinder may both have given the leaf. */
            if (at != 1 || reader->is_java || address != reader->addresses.items[first])
                vector_push(&reader->addresses, address);
        }
        if (!is_whole)
            import_mark_cut(reader->import,
                            "it ends at offset %" PRIu64 ", before its memory map, so nothing has a name",
                            input_offset(input));
        if (!is_whole || (!count && depth == 1 && !address))
            return NULL;
        if (count > UINT32_MAX)
            return error_create(ERROR_BAD_INPUT, "offset %" PRIu64 ": a record's count is impossibly large", offset);
        vector_push(&reader->records, (struct stack_record){reader->addresses.count, {(int64_t)count}});
    }
}

static struct error *read_cpu_profile(struct gperftools_reader *reader, struct word_layout layout,
                                      const uint64_t *header)
{
    struct import *import = reader->import;
    if (header[3] > UINT32_MAX / NS_PER_US * 100)
        return error_create(ERROR_BAD_INPUT, "offset %zu: the period is impossibly long", 3 * layout.size);
    reader->is_java = header[2];
    input_consume(import->input, HEADER_WORDS * layout.size);
    TRY(read_cpu_records(reader, layout));
    for (struct slice line; input_next_line(import->input, &line);)
        if (!mapped_code_add_line(&reader->code, line))
            read_name_line(reader, line);
    assume_program(reader);

    struct metric *cpu = import_metric(import->profile, "cpu", UNIT_NANOSECONDS, METRIC_CPU_TIME);
    import->profile->quality.rate_hz = (uint32_t)(NS_PER_SECOND / NS_PER_US / header[3]);
    size_t first = 0;
    vector_for_each (record, &reader->records) {
        struct row row = {.stack = intern_stack(reader, first, record->address_end, true),
                          .samples = (uint64_t)record->values[0]};
        TRY(error_wrap(import_add_decimal(cpu, row, (struct decimal){record->values[0] * (int64_t)header[3], 3}),
                       "offset %" PRIu64, input_offset(import->input)));
        first = record->address_end;
    }
    return NULL;
}

/* "objects: bytes [objects: bytes]": those in use, then all that were allocated. */
static bool parse_heap_counts(struct slice text, int64_t values[MAX_VALUES])
{
    for (size_t at = 0; at < MAX_VALUES; at++) {
        struct slice number;
        uint64_t value;
        if (!text_cut(text, (const char *[]){":", "[", ":", "]"}[at], &number, &text) ||
            !slice_to_u64(slice_trim(number), 10, &value) || value > INT64_MAX)
            return false;
        values[at] = (int64_t)value;
    }
    return true;
}

static bool parse_addresses(struct gperftools_reader *reader, struct slice text)
{
    reader->addresses.count = reader->records.count ? vector_last(&reader->records)->address_end : 0;
    uint64_t address;
    for (struct slice word; (word = text_take_word(&text)).size;) {
        if (!text_to_address(word, &address))
            return false;
        vector_push(&reader->addresses, address);
    }
    return true;
}

/* gperftools has counts and addresses on a line. jemalloc has "@ ADDRESSES", "t*: COUNTS", then each thread's. */
static bool read_heap_line(struct gperftools_reader *reader, struct slice line, bool *awaits_counts)
{
    struct slice counts, addresses;
    struct stack_record record;
    if (text_take_prefix(&line, "@"))
        return *awaits_counts = parse_addresses(reader, line);
    if (slice_starts_with(line, "t")) {
        if (!*awaits_counts || !text_take_prefix(&line, "t*:"))
            return true;
        counts = line;
    } else if (!text_cut(line, "@", &counts, &addresses) || !parse_addresses(reader, addresses)) {
        return false;
    }
    *awaits_counts = false;
    record.address_end = reader->addresses.count;
    if (!parse_heap_counts(counts, record.values))
        return false;
    vector_push(&reader->records, record);
    return true;
}

/* One in `rate` bytes was sampled on average, so an allocation of size S was seen with chance 1 - exp(-S / rate). */
static void undo_sampling(int64_t *count_and_bytes, uint64_t rate)
{
    if (rate <= 1 || !count_and_bytes[0] || !count_and_bytes[1])
        return;
    double factor = -1 / expm1(-(double)count_and_bytes[1] / (double)count_and_bytes[0] / (double)rate);
    for (size_t at = 0; at < 2; at++)
        count_and_bytes[at] = (int64_t)fmin((double)count_and_bytes[at] * factor, 0x1p62);
}

static struct error *add_heap_rows(struct gperftools_reader *reader, uint64_t rate)
{
    static const char *const names[MAX_VALUES] = {"inuse_objects", "inuse_space", "alloc_objects", "alloc_space"};
    struct metric *metrics[MAX_VALUES];
    for (size_t at = 0; at < MAX_VALUES; at++)
        metrics[at] = import_metric(reader->import->profile, names[at], at % 2 ? UNIT_BYTES : UNIT_COUNT,
                                    rate > 1 ? METRIC_ESTIMATED : 0);
    size_t first = 0;
    vector_for_each (record, &reader->records) {
        TRY(import_check_depth(record->address_end - first));
        stack_id stack = intern_stack(reader, first, record->address_end, false);
        uint64_t samples[] = {(uint64_t)record->values[0], (uint64_t)record->values[2]};
        undo_sampling(&record->values[0], rate);
        undo_sampling(&record->values[2], rate);
        for (size_t at = 0; at < MAX_VALUES; at++)
            if (record->values[at])
                TRY(import_add_row(
                    metrics[at],
                    (struct row){.stack = stack, .value = record->values[at], .samples = samples[at / 2]}));
        first = record->address_end;
    }
    metrics[metrics[1]->total ? 1 : 3]->flags |= METRIC_DEFAULT;
    return NULL;
}

static bool is_heap_header(struct slice line)
{
    return slice_starts_with(line, "heap profile:") || slice_starts_with(line, "heap_v2/");
}

static struct error *read_heap_profile(struct gperftools_reader *reader)
{
    struct import *import = reader->import;
    uint64_t rate = 0;
    bool has_header = false, awaits_counts = false;
    for (struct slice line, kind, digits; input_next_line(import->input, &line);) {
        line = slice_trim(line);
        if (!has_header) {
            has_header = is_heap_header(line);
            /* The first version's header gives twice the rate. */
            if (has_header && text_cut_last(line, "/", &kind, &digits) && slice_to_u64(digits, 10, &rate) &&
                slice_ends_with(kind, "heap"))
                rate /= 2;
        } else if (line.size && !slice_is(line, "MAPPED_LIBRARIES:") && !slice_starts_with(line, "build=") &&
                   !read_name_line(reader, line) && !read_heap_line(reader, line, &awaits_counts) &&
                   !mapped_code_add_line(&reader->code, line)) {
            import_skip_line(import, line, "not a line of a heap profile");
        }
    }
    if (!has_header)
        return error_create(ERROR_BAD_INPUT, "offset 0: there is no header of a CPU profile or of a heap profile");
    assume_program(reader);
    return import_at_line(import, add_heap_rows(reader, rate));
}

struct error *gperftools_read(struct import *import)
{
    CLEANUP(gperftools_reader_deinit) struct gperftools_reader reader = {import, .code.import = import};
    struct word_layout layout;
    uint64_t header[HEADER_WORDS];
    if (find_layout(input_peek(import->input, sizeof header), &layout, header))
        return read_cpu_profile(&reader, layout, header);
    return read_heap_profile(&reader);
}

enum match gperftools_detect(struct slice start)
{
    struct word_layout layout;
    uint64_t header[HEADER_WORDS];
    if (is_heap_header(slice_trim(start)) || find_layout(start, &layout, header))
        return MATCH_CERTAIN;
    for (struct slice line; line_take(&start, &line);)
        if (is_heap_header(line))
            return MATCH_LIKELY;
    return MATCH_NONE;
}
