/* The importers and .sear, and the queries behind them. */
#include "formats/import/load.h"
#include "fuzz/targets.h"
#include "profile/chunk_frame.h"
#include "render/text/folded.h"
#include "render/text/report.h"

static void check_rows(const struct profile *profile)
{
    vector_for_each (metric, &profile->metrics) {
        uint64_t total = 0;
        for (size_t row = 0; row < (*metric)->row_count; row++) {
            REQUIRE((*metric)->stacks[row] < profile->stacks.count);
            REQUIRE((*metric)->threads[row] < profile->threads.count);
            total += (uint64_t)(*metric)->values[row];
        }
        REQUIRE(total == (uint64_t)(*metric)->total);
    }
}

void fuzz_use_profile(const struct profile *profile)
{
    check_rows(profile);
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    REQUIRE(!query_create(engine, &(struct selection){0}, &query));
    CLEANUP(buffer_deinit) struct buffer out = {0};
    REQUIRE(!report_write_text(query, &REPORT_DEFAULTS, &out));
    folded_write(query, &out);
}

void fuzz_import(const char *format, struct slice bytes)
{
    CLEANUP(input_destroy_at) struct input *input = input_from_memory("input", bytes);
    CLEANUP(load_warnings_deinit) struct load_warnings warnings = {0};
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    struct error *error = profile_load_input(input, &(struct load_options){format}, &warnings, &profile);
    if (error)
        error_destroy(error);
    else
        fuzz_use_profile(profile);
}

void fuzz_detect(struct slice bytes)
{
    fuzz_import(NULL, bytes);
}

void fuzz_frame_chunks(struct slice bytes, struct buffer *file)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    buffer_append_slice(file, cursor_slice(&cursor, FILE_HEADER_SIZE));
    while (!cursor.failed && cursor_remaining(&cursor)) {
        uint8_t type = cursor_u8(&cursor);
        struct slice payload = fuzz_take_piece(&cursor);
        chunk_append(file, (struct chunk_header){type, .raw_size = (uint32_t)payload.size}, payload);
    }
}

void fuzz_chunks(struct slice bytes)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};
    fuzz_frame_chunks(bytes, &file);
    AUTO_FREE char *exact = fuzz_copy(buffer_slice(&file));
    fuzz_import("sear", (struct slice){exact, file.size});
}
