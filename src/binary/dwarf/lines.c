#include "binary/dwarf/lines.h"

#include "binary/dwarf/entry.h"

struct line_file {
    struct slice name;
    uint64_t folder;
    const char *path; /* joined on first use */
};

typedef VECTOR(struct line_file) line_file_vector;

/* The state of the line program just after it has made a row. */
struct line_row {
    uint64_t address;
    uint64_t next_opcode; /* an offset in the section */
    uint32_t file, line;
};

struct line_table {
    line_file_vector folders, files;
    struct cursor program;
    const uint8_t *operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;

    /* Only some rows are kept, and the program runs on from the nearest: a whole table is many times its encoding. */
    bool is_indexed;
    VECTOR(struct line_row) checkpoints;
    range_table stretches; /* to a checkpoint's number */
};

/* Before DWARF 5, entry 0 of both lists is left out. */
static void read_plain_lists(struct cursor *cursor, struct line_table *table)
{
    vector_push(&table->folders, (struct line_file){SLICE("")});
    vector_push(&table->files, (struct line_file){SLICE("")});
    for (struct slice name; (name = cursor_string(cursor)).size;)
        vector_push(&table->folders, (struct line_file){name});
    for (struct slice name; (name = cursor_string(cursor)).size;) {
        vector_push(&table->files, (struct line_file){name, cursor_varint(cursor)});
        cursor_varint(cursor); /* time */
        cursor_varint(cursor); /* size */
    }
}

static void read_described_list(struct cursor *cursor, const struct dwarf_unit *unit, line_file_vector *list)
{
    struct {
        uint64_t content, form;
    } columns[UINT8_MAX];
    size_t column_count = cursor_u8(cursor);
    for (size_t i = 0; i < column_count; i++) {
        columns[i].content = cursor_varint(cursor);
        columns[i].form = cursor_varint(cursor);
    }
    uint64_t count = cursor_varint(cursor);
    if (count > cursor_remaining(cursor))
        cursor_fail(cursor);
    while (count-- && !cursor->failed) {
        struct line_file file = {SLICE("")};
        for (size_t i = 0; i < column_count; i++) {
            struct dwarf_value value = dwarf_value_read(cursor, (uint32_t)columns[i].form, unit);
            if (columns[i].content == DW_LNCT_path)
                file.name = dwarf_value_string(value, unit, unit->file->line);
            else if (columns[i].content == DW_LNCT_directory_index)
                file.folder = value.number;
        }
        vector_push(list, file);
    }
}

static bool read_header(const struct dwarf_unit *unit, struct line_table *table)
{
    /* The assembler writes this table, and may choose another size of offsets than the compiler. */
    struct dwarf_unit format = *unit;
    struct cursor section = section_cursor_at(unit->file->line, unit->line_offset);
    struct cursor program = cursor_take_unit(&section, &format.offset_size);
    uint16_t version = cursor_u16(&program);
    if (version >= 5)
        cursor_skip(&program, 2); /* the sizes of an address and a segment */
    struct cursor header = cursor_sub(&program, cursor_uint(&program, format.offset_size));

    table->instruction_size = cursor_u8(&header);
    cursor_skip(&header, version >= 4 ? 2 : 1); /* operations in an instruction, and default_is_stmt */
    table->line_base = (int8_t)cursor_u8(&header);
    table->line_range = cursor_u8(&header);
    table->opcode_base = cursor_u8(&header);
    table->operand_counts = cursor_bytes(&header, (uint64_t)table->opcode_base - 1);
    if (version >= 5) {
        read_described_list(&header, &format, &table->folders);
        read_described_list(&header, &format, &table->files);
    } else {
        read_plain_lists(&header, table);
    }
    if (header.failed || version < 2 || version > 5 || !table->line_range)
        return false;
    table->program = program;
    return true;
}

/* The table of an open unit that is not split, with its header read. Empty if it is missing or damaged. */
static struct line_table *unit_line_table(struct dwarf_unit *unit)
{
    if (!unit->lines) {
        unit->lines = memory_new(struct line_table);
        unit->lines->program = cursor_over(NULL, 0);
        if (unit->has_lines && !read_header(unit, unit->lines))
            dwarf_file_report_damage(unit->file, ".debug_line", unit->line_offset);
    }
    return unit->lines;
}

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    vector_deinit(&table->folders);
    vector_deinit(&table->files);
    vector_deinit(&table->checkpoints);
    vector_deinit(&table->stretches);
    memory_free(table);
}

/* Follows `step` from `path`, and drops "." and "..", so that one file has one path in every unit. */
static void follow_path(struct buffer *path, struct slice step)
{
    if (slice_starts_with(step, "/")) {
        path->size = 0;
        /* clang finds its headers from its own folder, and /bin is a link to /usr/bin. */
        buffer_append_string(path, slice_starts_with(step, "/bin/../") ? "/usr" : "/");
    }
    for (struct slice part; slice_split(&step, '/', &part);) {
        struct slice last = slice_basename(buffer_slice(path));
        if (slice_is(part, "..") && last.size && !slice_is(last, "..")) {
            path->size -= last.size;
            path->size -= path->size > 1;
        } else if (part.size && !slice_is(part, ".")) {
            if (last.size)
                buffer_append_char(path, '/');
            buffer_append_slice(path, part);
        }
    }
}

const char *dwarf_unit_file_path(struct dwarf_unit *unit, uint64_t number)
{
    unit = unit->skeleton;
    struct line_table *table = unit_line_table(unit);
    if (number >= table->files.count)
        return NULL;
    struct line_file *file = &table->files.items[number];
    if (file->path || !file->name.size)
        return file->path;

    /* In DWARF 5, folder 0 is the compiler's own. */
    CLEANUP(buffer_deinit) struct buffer path = {0};
    bool lists_own_folder = table->folders.count && table->folders.items[0].name.size;
    follow_path(&path, lists_own_folder ? table->folders.items[0].name : unit->compile_folder);
    if (file->folder && file->folder < table->folders.count)
        follow_path(&path, table->folders.items[file->folder].name);
    follow_path(&path, file->name);
    return file->path = name_store_text(unit->file->dwarf->store, buffer_slice(&path));
}

enum { ROWS_PER_CHECKPOINT = 32 };

enum step { STEP_ROW, STEP_END_OF_SEQUENCE, STEP_END_OF_PROGRAM };

static const struct line_row first_state = {.file = 1, .line = 1};

/* True at the end of a sequence. */
static bool run_extended(struct cursor *program, struct line_row *row)
{
    struct cursor operands = cursor_sub(program, cursor_varint(program));
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_set_address)
        row->address = cursor_u64(&operands);
    return opcode == DW_LNE_end_sequence;
}

static inline void run_standard(const struct line_table *table, struct cursor *program, uint8_t opcode,
                                struct line_row *row)
{
    switch (opcode) {
    case DW_LNS_advance_pc:
        row->address += cursor_varint(program) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_signed_varint(program);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)((UINT8_MAX - table->opcode_base) / table->line_range) * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(program);
        break;
    default:
        for (unsigned count = table->operand_counts[opcode - 1]; count; count--)
            cursor_varint(program);
    }
}

static inline enum step run_to_next_row(const struct line_table *table, struct cursor *program, struct line_row *row)
{
    while (cursor_remaining(program)) {
        uint8_t opcode = cursor_u8(program);
        if (opcode >= table->opcode_base) {
            uint8_t special = opcode - table->opcode_base;
            row->address += (uint64_t)(special / table->line_range) * table->instruction_size;
            row->line += (uint32_t)(table->line_base + special % table->line_range);
            return STEP_ROW;
        }
        if (opcode == DW_LNS_copy)
            return STEP_ROW;
        if (opcode)
            run_standard(table, program, opcode, row);
        else if (run_extended(program, row))
            return STEP_END_OF_SEQUENCE;
    }
    return STEP_END_OF_PROGRAM;
}

static void index_rows(struct dwarf_unit *unit, struct line_table *table)
{
    struct cursor program = table->program;
    struct line_row row = first_state;
    size_t rows_in_sequence = 0;
    bool is_discarded = false;
    for (enum step step; (step = run_to_next_row(table, &program, &row)) != STEP_END_OF_PROGRAM;) {
        if (!rows_in_sequence)
            is_discarded = row.address < unit->file->dwarf->lowest_code || row.address >= UINT64_MAX - 1;
        if (!is_discarded && (step == STEP_END_OF_SEQUENCE || rows_in_sequence % ROWS_PER_CHECKPOINT == 0)) {
            if (rows_in_sequence)
                range_table_add(&table->stretches, vector_last(&table->checkpoints)->address, row.address,
                                (uint32_t)table->checkpoints.count - 1);
            row.next_opcode = cursor_offset(&program);
            if (step == STEP_ROW)
                vector_push(&table->checkpoints, row);
        }
        rows_in_sequence++;
        if (step == STEP_END_OF_SEQUENCE) {
            row = first_state;
            rows_in_sequence = 0;
        }
    }
    if (program.failed)
        dwarf_file_report_damage(unit->file, ".debug_line", cursor_offset(&program));
    range_table_sort(&table->stretches);
    table->is_indexed = true;
}

bool dwarf_unit_find_line(struct dwarf_unit *unit, uint64_t address, const char **path, uint32_t *line)
{
    unit = unit->skeleton;
    struct line_table *table = unit_line_table(unit);
    if (!table->is_indexed)
        index_rows(unit, table);
    const struct range_entry *stretch = range_table_find(&table->stretches, address);
    if (!stretch)
        return false;

    /* Of several rows at one address, the last describes the instruction. */
    struct line_row found = table->checkpoints.items[stretch->id], next = found;
    struct cursor program = table->program;
    cursor_seek(&program, found.next_opcode);
    while (run_to_next_row(table, &program, &next) == STEP_ROW && next.address <= address)
        found = next;
    *path = dwarf_unit_file_path(unit, found.file);
    *line = found.line;
    return true;
}
