#include "formats/import/perf_script/scanner.h"

#include <inttypes.h>

#include "formats/text/scan.h"

/* A block stays in a core's own cache between being read and being scanned. */
enum { BLOCK_BYTES = 256 << 10 };

/* Distinct lines are forgotten when they pass this size, so that JIT code at ever new addresses cannot fill memory. */
enum { LINE_CACHE_BYTES = 32 << 20, SKIPPED_TEXT_BYTES = 256 };

enum line_kind { LINE_FRAME, LINE_SOURCE, LINE_BLANK };

enum sample_state {
    SAMPLE_NONE,
    SAMPLE_OPEN,
    SAMPLE_AFTER_BLANK, /* more frames may follow, since people add blank lines */
};

/* What scanning a block found, besides its samples. Line numbers count from 1 in the block. */
struct perf_block_result {
    uint64_t line_count, skipped_count, skipped_line, cut_line, error_line;
    const char *skipped_why;
    char *skipped_text;
    struct error *error;
};

/* Start with all zeros. */
struct perf_block {
    struct buffer storage;
    struct slice text;
    uint64_t index;
    struct perf_block_result result; /* the scanner fills it */
};

struct block_scan {
    struct perf_scanner *scanner;
    const struct perf_script_layout *layout;
    struct perf_block_result *result;
    enum sample_state state;
    bool has_bad_frame;
    size_t header_frames; /* 1 if the first frame came from the header */
    uint64_t sample_line;
};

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

/* Takes the results of the block that `block` holds, if any, and puts the next in its place. After false, `block` holds
 * nothing to free. An error in any block ends the reading for all. */
static bool next_block(struct perf_blocks *blocks, struct perf_block *block)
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

static struct perf_line *create_line(struct perf_scanner *scanner, struct slice text, size_t size, enum line_kind kind)
{
    struct perf_line *line = arena_alloc(&scanner->line_storage, sizeof *line + text.size);
    line->size = (uint32_t)size;
    line->size_with_end = (uint32_t)text.size;
    line->kind = kind;
    memcpy(line->text, text.data, text.size);
    scanner->line_bytes += sizeof *line + text.size + 2 * sizeof(struct u64_entry);
    return line;
}

static struct perf_line *find_line(const struct perf_scanner *scanner, uint64_t hash, struct slice text)
{
    struct u64_entry *entry = u64_map_find(&scanner->lines, hash);
    struct perf_line *line = entry ? entry->pointer : NULL;
    return line && slice_equals((struct slice){line->text, line->size_with_end}, text) ? line : NULL;
}

static void forget_lines(struct perf_scanner *scanner)
{
    u64_map_deinit(&scanner->lines);
    arena_deinit(&scanner->line_storage);
    scanner->line_bytes = 0;
    scanner->on_forget(scanner->context);
}

static struct perf_line *pair_with_source(struct perf_scanner *scanner, struct perf_line *frame,
                                          struct perf_line *source)
{
    /* `with_source` heads a list, linked through the same field. One address seldom has two source lines. */
    struct perf_line *pair = frame->with_source;
    for (int step = 0; pair && step < 8; step++, pair = pair->with_source)
        if (pair->source == source)
            return pair;
    pair = create_line(scanner, perf_line_text(frame), frame->size, LINE_FRAME);
    pair->source = source;
    pair->with_source = frame->with_source;
    return frame->with_source = pair;
}

static void fail(struct block_scan *scan, uint64_t line, struct error *error)
{
    if (!error || scan->result->error)
        return error_destroy(error);
    scan->result->error = error;
    scan->result->error_line = line;
}

static void skip_line(struct block_scan *scan, struct slice text, const char *why)
{
    struct perf_block_result *result = scan->result;
    if (result->skipped_count++)
        return;
    text = slice_take(slice_trim(text), SKIPPED_TEXT_BYTES);
    result->skipped_text = memory_copy_text(text.data, text.size);
    result->skipped_why = why;
    result->skipped_line = result->line_count;
}

static void end_sample(struct block_scan *scan)
{
    struct perf_scanner *scanner = scan->scanner;
    struct perf_script_sample *sample = &scanner->sample;
    /* Above a call chain, what looked like a frame is the address of the data. */
    if (scan->header_frames && sample->frames.count > 1 && scan->layout->has_chains)
        vector_remove(&sample->frames, 0, 1);
    if (scan->state != SAMPLE_NONE && (sample->frames.count || !scan->has_bad_frame || sample->is_cut)) {
        struct error *error = import_check_depth(sample->frames.count);
        fail(scan, scan->sample_line, error ? error : scanner->on_sample(scanner->context, sample));
    }
    sample->frames.count = 0;
    sample->is_cut = false;
    scan->state = SAMPLE_NONE;
    scan->has_bad_frame = false;
    scan->header_frames = 0;
}

static void start_sample(struct block_scan *scan, const struct perf_header *header)
{
    struct perf_scanner *scanner = scan->scanner;
    end_sample(scan);
    if (slice_starts_with(header->details, "PERF_RECORD_")) {
        if (scanner->on_other)
            scanner->on_other(scanner->context, header->details);
        return;
    }
    scanner->sample.header = *header;
    scan->state = SAMPLE_OPEN;
    scan->sample_line = scan->result->line_count;
    if (header->frame.size) {
        uint64_t hash = hash_bytes(header->frame.data, header->frame.size);
        struct perf_line *line = find_line(scanner, hash, header->frame);
        if (!line) {
            line = create_line(scanner, header->frame, header->frame.size, LINE_FRAME);
            u64_map_insert(&scanner->lines, hash)->pointer = line;
        }
        vector_push(&scanner->sample.frames, line);
        scan->header_frames = 1;
    }
}

/* All but the common case, which is one more frame of an open sample. */
static void use_line(struct block_scan *scan, struct perf_line *line)
{
    struct perf_script_sample *sample = &scan->scanner->sample;
    if (line->kind == LINE_BLANK) {
        if (!scan->layout->fields)
            end_sample(scan);
        else if (scan->state == SAMPLE_OPEN)
            scan->state = SAMPLE_AFTER_BLANK;
    } else if (line->kind == LINE_SOURCE) {
        struct perf_line **frame = sample->frames.count ? vector_last(&sample->frames) : NULL;
        if (frame && !(*frame)->source)
            *frame = pair_with_source(scan->scanner, *frame, line);
    } else if (scan->state == SAMPLE_NONE && scan->layout->fields) {
        skip_line(scan, perf_line_text(line), "a frame without a sample's first line above it");
    } else {
        if (scan->state == SAMPLE_NONE)
            start_sample(scan, &(struct perf_header){.line = SLICE(""), .period = 1});
        scan->state = SAMPLE_OPEN;
        vector_push(&sample->frames, line);
    }
}

static void use_unknown_line(struct block_scan *scan, struct slice text)
{
    struct perf_scanner *scanner = scan->scanner;
    if (text.data[0] == '#' || slice_starts_with(text, "PERF_RECORD_")) {
        if (scanner->on_other)
            scanner->on_other(scanner->context, text);
    } else if (!perf_line_is_trailer(text)) {
        bool is_frame = scan->state == SAMPLE_OPEN && scan->layout->has_chains && is_blank(text.data[0]);
        skip_line(scan, text, is_frame ? "not a frame" : "not part of a sample");
        scan->has_bad_frame |= is_frame;
        /* It may be a damaged header, whose frames must not join the sample before. */
        if (scan->state == SAMPLE_AFTER_BLANK)
            end_sample(scan);
    }
}

/* False for a line that is not worth keeping. */
static bool classify(const struct perf_script_layout *layout, struct slice text, enum line_kind *kind)
{
    struct perf_frame frame;
    struct perf_source source;
    *kind = !slice_trim(text).size ? LINE_BLANK : perf_source_parse(text, &source) ? LINE_SOURCE : LINE_FRAME;
    if (*kind != LINE_FRAME)
        return true;
    return perf_frame_parse(text, &frame) && (text.data[0] == '\t' || frame.has_module_field ||
                                              (is_blank(text.data[0]) && layout->has_chains && !layout->has_modules));
}

/* Whether the file's last line, which has no line end, has all that the first sample's lines have. */
static bool is_whole(const struct perf_script_layout *layout, struct slice text)
{
    struct perf_header header;
    struct perf_frame frame;
    struct perf_source source;
    if (perf_source_parse(text, &source) || perf_line_is_trailer(text) || slice_starts_with(text, "#"))
        return true;
    if (perf_layout_header(layout, text, &header)) {
        if (layout->has_chains || (layout->fields & ~header.fields))
            return false;
        if (!header.frame.size)
            return true;
        text = header.frame;
    }
    return perf_frame_parse(text, &frame) && (frame.has_module_field || !layout->has_modules);
}

/* Deals with a line that was not predicted, unless it is one to keep: that it returns. */
static struct perf_line *find_or_parse_line(struct block_scan *scan, struct slice text, struct slice with_end)
{
    struct perf_scanner *scanner = scan->scanner;
    if (text.size > LIMIT_LINE_BYTES) {
        fail(scan, scan->result->line_count, input_too_long());
        return NULL;
    }
    if (text.size == with_end.size && !is_whole(scan->layout, text)) {
        if (scan->state == SAMPLE_OPEN || slice_trim(text).size)
            scan->result->cut_line = scan->result->line_count;
        scanner->sample.is_cut = scan->state == SAMPLE_OPEN && scan->layout->has_chains && is_blank(text.data[0]);
        return NULL;
    }
    uint64_t hash = hash_bytes(with_end.data, with_end.size);
    struct perf_line *line = find_line(scanner, hash, with_end);
    struct perf_header header;
    struct perf_source source;
    enum line_kind kind;
    if (line)
        return line;
    if (!perf_source_parse(text, &source) && perf_layout_header(scan->layout, text, &header))
        start_sample(scan, &header);
    else if (classify(scan->layout, text, &kind))
        line = u64_map_insert(&scanner->lines, hash)->pointer = create_line(scanner, with_end, text.size, kind);
    else
        use_unknown_line(scan, text);
    return line;
}

static void scan_block(struct block_scan *scan, struct slice text)
{
    struct perf_block_result *result = scan->result;
    struct perf_script_sample *sample = &scan->scanner->sample;
    const char *at = text.data, *end = at + text.size;
    struct perf_line *previous = NULL;
    while (at < end) {
        result->line_count++;
        struct perf_line *line = previous ? previous->next : NULL;
        if (LIKELY(line && line->size_with_end <= (size_t)(end - at) &&
                   memcmp(at, line->text, line->size_with_end) == 0)) {
            at += line->size_with_end;
        } else {
            const char *line_end = line_find_end(at, end), *next = line_skip_end(line_end, end);
            line = find_or_parse_line(scan, slice_between(at, line_end), slice_between(at, next));
            at = next;
            if (result->error)
                return;
            /* Only a line that ends in LF is known by its own bytes to end there. */
            if (previous && line && next[-1] == '\n')
                previous->next = line;
        }
        if (LIKELY(line && line->kind == LINE_FRAME && scan->state == SAMPLE_OPEN))
            vector_push(&sample->frames, line);
        else if (line)
            use_line(scan, line);
        previous = line;
    }
    if (text.size > LIMIT_SAMPLE_BYTES)
        fail(scan, MAX(scan->sample_line, 1),
             error_create(ERROR_BAD_INPUT, "no sample ends within the limit of %d MiB", LIMIT_SAMPLE_BYTES >> 20));
    end_sample(scan);
}

void perf_scanner_run(struct perf_scanner *scanner, struct perf_blocks *blocks)
{
    for (struct perf_block block = {0}; next_block(blocks, &block);) {
        if (scanner->line_bytes > LINE_CACHE_BYTES)
            forget_lines(scanner);
        scanner->block_index = block.index;
        scanner->sample.frames.count = 0;
        scan_block(&(struct block_scan){scanner, &blocks->layout, &block.result}, block.text);
    }
    forget_lines(scanner);
    vector_deinit(&scanner->sample.frames);
}
