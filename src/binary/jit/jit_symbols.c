#include "binary/jit/jit_symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "binary/jit/jit_code.h"

enum { READ_SIZE = 256 << 10, MAX_LINE_SIZE = 1 << 20, MAX_DUMPS = 16 };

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
    struct jit_code code;
};

struct jit_symbols *jit_symbols_create(int root_fd, uint32_t pid, uint32_t owner)
{
    struct jit_symbols *symbols = memory_new(struct jit_symbols);
    *symbols = (struct jit_symbols){.root_fd = root_fd, .owner = owner, .refreshed_ns = INT64_MIN};
    vector_push(&symbols->files, (struct jit_file){string_printf("/tmp/perf-%u.map", pid), -1});
    jit_code_init(&symbols->code);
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
    jit_code_deinit(&symbols->code);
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
            piece.name = name_store_text(&symbols->code.store, slice_trim(line));
            jit_code_add(&symbols->code, piece);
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
        bool is_sound = file->is_dump ? jit_dump_read(&file->dump, &cursor, &symbols->code, symbols->refreshed_ns)
                                      : read_map_lines(symbols, &cursor);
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

const struct named_frame *jit_symbols_resolve(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    struct jit_piece *piece = jit_code_find(&symbols->code, address, time_ns);
    return piece ? jit_code_frame(&symbols->code, piece, address) : NULL;
}
