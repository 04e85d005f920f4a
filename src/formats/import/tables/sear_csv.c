/* The CSV that sear itself writes. Only a stack's leaf has a module and a line there, so frames get neither: one
 * function would otherwise become two. */
#include "formats/io/sear_csv.h"
#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"
#include "formats/import/tables/csv.h"
#include "formats/text/scan.h"

struct csv_reader {
    struct csv_table table;
    int columns[SEAR_CSV_FIRST_METRIC]; /* where each is, since people move them */
    VECTOR(struct metric *) metrics;    /* by column; NULL for the others */
};

static void csv_reader_deinit(struct csv_reader *reader)
{
    csv_deinit(&reader->table);
    vector_deinit(&reader->metrics);
}

static bool find_columns(const struct csv_row *header, int *columns)
{
    for (struct slice rest = SLICE(SEAR_CSV_HEADER), title; slice_split(&rest, ',', &title);) {
        AUTO_FREE char *name = memory_copy_text(title.data, title.size);
        if ((*columns++ = csv_row_find(header, name)) == NO_COLUMN)
            return false;
    }
    return true;
}

static bool is_header(const struct csv_row *row)
{
    int columns[SEAR_CSV_FIRST_METRIC];
    return find_columns(row, columns);
}

static const struct csv_kind kind = {"function", is_header, SEAR_CSV_HEADER};

/* Without the ' that keeps a spreadsheet from running it. */
static struct slice text_cell(const struct csv_row *row, int column)
{
    struct slice text = (size_t)column < row->cells.count ? row->cells.items[column] : SLICE("");
    text_take_prefix(&text, "'");
    return text;
}

static struct error *read_metrics(struct csv_reader *reader)
{
    const struct csv_row *header = &reader->table.header;
    find_columns(header, reader->columns);
    vector_resize(&reader->metrics, header->cells.count);
    for (int column = 0; (size_t)column < header->cells.count; column++) {
        struct slice name = slice_trim(text_cell(header, column)), unit = SLICE(UNIT_COUNT);
        for (size_t known = 0; known < SEAR_CSV_FIRST_METRIC; known++)
            name.size = reader->columns[known] == column ? 0 : name.size;
        if (!name.size)
            continue;
        text_take_last_group(&name, &unit);
        TRY(foreign_metric(reader->table.import->profile, slice_trim(name), (struct foreign_unit){unit}, 0,
                           &reader->metrics.items[column]));
    }
    return NULL;
}

static thread_id read_thread(struct profile *profile, const struct csv_row *row, const int *columns)
{
    int64_t pid = 0, tid = 0;
    text_to_count(csv_row_cell(row, columns[SEAR_CSV_PID]), &pid);
    text_to_count(csv_row_cell(row, columns[SEAR_CSV_TID]), &tid);
    return import_known_thread(profile,
                               (struct thread){(uint32_t)pid, (uint32_t)tid,
                                               profile_intern(profile, text_cell(row, columns[SEAR_CSV_THREAD])),
                                               profile_intern(profile, text_cell(row, columns[SEAR_CSV_PROCESS]))});
}

static struct error *read_row(struct csv_reader *reader)
{
    struct csv_table *table = &reader->table;
    struct import *import = table->import;
    struct slice stack = text_cell(&table->row, reader->columns[SEAR_CSV_STACK]);
    if (!stack.size && text_has_word(csv_row_cell(&table->row, 0), "total")) {
        import_skip_line(import, table->line, "a total, and no stack");
        return NULL;
    }
    struct row row = {.thread = read_thread(import->profile, &table->row, reader->columns)};
    uint64_t depth = 0;
    for (struct slice name; slice_split(&stack, ';', &name);) {
        TRY(import_check_depth(++depth));
        row.stack = profile_intern_stack(import->profile, row.stack,
                                         import_frame(import, (struct foreign_frame){name, NAME_AS_WRITTEN}));
    }
    for (size_t at = 0; at < reader->metrics.count; at++) {
        struct slice cell = csv_row_cell(&table->row, reader->metrics.items[at] ? (int)at : NO_COLUMN);
        struct decimal value = {0};
        if (cell.size && !text_to_number(cell, table->decimal_mark, &value))
            import_skip_line(import, table->line, "a value is not a number");
        else if (value.digits)
            TRY(import_add_decimal(reader->metrics.items[at], row, value));
    }
    return NULL;
}

struct error *sear_csv_read(struct import *import)
{
    CLEANUP(csv_reader_deinit) struct csv_reader reader = {0};
    TRY(csv_open(&reader.table, import, &kind));
    TRY(import_at_line(import, read_metrics(&reader)));
    for (bool is_whole; csv_next(&reader.table, &is_whole);) {
        if (is_whole)
            TRY(import_at_line(import, read_row(&reader)));
        else
            import_skip_line(import, reader.table.line, "its cells do not fit the header");
    }
    return NULL;
}

enum match sear_csv_detect(struct slice start)
{
    return csv_detect(start, &kind);
}
