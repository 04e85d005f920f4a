#include "binary/jit/jit_symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "binary/names/demangle.h"
#include "binary/names/name_store.h"

enum { READ_SIZE = 256 << 10, MAX_LINE_SIZE = 1 << 20, MAX_DUMPS = 16 };
enum { BLOCK_BITS = 14, MAX_PIECE_SIZE = 64 << 20, MAX_LINKS = 16 << 20 };

struct jit_line {
    uint64_t offset; /* in the code */
    const char *file;
    uint32_t line;
};

struct jit_piece {
    uint64_t start, size;
    int64_t since_ns;
    const char *name;
    const struct named_function *function; /* made on first use */
    uint32_t first_line, line_count;
    bool is_timed; /* else `since_ns` is only the earliest that it can be */
};

struct jit_link {
    uint32_t piece, next;
};

/* All zeros is a dump of which nothing has been read. */
struct jit_dump {
    bool has_header, has_own_clock;
    uint64_t lines_address; /* of the code that the latest lines are for */
    uint32_t first_line, line_count;
};

struct jit_file {
    char *path;
    int fd;
    uint64_t offset;       /* of `pending` */
    struct buffer pending; /* read, but not yet whole */
    bool is_dump, is_given_up;
    struct jit_dump dump;
};

struct jit_symbols {
    int root_fd;
    uint32_t owner;
    int64_t refreshed_ns;
    VECTOR(struct jit_file) files; /* the perf map, then the dumps */

    struct name_store store;
    VECTOR(struct jit_piece) pieces;
    VECTOR(struct jit_line) lines;

    /* Each block of addresses has a list of the pieces that touch it, newest first. Numbers count from 1. */
    struct u64_map blocks;
    VECTOR(struct jit_link) links;
    struct u64_map functions; /* by name */
};

struct jit_symbols *jit_symbols_create(int root_fd, uint32_t pid, uint32_t owner)
{
    struct jit_symbols *symbols = memory_new(struct jit_symbols);
    *symbols = (struct jit_symbols){.root_fd = root_fd, .owner = owner, .refreshed_ns = INT64_MIN};
    vector_push(&symbols->files, (struct jit_file){string_printf("/tmp/perf-%u.map", pid), -1});
    name_store_init(&symbols->store);
    return symbols;
}

void jit_symbols_destroy(struct jit_symbols *symbols)
{
    if (!symbols)
        return;
    vector_for_each (file, &symbols->files) {
        memory_free(file->path);
        fd_close(&file->fd);
        buffer_deinit(&file->pending);
    }
    vector_deinit(&symbols->files);
    name_store_deinit(&symbols->store);
    vector_deinit(&symbols->pieces);
    vector_deinit(&symbols->lines);
    u64_map_deinit(&symbols->blocks);
    vector_deinit(&symbols->links);
    u64_map_deinit(&symbols->functions);
    memory_free(symbols);
}

bool jit_dump_path_matches(struct slice path)
{
    struct slice name = slice_basename(path);
    return slice_starts_with(name, "jit-") && slice_ends_with(name, ".dump");
}

struct error *jit_symbols_add_dump(struct jit_symbols *symbols, const char *path)
{
    vector_for_each (file, &symbols->files)
        if (strcmp(file->path, path) == 0)
            return NULL;
    if (symbols->files.count > MAX_DUMPS)
        return error_create(ERROR_BAD_INPUT, "%s: its process has more than %d jitdump files", path, MAX_DUMPS);
    int fd = open_regular_file(symbols->root_fd, path);
    if (fd < 0)
        return error_from_system(errno, "cannot open %s", path);
    vector_push(&symbols->files, (struct jit_file){memory_copy_string(path), fd, .is_dump = true});
    return NULL;
}

/* Ignores a piece that is empty, nameless or absurdly large. */
static void add_piece(struct jit_symbols *symbols, struct jit_piece piece)
{
    if (!piece.name || !piece.size || piece.size > MAX_PIECE_SIZE || piece.start > UINT64_MAX - piece.size ||
        symbols->links.count > MAX_LINKS)
        return;
    vector_push(&symbols->pieces, piece);
    for (uint64_t block = piece.start >> BLOCK_BITS; block <= (piece.start + piece.size - 1) >> BLOCK_BITS; block++) {
        struct u64_entry *head = u64_map_insert(&symbols->blocks, block);
        vector_push(&symbols->links, (struct jit_link){(uint32_t)symbols->pieces.count, (uint32_t)head->value});
        head->value = symbols->links.count;
    }
}

/* NULL if no piece ever held `address` by that time. Valid until the next is added. */
static struct jit_piece *find_piece(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    /* A dump knows best. Code may run a moment before a map lists it, so a map's oldest entry is better than none. */
    struct jit_piece *listed = NULL, *oldest_listed = NULL;
    const struct u64_entry *head = u64_map_find(&symbols->blocks, address >> BLOCK_BITS);
    for (uint64_t link = head ? head->value : 0; link; link = symbols->links.items[link - 1].next) {
        struct jit_piece *piece = &symbols->pieces.items[symbols->links.items[link - 1].piece - 1];
        if (address - piece->start >= piece->size)
            continue;
        if (piece->is_timed && piece->since_ns <= time_ns)
            return piece;
        if (!piece->is_timed)
            oldest_listed = piece;
        if (!piece->is_timed && !listed && piece->since_ns <= time_ns)
            listed = piece;
    }
    return listed ? listed : oldest_listed;
}

static const struct named_function *function_named(struct jit_symbols *symbols, const char *text)
{
    struct u64_entry *known = u64_map_insert(&symbols->functions, (uintptr_t)text);
    struct slice name = slice_from_string(text);
    if (!known->pointer)
        known->pointer = symbol_is_mangled(name) ? name_store_symbol(&symbols->store, name)
                                                 : name_store_function(&symbols->store, name, name);
    return known->pointer;
}

const struct named_frame *jit_symbols_resolve(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    struct jit_piece *piece = find_piece(symbols, address, time_ns);
    if (!piece)
        return NULL;
    if (!piece->function)
        piece->function = function_named(symbols, piece->name);
    struct named_frame frame = {.function = piece->function};
    for (uint32_t i = 0; i < piece->line_count; i++) {
        const struct jit_line *line = &symbols->lines.items[piece->first_line + i];
        if (line->offset <= address - piece->start) {
            frame.file = line->file;
            frame.line = line->line;
        }
    }
    return name_store_frame(&symbols->store, frame);
}

/* perf's jitdump format: a header, then records that each begin with a kind, a size and a time. */
enum { MAGIC = 0x4a695444, FLAG_OWN_CLOCK = 1, HEADER_SIZE = 40, PREFIX_SIZE = 16, MAX_RECORD_SIZE = 128 << 20 };
enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };

static bool read_dump_header(struct jit_dump *dump, struct cursor *cursor)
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
static void read_lines(struct jit_dump *dump, struct cursor *record, struct jit_symbols *symbols)
{
    dump->lines_address = cursor_u64(record);
    dump->first_line = (uint32_t)symbols->lines.count;
    const char *file = NULL;
    for (uint64_t count = cursor_u64(record); count; count--) {
        uint64_t address = cursor_u64(record);
        uint32_t line = cursor_u32(record);
        cursor_skip(record, 4); /* the discriminator */
        struct slice name = cursor_string(record);
        if (record->failed)
            break;
        if (!slice_is(name, "\xff")) /* which repeats the last name */
            file = name_store_text(&symbols->store, name);
        vector_push(&symbols->lines, (struct jit_line){address - dump->lines_address, file, line});
    }
    dump->line_count = (uint32_t)symbols->lines.count - dump->first_line;
}

static void read_load(struct jit_dump *dump, struct cursor *record, struct jit_symbols *symbols, struct jit_piece piece)
{
    cursor_skip(record, 16); /* pid, tid and the mapping's address */
    piece.start = cursor_u64(record);
    piece.size = cursor_u64(record);
    cursor_skip(record, 8); /* a serial number */
    piece.name = name_store_text(&symbols->store, cursor_string(record));
    if (dump->lines_address == piece.start) {
        piece.first_line = dump->first_line;
        piece.line_count = dump->line_count;
        dump->line_count = 0;
    }
    add_piece(symbols, piece);
}

static void read_move(struct cursor *record, struct jit_symbols *symbols, int64_t time_ns)
{
    cursor_skip(record, 16);
    const struct jit_piece *old = find_piece(symbols, cursor_u64(record), time_ns);
    uint64_t start = cursor_u64(record);
    if (!old || record->failed)
        return;
    struct jit_piece moved = *old;
    moved.start = start;
    moved.since_ns = time_ns;
    add_piece(symbols, moved);
}

/* Reads the whole records at the cursor, and leaves it at the first that is not yet whole. False on damage. */
static bool read_dump(struct jit_dump *dump, struct cursor *cursor, struct jit_symbols *symbols)
{
    if (!dump->has_header && !read_dump_header(dump, cursor))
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
        if (dump->has_own_clock) /* its times are not CLOCK_MONOTONIC */
            time_ns = symbols->refreshed_ns;
        if (kind == RECORD_LOAD)
            read_load(dump, &record, symbols,
                      (struct jit_piece){.since_ns = time_ns, .is_timed = !dump->has_own_clock});
        else if (kind == RECORD_MOVE)
            read_move(&record, symbols, time_ns);
        else if (kind == RECORD_LINES)
            read_lines(dump, &record, symbols);
        if (record.failed && kind != RECORD_LINES)
            return false;
        *cursor = rest;
    }
    return true;
}

static bool take_hex(struct slice *line, uint64_t *value)
{
    struct slice word;
    *line = slice_trim(*line);
    return slice_split(line, ' ', &word) &&
           slice_to_u64(slice_skip(word, slice_starts_with(word, "0x") ? 2 : 0), 16, value);
}

/* Lines of "START SIZE NAME". Threads that write at once garble a few, which are passed over. */
static bool read_map_lines(struct jit_symbols *symbols, struct cursor *cursor)
{
    for (const uint8_t *end; (end = memchr(cursor->position, '\n', cursor_remaining(cursor)));) {
        struct slice line = cursor_slice(cursor, (uint64_t)(end - cursor->position) + 1);
        struct jit_piece piece = {.since_ns = symbols->refreshed_ns};
        if (take_hex(&line, &piece.start) && take_hex(&line, &piece.size)) {
            piece.name = name_store_text(&symbols->store, slice_trim(line));
            add_piece(symbols, piece);
        }
    }
    return cursor_remaining(cursor) <= MAX_LINE_SIZE;
}

static struct error *read_up_to(struct jit_symbols *symbols, struct jit_file *file, uint64_t size)
{
    struct buffer *pending = &file->pending;
    while (file->offset + pending->size < size) {
        size_t wanted = MIN(READ_SIZE, size - file->offset - pending->size);
        ssize_t count = pread(file->fd, buffer_reserve(pending, wanted), wanted, (off_t)(file->offset + pending->size));
        if (count <= 0)
            return count && errno != EINTR ? error_from_system(errno, "cannot read %s", file->path) : NULL;
        pending->size += (size_t)count;
        struct cursor cursor = cursor_over(pending->data, pending->size);
        bool is_sound = file->is_dump ? read_dump(&file->dump, &cursor, symbols) : read_map_lines(symbols, &cursor);
        file->offset += cursor_offset(&cursor);
        buffer_consume(pending, cursor_offset(&cursor));
        if (!is_sound)
            return error_create(ERROR_BAD_INPUT, "%s: damaged at offset %" PRIu64, file->path, file->offset);
    }
    return NULL;
}

static void start_over(struct jit_file *file)
{
    file->offset = file->pending.size = 0;
    file->dump = (struct jit_dump){0};
}

static struct error *refresh_file(struct jit_symbols *symbols, struct jit_file *file)
{
    if (file->fd < 0)
        file->fd = open_regular_file(symbols->root_fd, file->path);
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status))
        return NULL;
    if (!file->is_dump && status.st_uid && status.st_uid != symbols->owner && status.st_uid != geteuid())
        return error_create(ERROR_FAILED, "%s is not used: it belongs to user %u, and its process to user %u",
                            file->path, status.st_uid, symbols->owner);
    /* A JVM writes its whole map anew each time that it is asked. */
    if ((uint64_t)status.st_size < file->offset + file->pending.size)
        start_over(file);
    TRY(read_up_to(symbols, file, (uint64_t)status.st_size));
    if (!status.st_nlink && !file->is_dump) {
        fd_close(&file->fd);
        start_over(file);
    }
    return NULL;
}

struct error *jit_symbols_refresh(struct jit_symbols *symbols, int64_t now_ns)
{
    struct error *error = NULL;
    for (size_t i = 0; i < symbols->files.count && !error; i++) {
        struct jit_file *file = &symbols->files.items[i];
        if (!file->is_given_up && (error = refresh_file(symbols, file)))
            file->is_given_up = true;
    }
    symbols->refreshed_ns = now_ns;
    return error;
}
