#include "formats/import/perf_script/blocks.h"

#include <inttypes.h>

#include "formats/text/scan.h"

/* A block stays in a core's own cache between being read and being scanned. */
enum { BLOCK_BYTES = 256 << 10 };

void perf_blocks_init(struct perf_blocks *blocks, struct import *import)
{
    *blocks = (struct perf_blocks){.import = import, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct input *input = import->input;
    if (!perf_layout_detect(input_peek(input, DETECT_BYTES), &blocks->layout) &&
        !perf_layout_detect(input_peek(input, DETECT_MORE_BYTES), &blocks->layout))
        blocks->layout = (struct perf_script_layout){.fields = PERF_FIELD_TIME, .is_certain = true};
}

/* Takes the last line from `text`, which ends where a line does. */
static struct slice take_last_line(struct slice *text)
{
    text_take_suffix(text, "\n");
    text_take_suffix(text, "\r");
    const char *end = text->data + text->size;
    struct slice line = slice_between(line_find_start(text->data, end), end);
    text->size -= line.size;
    return line;
}

/* Where the last sample starts; 0 if only the first does. `*last_line` is the length of the line that may be open. */
static size_t find_last_sample(const struct perf_script_layout *layout, struct slice text, size_t *last_line)
{
    *last_line = take_last_line(&text).size;
    struct perf_header header;
    while (text.size) {
        struct slice line = take_last_line(&text);
        if (layout->fields ? perf_layout_header(layout, line, &header) : !slice_trim(line).size)
            break;
    }
    return text.size;
}

static void read_block(struct perf_blocks *blocks, struct perf_block *block)
{
    struct buffer *storage = &block->storage;
    struct input *input = blocks->import->input;
    storage->size = 0;
    buffer_append_slice(storage, buffer_slice(&blocks->carried));
    size_t size = 0, last_line = 0;
    while (!size) {
        size_t wanted = MIN(MAX(BLOCK_BYTES, storage->size), LIMIT_LINE_BYTES / 2);
        size_t count = input_read(input, buffer_reserve(storage, wanted), wanted);
        storage->size += count;
        blocks->ended = count < wanted;
        if (blocks->ended) {
            size = storage->size;
            break;
        }
        size = find_last_sample(&blocks->layout, buffer_slice(storage), &last_line);
        /* The scanner refuses what is past a limit, and knows the line. */
        if (!size && (last_line > LIMIT_LINE_BYTES || storage->size > LIMIT_SAMPLE_BYTES))
            size = storage->size;
    }
    block->text = slice_take(buffer_slice(storage), size);
    blocks->carried.size = 0;
    buffer_append_slice(&blocks->carried, slice_skip(buffer_slice(storage), size));
}

bool perf_blocks_next(struct perf_blocks *blocks, struct perf_block *block)
{
    pthread_mutex_lock(&blocks->lock);
    if (block->text.data)
        blocks->results.items[block->index] = block->result;
    blocks->ended |= block->result.error != NULL;
    block->result = (struct perf_block_result){0};
    bool has_more = !blocks->ended;
    if (has_more) {
        block->index = blocks->results.count;
        vector_push(&blocks->results, block->result);
        read_block(blocks, block);
    }
    pthread_mutex_unlock(&blocks->lock);
    if (!has_more)
        buffer_deinit(&block->storage);
    return has_more;
}

/* Blocks are scanned in any order, so a line's number in the file is known only now. */
struct error *perf_blocks_finish(struct perf_blocks *blocks)
{
    struct error *error = NULL;
    uint64_t above = 0;
    vector_for_each (result, &blocks->results) {
        import_skip_lines(blocks->import, result->skipped_count, above + result->skipped_line,
                          slice_from_string(result->skipped_text), result->skipped_why);
        memory_free(result->skipped_text);
        if (result->cut_line)
            import_mark_cut(blocks->import, "it ends inside line %" PRIu64, above + result->cut_line);
        if (error)
            error_destroy(result->error);
        else
            error = error_wrap(result->error, "line %" PRIu64, above + result->error_line);
        above += result->line_count;
    }
    buffer_deinit(&blocks->carried);
    vector_deinit(&blocks->results);
    pthread_mutex_destroy(&blocks->lock);
    return error;
}
