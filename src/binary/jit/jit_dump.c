/* perf's jitdump format: a header, then records that each begin with a kind, a size and a time. */
#include "binary/jit/jit_code.h"

enum { MAGIC = 0x4a695444, FLAG_OWN_CLOCK = 1, HEADER_SIZE = 40, PREFIX_SIZE = 16, MAX_RECORD_SIZE = 128 << 20 };
enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };

static bool read_header(struct jit_dump *dump, struct cursor *cursor)
{
    struct cursor header = *cursor;
    uint32_t magic = cursor_u32(&header);
    cursor_skip(&header, 4); /* the version */
    uint32_t size = cursor_u32(&header);
    cursor_skip(&header, 20); /* the machine, padding, the pid and a time */
    dump->has_own_clock = cursor_u64(&header) & FLAG_OWN_CLOCK;
    if (header.failed)
        return true;
    if (magic != MAGIC || size < HEADER_SIZE || size > MAX_RECORD_SIZE)
        return false;
    dump->has_header = size <= cursor_remaining(cursor);
    cursor_skip(cursor, dump->has_header ? size : 0);
    return true;
}

/* These come before the code that they describe. */
static void read_lines(struct jit_dump *dump, struct cursor *record, struct jit_code *code)
{
    dump->lines_address = cursor_u64(record);
    dump->first_line = (uint32_t)code->lines.count;
    const char *file = NULL;
    for (uint64_t count = cursor_u64(record); count; count--) {
        uint64_t address = cursor_u64(record);
        uint32_t line = cursor_u32(record);
        cursor_skip(record, 4); /* the discriminator */
        struct slice name = cursor_string(record);
        if (record->failed)
            break;
        if (!slice_is(name, "\xff")) /* which repeats the last name */
            file = name_store_text(&code->store, name);
        vector_push(&code->lines, (struct jit_line){address - dump->lines_address, file, line});
    }
    dump->line_count = (uint32_t)code->lines.count - dump->first_line;
}

static void read_load(struct jit_dump *dump, struct cursor *record, struct jit_code *code, struct jit_piece piece)
{
    cursor_skip(record, 16); /* pid, tid and the mapping's address */
    piece.start = cursor_u64(record);
    piece.size = cursor_u64(record);
    cursor_skip(record, 8); /* a serial number */
    piece.name = name_store_text(&code->store, cursor_string(record));
    if (dump->lines_address == piece.start) {
        piece.first_line = dump->first_line;
        piece.line_count = dump->line_count;
        dump->line_count = 0;
    }
    jit_code_add(code, piece);
}

static void read_move(struct cursor *record, struct jit_code *code, int64_t time_ns)
{
    cursor_skip(record, 16);
    const struct jit_piece *old = jit_code_find(code, cursor_u64(record), time_ns);
    uint64_t start = cursor_u64(record);
    if (!old || record->failed)
        return;
    struct jit_piece moved = *old;
    moved.start = start;
    moved.since_ns = time_ns;
    jit_code_add(code, moved);
}

bool jit_dump_read(struct jit_dump *dump, struct cursor *cursor, struct jit_code *code, int64_t since_ns)
{
    if (!dump->has_header && !read_header(dump, cursor))
        return false;
    while (dump->has_header && cursor_remaining(cursor) >= PREFIX_SIZE) {
        struct cursor rest = *cursor;
        uint32_t kind = cursor_u32(&rest), size = cursor_u32(&rest);
        int64_t time_ns = (int64_t)cursor_u64(&rest);
        if (size < PREFIX_SIZE || size > MAX_RECORD_SIZE)
            return false;
        struct cursor record = cursor_sub(&rest, size - PREFIX_SIZE);
        if (rest.failed)
            break;
        if (dump->has_own_clock)
            time_ns = since_ns;
        if (kind == RECORD_LOAD)
            read_load(dump, &record, code, (struct jit_piece){.since_ns = time_ns, .is_timed = !dump->has_own_clock});
        else if (kind == RECORD_MOVE)
            read_move(&record, code, time_ns);
        else if (kind == RECORD_LINES)
            read_lines(dump, &record, code);
        if (record.failed && kind != RECORD_LINES)
            return false;
        *cursor = rest;
    }
    return true;
}
