#include "binary/symbols/kernel_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "binary/names/name_store.h"
#include "binary/names/range_table.h"

/* The list gives no sizes, and no function is this large. */
enum { MAX_FUNCTION_SIZE = 256 << 10, READ_SIZE = 64 << 10, MAX_LIST_SIZE = 1 << 30, HIDDEN_LINES = 64 };
enum { MAX_LINE_BYTES = 1024, MAX_LINES_BEFORE_TEXT = 20000 };

#define OWN_LIST "/proc/kallsyms"

/* The kernel proper comes first, in order of address. Modules and BPF programs follow, in no order. */
struct kernel_symbols {
    char *path;
    int fd;
    bool is_started;
    struct buffer text;
    size_t parsed_size, zero_lines;
    range_table core, modules; /* to the offset of a line */
    struct error *problem;
    struct name_store store;
    struct u64_map frames; /* by the offset of a line */
    const struct named_frame *unknown;
    struct kernel_lookup lookup;
    struct u64_map looked_up; /* frames, by the address of their text in the store */
};

struct symbol_line {
    uint64_t address;
    char type;
    struct slice name, module;
};

struct kernel_symbols *kernel_symbols_create(const char *path)
{
    struct kernel_symbols *symbols = memory_new(struct kernel_symbols);
    symbols->path = memory_copy_string(path ? path : OWN_LIST);
    symbols->fd = -1;
    name_store_init(&symbols->store);
    struct named_frame unknown = {.function = name_store_symbol(&symbols->store, SLICE("[kernel]"))};
    symbols->unknown = name_store_frame(&symbols->store, unknown);
    return symbols;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    fd_close(&symbols->fd);
    memory_free(symbols->path);
    buffer_deinit(&symbols->text);
    vector_deinit(&symbols->core);
    vector_deinit(&symbols->modules);
    error_destroy(symbols->problem);
    name_store_deinit(&symbols->store);
    u64_map_deinit(&symbols->frames);
    u64_map_deinit(&symbols->looked_up);
    memory_free(symbols);
}

void kernel_symbols_use_lookup(struct kernel_symbols *symbols, struct kernel_lookup lookup)
{
    symbols->lookup = lookup;
}

/* "ffffffffc0123000 t ext4_read\t[ext4]" */
static bool parse_line(struct slice text, struct symbol_line *line)
{
    struct slice address, type;
    if (!slice_split(&text, ' ', &address) || !slice_split(&text, ' ', &type) || type.size != 1 ||
        !slice_split(&text, '\t', &line->name))
        return false;
    line->type = type.data[0];
    line->module = text;
    return slice_to_u64(address, 16, &line->address);
}

static void add_line(struct kernel_symbols *symbols, struct slice text)
{
    struct symbol_line line;
    if (!parse_line(text, &line))
        return;
    symbols->zero_lines += !line.address;
    bool is_in_order = !symbols->core.count || vector_last(&symbols->core)->start <= line.address;
    if (line.address)
        range_table_add(!line.module.size && is_in_order ? &symbols->core : &symbols->modules, line.address,
                        line.address + MIN(MAX_FUNCTION_SIZE, UINT64_MAX - line.address),
                        (uint32_t)(text.data - symbols->text.data));
}

static void stop_reading(struct kernel_symbols *symbols, int cause)
{
    fd_close(&symbols->fd);
    range_table_sort(&symbols->modules);
    if (cause)
        symbols->problem = error_from_system(cause, "kernel functions have no names: cannot read %s", symbols->path);
    else if (!symbols->core.count && !symbols->modules.count)
        symbols->problem = error_advise(
            error_create(ERROR_FAILED, "kernel functions have no names: %s hides their addresses", symbols->path),
            "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
}

static void read_more(struct kernel_symbols *symbols)
{
    ssize_t size = read(symbols->fd, buffer_reserve(&symbols->text, READ_SIZE), READ_SIZE);
    if (size < 0 && errno == EINTR)
        return;
    if (size <= 0 || symbols->text.size > MAX_LIST_SIZE) {
        stop_reading(symbols, size < 0 ? errno : 0);
        return;
    }
    symbols->text.size += (size_t)size;
    struct slice rest = slice_skip(buffer_slice(&symbols->text), symbols->parsed_size);
    for (const char *end; (end = memchr(rest.data, '\n', rest.size));) {
        struct slice line = slice_between(rest.data, end);
        add_line(symbols, line);
        symbols->parsed_size += line.size + 1;
        rest = slice_skip(rest, line.size + 1);
    }
    if (symbols->zero_lines >= HIDDEN_LINES && !symbols->core.count)
        stop_reading(symbols, 0);
}

/* Far enough to know whether the list gives addresses. */
static void start_reading(struct kernel_symbols *symbols)
{
    if (!symbols->is_started && (symbols->fd = open(symbols->path, O_RDONLY | O_CLOEXEC)) < 0)
        stop_reading(symbols, errno);
    symbols->is_started = true;
    while (symbols->fd >= 0 && !symbols->core.count)
        read_more(symbols);
}

static void read_past(struct kernel_symbols *symbols, uint64_t address)
{
    /* On some CPUs, modules lie below the kernel. */
    const range_table *core = &symbols->core;
    while (symbols->fd >= 0 && (address >= vector_last(core)->start || address < core->items[0].start))
        read_more(symbols);
}

static struct symbol_line line_at(const struct kernel_symbols *symbols, const struct range_entry *entry)
{
    struct slice rest = slice_skip(buffer_slice(&symbols->text), entry->id), text = rest;
    slice_split(&rest, '\n', &text);
    struct symbol_line line = {0};
    parse_line(text, &line);
    return line;
}

/* 0 for what is no function: data, or the mark of a section's end. Section marks share their address with the first
 * function, and begin with an underscore. A system call has several names, such as __x64_sys_getpid and
 * __do_sys_getpid. */
static int rank(struct symbol_line line)
{
    if (!strchr("tTwW", line.type) || slice_is(line.name, "_etext") || slice_is(line.name, "_einittext"))
        return 0;
    if (slice_ends_with(line.name, "_text_start") || slice_ends_with(line.name, "_text_end") ||
        slice_is(line.name, "_text") || slice_is(line.name, "_stext"))
        return 1;
    return 2 + (line.type == 'T') + 2 * !slice_starts_with(line.name, "_");
}

static const struct named_frame *function_frame(struct kernel_symbols *symbols, struct slice name, struct slice module)
{
    struct named_function *function = name_store_symbol(&symbols->store, name);
    function->module = name_store_text(&symbols->store, module);
    return name_store_frame(&symbols->store, (struct named_frame){.function = function});
}

static const struct named_frame *make_frame(struct kernel_symbols *symbols, const range_table *table,
                                            const struct range_entry *last)
{
    struct symbol_line best = line_at(symbols, last);
    for (const struct range_entry *alias = last; alias > table->items && (--alias)->start == last->start;)
        if (rank(line_at(symbols, alias)) > rank(best))
            best = line_at(symbols, alias);
    return rank(best) && best.name.size ? function_frame(symbols, best.name, best.module) : symbols->unknown;
}

static const struct named_frame *look_up(struct kernel_symbols *symbols, uint64_t address)
{
    struct slice text, name;
    if (!symbols->lookup.find || !symbols->core.count || !symbols->lookup.find(symbols->lookup.context, address, &text))
        return NULL;
    struct u64_entry *known = u64_map_insert(&symbols->looked_up, (uintptr_t)name_store_text(&symbols->store, text));
    if (!known->pointer && slice_split(&text, ' ', &name))
        known->pointer =
            (void *)(slice_starts_with(name, "0x") ? symbols->unknown : function_frame(symbols, name, text));
    return known->pointer;
}

const struct named_frame *kernel_symbols_resolve(struct kernel_symbols *symbols, uint64_t address)
{
    start_reading(symbols);
    const struct named_frame *frame = look_up(symbols, address);
    if (frame)
        return frame;
    read_past(symbols, address);
    const range_table *table = &symbols->core;
    const struct range_entry *entry = range_table_floor(table, address);
    const struct range_entry *in_module = symbols->fd < 0 ? range_table_floor(&symbols->modules, address) : NULL;
    if (in_module && (!entry || in_module->start > entry->start)) {
        table = &symbols->modules;
        entry = in_module;
    }
    if (!entry || address >= entry->end)
        return symbols->unknown;
    struct u64_entry *known = u64_map_insert(&symbols->frames, entry->id);
    if (!known->pointer)
        known->pointer = (void *)make_frame(symbols, table, entry);
    return known->pointer;
}

struct error *kernel_symbols_take_problem(struct kernel_symbols *symbols)
{
    struct error *problem = symbols->problem;
    symbols->problem = NULL;
    return problem;
}

uint64_t kernel_symbols_find_early(const char *path, struct slice name)
{
    FILE *list = fopen(path ? path : OWN_LIST, "re");
    if (!list)
        return 0;
    uint64_t found = 0;
    char text[MAX_LINE_BYTES];
    for (unsigned lines = 0; lines < MAX_LINES_BEFORE_TEXT && fgets(text, sizeof text, list); lines++) {
        struct slice line = slice_trim(slice_from_string(text)), address, type;
        if (slice_split(&line, ' ', &address) && slice_split(&line, ' ', &type) && slice_equals(line, name) &&
            slice_to_u64(address, 16, &found))
            break;
    }
    fclose(list);
    return found;
}
