#include "support/check.h"

#include "formats/io/sear_file.h"
#include "profile/schema.h"
#include "support/full_profile.h"

static void assert_same_columns(enum chunk_type type, const void *a, const void *b, size_t count)
{
    const struct table_schema *schema = &table_schemas[type];
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < schema->column_count; i++) {
            size_t at = row * schema->row_size + schema->columns[i].offset;
            assert_memory_equal((const char *)a + at, (const char *)b + at, schema->columns[i].size);
        }
    }
}

static void assert_same_metric(const struct metric *a, const struct metric *b)
{
    assert_true(a->name == b->name && a->unit == b->unit && a->flags == b->flags && a->scale == b->scale);
    assert_true(a->total == b->total && a->total_samples == b->total_samples && a->row_count == b->row_count);
    for (size_t at = 0; at < a->row_count; at++) {
        struct row left = metric_row(a, at), right = metric_row(b, at);
        assert_true(left.time_ns == right.time_ns && left.thread == right.thread && left.stack == right.stack);
        assert_true(left.value == right.value && left.samples == right.samples && left.labels == right.labels);
    }
}

static void assert_same_profile(const struct profile *a, const struct profile *b)
{
    assert_int_equal(a->strings.entries.count, b->strings.entries.count);
    for (string_id id = 0; id < a->strings.entries.count; id++)
        assert_true(slice_equals(profile_slice(a, id), profile_slice(b, id)));
    for (enum chunk_type type = CHUNK_END; type < CHUNK_TYPE_COUNT; type++) {
        size_t offset = table_schemas[type].vector_offset;
        const struct any_vector *left = (const void *)((const char *)a + offset),
                                *right = (const void *)((const char *)b + offset);
        if (!offset)
            continue;
        assert_true(left->count > table_schemas[type].has_ids);
        assert_int_equal(left->count, right->count);
        assert_same_columns(type, left->items, right->items, left->count);
    }
    assert_int_equal(a->stacks.count, b->stacks.count);
    assert_memory_equal(a->stacks.items, b->stacks.items, a->stacks.count * sizeof(struct stack));
    assert_int_equal(a->threads.count, b->threads.count);
    for (thread_id id = 0; id < a->threads.count; id++) {
        struct thread_definition left = {id, a->threads.items[id]}, right = {id, b->threads.items[id]};
        assert_same_columns(CHUNK_THREADS, &left, &right, 1);
        assert_same_columns(CHUNK_THREAD_LABELS, &left, &right, 1);
    }
    assert_same_columns(CHUNK_RUN, &a->run, &b->run, 1);
    assert_same_columns(CHUNK_QUALITY, &a->quality, &b->quality, 1);
    assert_int_equal(a->metrics.count, b->metrics.count);
    for (size_t i = 0; i < a->metrics.count; i++)
        assert_same_metric(a->metrics.items[i], b->metrics.items[i]);
}

/* Writes a recording of `steps` flushes. */
static struct profile *record(struct buffer *file, const struct chunk_codec *codec, size_t steps, size_t size,
                              bool drops)
{
    struct profile *profile = profile_create();
    struct profile_encoder *encoder = profile_encoder_create(codec);
    uint64_t seed = 1;
    for (size_t step = 0; step < steps; step++) {
        full_profile_grow(profile, &seed, size);
        profile_encoder_write(encoder, profile, file);
        if (drops)
            profile_encoder_drop_written(encoder, profile);
    }
    profile_encoder_finish(encoder, profile, file);
    profile_encoder_destroy(encoder);
    return profile;
}

static void a_recording_reads_back_in_pieces_of_any_size(UNUSED void **state)
{
    CLEANUP(zstd_codec_deinit) struct chunk_codec codec;
    zstd_codec_init(&codec, 1);
    CLEANUP(buffer_deinit) struct buffer file = {0}, same_file = {0};
    CLEANUP(profile_destroy_at) struct profile *written = record(&file, &codec, 5, 400, false);
    profile_destroy(record(&same_file, &codec, 5, 400, true));
    assert_true(slice_equals(buffer_slice(&file), buffer_slice(&same_file)));

    for (size_t piece = 1; piece < 1000000; piece *= 13) {
        CLEANUP(profile_destroy_at) struct profile *read = profile_create();
        struct profile_decoder *decoder = profile_decoder_create(read, &codec);
        for (struct slice rest = buffer_slice(&file); rest.size; rest = slice_skip(rest, piece))
            assert_ok(profile_decoder_feed(decoder, slice_take(rest, piece)));
        assert_ok(profile_decoder_end(decoder));
        profile_decoder_destroy(decoder);
        assert_same_profile(written, read);
    }
}

static void tables_span_several_chunks(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};
    CLEANUP(profile_destroy_at) struct profile *written = record(&file, NULL, 1, CHUNK_MAX_ROWS + 1000, false);
    CLEANUP(profile_destroy_at) struct profile *read = profile_create();
    assert_ok(profile_decode(read, NULL, buffer_slice(&file)));
    assert_same_profile(written, read);
}

static void a_cut_file_gives_its_whole_chunks(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};
    profile_destroy(record(&file, NULL, 3, 10, false));
    size_t rows = 0;
    for (size_t size = 0; size < file.size; size++) {
        CLEANUP(profile_destroy_at) struct profile *read = profile_create();
        struct error *error = profile_decode(read, NULL, (struct slice){file.data, size});
        if (size < FILE_HEADER_SIZE) {
            assert_error(error, "ends within its header");
            continue;
        }
        assert_ok(error);
        assert_true(read->quality.unfinished);
        size_t now = read->metrics.count ? read->metrics.items[0]->row_count : 0;
        assert_true(now == rows || now == rows + 10);
        rows = now;
    }
    assert_int_equal(rows, 30);
}

static void zeros_at_the_end_are_a_cut(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};
    profile_destroy(record(&file, NULL, 3, 10, false));
    for (size_t size = file.size - 8; size > FILE_HEADER_SIZE; size -= MIN(size, 7)) {
        memset(file.data + size, 0, file.size - size);
        CLEANUP(profile_destroy_at) struct profile *read = profile_create();
        assert_ok(profile_decode(read, NULL, buffer_slice(&file)));
        assert_true(read->quality.unfinished);
    }
}

static void any_changed_byte_before_the_last_chunk_is_an_error_with_an_offset(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};
    profile_destroy(record(&file, NULL, 2, 10, false));
    for (size_t at = 0; at < file.size - CHUNK_HEADER_SIZE; at++) {
        CLEANUP(profile_destroy_at) struct profile *read = profile_create();
        file.data[at] ^= 0x10;
        assert_error(profile_decode(read, NULL, buffer_slice(&file)), "offset ");
        file.data[at] ^= 0x10;
    }
}

static size_t stored_size(const char *chunk)
{
    uint32_t size;
    memcpy(&size, chunk + 4, sizeof size);
    return size;
}

static void seal(char *chunk)
{
    uint32_t checksum = chunk_checksum(chunk + CHUNK_HEADER_SIZE, stored_size(chunk));
    memcpy(chunk + 12, &checksum, sizeof checksum);
    checksum = chunk_checksum(chunk, 16);
    memcpy(chunk + 16, &checksum, sizeof checksum);
}

/* What is accepted is then merged, which follows every id. */
static void damage_behind_a_good_checksum_never_gives_a_bad_id(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};
    profile_destroy(record(&file, NULL, 2, 10, false));
    uint64_t seed = 2;
    size_t refused = 0, accepted = 0;
    for (char *chunk = file.data + FILE_HEADER_SIZE; chunk < file.data + file.size;
         chunk += CHUNK_HEADER_SIZE + stored_size(chunk)) {
        for (size_t trial = 0; trial < 4 * stored_size(chunk); trial++) {
            char *byte = chunk + CHUNK_HEADER_SIZE + trial / 4, original = *byte;
            *byte = (char)random_next(&seed);
            seal(chunk);
            CLEANUP(profile_destroy_at) struct profile *read = profile_create();
            CLEANUP(profile_destroy_at) struct profile *merged = profile_create();
            struct error *error = profile_decode(read, NULL, buffer_slice(&file));
            *(error ? &refused : &accepted) += 1;
            if (!error) {
                profile_finish(read);
                error = profile_merge(merged, read);
            }
            error_destroy(error);
            *byte = original;
            seal(chunk);
        }
    }
    assert_true(refused > 100 && accepted > 100);
}

static void an_unknown_chunk_is_skipped_unless_it_is_required(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer file = {0}, extended = {0};
    CLEANUP(profile_destroy_at) struct profile *written = record(&file, NULL, 1, 10, false);
    char chunk[CHUNK_HEADER_SIZE + 3] = {[0] = 99, [4] = 3, [8] = 3};
    for (int required = 0; required <= 1; required++) {
        chunk[2] = (char)required;
        seal(chunk);
        extended.size = 0;
        buffer_append(&extended, file.data, FILE_HEADER_SIZE);
        buffer_append(&extended, chunk, sizeof chunk);
        buffer_append_slice(&extended, slice_skip(buffer_slice(&file), FILE_HEADER_SIZE));
        CLEANUP(profile_destroy_at) struct profile *read = profile_create();
        struct error *error = profile_decode(read, NULL, buffer_slice(&extended));
        if (required) {
            assert_error(error, "offset 12: a required chunk has the unknown type 99");
        } else {
            assert_ok(error);
            assert_same_profile(written, read);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_reads_back_in_pieces_of_any_size),
        cmocka_unit_test(tables_span_several_chunks),
        cmocka_unit_test(a_cut_file_gives_its_whole_chunks),
        cmocka_unit_test(zeros_at_the_end_are_a_cut),
        cmocka_unit_test(any_changed_byte_before_the_last_chunk_is_an_error_with_an_offset),
        cmocka_unit_test(damage_behind_a_good_checksum_never_gives_a_bad_id),
        cmocka_unit_test(an_unknown_chunk_is_skipped_unless_it_is_required),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
