#include "formats/import/tables/csv.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "formats/text/scan.h"

static void csv_row_deinit(struct csv_row *row)
{
    vector_deinit(&row->cells);
    buffer_deinit(&row->text);
}

/* Copies a quoted text from the front of `rest`. */
static bool take_quoted(struct slice *rest, struct buffer *out)
{
    do {
        struct slice text;
        if (!text_cut(slice_skip(*rest, 1), "\"", &text, rest))
            return false;
        buffer_append_slice(out, (struct slice){text.data, text.size + slice_starts_with(*rest, "\"")});
    } while (slice_starts_with(*rest, "\""));
    return true;
}

/* Takes the text up to the separator, and the separator, whose space may be missing beside a quote. */
static bool take_plain(struct slice *rest, const char *separator, bool is_after_quote, struct slice *plain)
{
    *plain = *rest;
    for (const char *at = rest->data, *end = at + rest->size; (at = memchr(at, separator[0], (size_t)(end - at)));) {
        struct slice after = slice_between(++at, end);
        if (text_take_prefix(&after, separator + 1) || is_after_quote || !after.size || after.data[0] == '"') {
            *plain = slice_between(rest->data, at - 1);
            *rest = after;
            return true;
        }
    }
    return false;
}

/* Replaces the row's cells. False if a quote is not closed. */
static bool csv_row_split(struct csv_row *row, struct slice line, const char *separator)
{
    row->cells.count = 0;
    row->text.size = 0;
    /* With room for all of it, the cells never move. The separators are kept, so that cells can be joined again. */
    const char *text = buffer_reserve(&row->text, 2 * line.size + strlen(separator));
    for (bool has_more = true; has_more; buffer_append_string(&row->text, separator)) {
        size_t start = row->text.size, indent = 0;
        while (indent < line.size && line.data[indent] == ' ')
            indent++;
        bool is_quoted = slice_starts_with(slice_skip(line, indent), "\"");
        if (is_quoted) {
            buffer_append(&row->text, line.data, indent);
            line = slice_skip(line, indent);
            if (!take_quoted(&line, &row->text))
                return false;
        }
        struct slice plain;
        has_more = take_plain(&line, separator, is_quoted, &plain);
        buffer_append_slice(&row->text, plain);
        vector_push(&row->cells, {text + start, row->text.size - start});
    }
    return true;
}

struct slice csv_row_cell(const struct csv_row *row, int column)
{
    return column >= 0 && (size_t)column < row->cells.count ? slice_trim(row->cells.items[column]) : SLICE("");
}

int csv_row_find(const struct csv_row *row, const char *titles)
{
    for (struct slice rest = slice_from_string(titles), title; slice_split(&rest, '|', &title);) {
        bool is_prefix = text_take_suffix(&title, "*");
        for (int column = 0; (size_t)column < row->cells.count; column++) {
            struct slice cell = slice_take(csv_row_cell(row, column), is_prefix ? title.size : SIZE_MAX);
            if (cell.size == title.size && strncasecmp(cell.data, title.data, title.size) == 0)
                return column;
        }
    }
    return NO_COLUMN;
}

/* The separator with which `line` is a header, or NULL. */
static const char *match_header(struct slice line, const struct csv_kind *kind, struct csv_row *header)
{
    if (!text_has_word(slice_take(line, 4096), kind->keyword))
        return NULL;
    /* WPA puts a space after each comma, and quotes nothing: not even numbers with a decimal comma. A spreadsheet keeps
     * that space, inside its own quotes. */
    struct slice second = SLICE("");
    text_cut(line, ",", NULL, &second);
    text_take_prefix(&second, "\"");
    const char *separators[] = {"\t", ";", slice_starts_with(second, " ") ? ", " : ",", ",", "|"};
    for (size_t i = 0; i < ARRAY_COUNT(separators); i++)
        if (csv_row_split(header, line, separators[i]) && header->cells.count > 1 && kind->is_header(header))
            return separators[i];
    return NULL;
}

enum match csv_detect(struct slice start, const struct csv_kind *kind)
{
    CLEANUP(csv_row_deinit) struct csv_row header = {0};
    struct slice line;
    for (int count = 0; count < MOST_TITLE_LINES && line_take(&start, &line); count++)
        if (match_header(line, kind, &header))
            return MATCH_CERTAIN;
    return MATCH_NONE;
}

/* The numbers near the top vote. Where all are like "1,234", the separator tells the writer's locale. */
static char find_decimal_mark(struct csv_table *table)
{
    struct slice rest = slice_take(input_peek(table->import->input, DETECT_BYTES), DETECT_BYTES);
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    rest = text_clean_pasted(rest, &storage);
    int64_t commas = 0;
    for (struct slice line; line_take(&rest, &line);) {
        csv_row_split(&table->row, line, table->separator);
        vector_for_each (cell, &table->row.cells) {
            for (struct slice word; (word = text_take_word(cell)).size;) {
                struct decimal value;
                text_take_suffix(&word, "%");
                char mark = text_to_number(word, '.', &value) ? text_decimal_mark(word) : 0;
                commas += (mark == ',') - (mark == '.');
            }
        }
    }
    return commas > 0 || (!commas && table->separator[0] == ';') ? ',' : '.';
}

struct error *csv_open(struct csv_table *table, struct import *import, const struct csv_kind *kind)
{
    *table = (struct csv_table){.import = import, .name_column = NO_COLUMN};
    for (struct slice line; input_next_line(import->input, &line);) {
        table->separator = match_header(line, kind, &table->header);
        if (!table->separator)
            continue;
        /* It is recognised only to be refused: otherwise it could pass for folded stacks. */
        if (table->separator[0] == '|')
            return error_create(ERROR_BAD_INPUT, "line %" PRIu64 ": a table needs commas, semicolons or tabs, not '|'",
                                input_line_number(import->input));
        table->header_line = memory_copy_text(line.data, line.size);
        table->decimal_mark = find_decimal_mark(table);
        return NULL;
    }
    return error_create(ERROR_BAD_INPUT, "from line 1 to line %" PRIu64 " there is no header with %s",
                        MAX(input_line_number(import->input), 1), kind->needs);
}

void csv_deinit(struct csv_table *table)
{
    csv_row_deinit(&table->header);
    csv_row_deinit(&table->row);
    memory_free(table->header_line);
}

static size_t count_filled(const struct csv_row *row)
{
    size_t count = row->cells.count;
    while (count && !csv_row_cell(row, (int)count - 1).size)
        count--;
    return count;
}

/* Gives the name the cells that its own commas split off. */
static void join_name(struct csv_table *table, size_t surplus)
{
    struct slice *name = &table->row.cells.items[table->name_column];
    *name = slice_between(name->data, name[surplus].data + name[surplus].size);
    table->row.cells.count -= surplus;
    memmove(name + 1, name + 1 + surplus, (table->row.cells.count - (size_t)table->name_column - 1) * sizeof *name);
}

/* VTune puts a name's indent before its quote. A spreadsheet then takes the quote for text, and splits the name at its
 * commas. */
static void mend_indented_name(struct csv_table *table)
{
    struct csv_row *row = &table->row;
    if (table->name_column == NO_COLUMN || (size_t)table->name_column >= row->cells.count)
        return;
    struct slice *name = &row->cells.items[table->name_column], *end = row->cells.items + row->cells.count;
    size_t indent = text_indent(*name), surplus = 0;
    if (!indent || !slice_starts_with(slice_skip(*name, indent), "\""))
        return;
    while (name + surplus < end && !slice_ends_with(slice_skip(name[surplus], surplus ? 0 : indent + 1), "\""))
        surplus++;
    if (name + surplus == end)
        return;
    char *text = row->text.data + (name->data - row->text.data);
    size_t size = name->size;
    for (size_t part = 1; part <= surplus; part++) {
        text[size++] = ',';
        memmove(text + size, name[part].data, name[part].size);
        size += name[part].size;
    }
    join_name(table, surplus);
    text[indent] = ' ';
    *name = (struct slice){text + 1, size - 2};
}

bool csv_is_full(const struct csv_table *table)
{
    return table->row.cells.count >= count_filled(&table->header);
}

bool csv_next(struct csv_table *table, bool *is_whole)
{
    struct csv_row *row = &table->row;
    size_t width = table->header.cells.count;
    do {
        if (!input_next_line(table->import->input, &table->line))
            return false;
        *is_whole = csv_row_split(row, table->line, table->separator);
    } while ((*is_whole && !count_filled(row)) || slice_is(table->line, table->header_line));

    mend_indented_name(table);
    if (row->cells.count > width && table->name_column != NO_COLUMN && strcmp(table->separator, ", ") == 0)
        join_name(table, row->cells.count - width);
    *is_whole &= count_filled(row) <= width && row->cells.count > 1;
    /* A spreadsheet may leave out empty cells at a row's end. In the last line that is more likely a cut. */
    if (input_line_is_open(table->import->input))
        *is_whole &= csv_is_full(table);
    return true;
}

/* Micro is the micro sign, Greek mu, or the micro sign of Windows-1252, in which Excel saves a CSV. */
static const struct {
    const char *symbols[6]; /* followed by NULL */
    struct csv_unit unit;
} units[] = {
    {{"ns"}, {CSV_TIME, 1}},
    {{"us", "usec", "\xc2\xb5s", "\xce\xbcs", "\xb5s"}, {CSV_TIME, NS_PER_US}},
    {{"ms"}, {CSV_TIME, NS_PER_MS}},
    {{"s"}, {CSV_TIME, NS_PER_SECOND}},
    {{"min"}, {CSV_TIME, 60 * NS_PER_SECOND}},
    {{"h"}, {CSV_TIME, 3600 * NS_PER_SECOND}},
    {{"Byte", "Bytes", "bytes"}, {CSV_BYTES, 1}},
    {{"KB", "KiB"}, {CSV_BYTES, 1 << 10}},
    {{"MB", "MiB"}, {CSV_BYTES, 1 << 20}},
    {{"GB", "GiB"}, {CSV_BYTES, 1 << 30}},
    {{"c", "cycle", "cycles"}, {CSV_CYCLES, 1}},
    {{"Kc", "kc"}, {CSV_CYCLES, 1000}},
    {{"Mc"}, {CSV_CYCLES, 1000000}},
    {{"Gc"}, {CSV_CYCLES, 1000000000}},
    {{"Tc"}, {CSV_CYCLES, 1000000000000}},
    {{"%"}, {CSV_PERCENT, PERCENT_FACTOR}},
};

bool csv_unit_find(struct slice symbol, struct csv_unit *unit)
{
    for (size_t i = 0; symbol.size && i < ARRAY_COUNT(units); i++) {
        if (text_is_any(symbol, units[i].symbols)) {
            *unit = units[i].unit;
            return true;
        }
    }
    return false;
}

/* Takes the longest number from the front of `text`: the "1 234" of "1 234 ms", but the "12" of "12  5.0%". */
static bool take_number(struct slice *text, char decimal_mark, struct decimal *value)
{
    enum { LONGEST_NUMBER = 40 };
    for (size_t size = MIN(text->size, LONGEST_NUMBER); size; size--) {
        struct slice rest = slice_skip(*text, size), after = rest;
        bool is_end = !rest.size || !(is_digit(rest.data[0]) || rest.data[0] == '.' || rest.data[0] == ',');
        bool is_share = text_take_prefix(&after, "%") && slice_find(slice_take(*text, size), " ");
        if (is_end && !is_share && is_digit(text->data[size - 1]) &&
            text_to_number(slice_take(*text, size), decimal_mark, value)) {
            *text = rest;
            return true;
        }
    }
    return false;
}

static bool multiply(struct decimal number, int64_t factor, int64_t *value)
{
    for (; factor % 10 == 0; factor /= 10)
        number.exponent++;
    int64_t product;
    for (; __builtin_mul_overflow(number.digits, factor, &product); number.exponent++)
        number.digits /= 10;
    return decimal_round((struct decimal){product, number.exponent}, value);
}

bool csv_value(const struct csv_table *table, int column, struct csv_unit *unit, int64_t *value)
{
    struct slice text = csv_row_cell(&table->row, column);
    *value = 0;
    if (column >= (int)table->row.cells.count)
        return false;
    if (!text.size || slice_is(text, "-") || slice_starts_with(text, "- "))
        return true;
    /* In a count, the mark in "12,000" can only be one between groups. */
    if (unit->quantity == CSV_COUNT && text_to_count(text, value))
        return true;
    struct decimal number;
    if (!take_number(&text, table->decimal_mark, &number) || number.digits < 0)
        return false;
    /* The no-break spaces that a pasted line still has: the narrow one, and that of Windows-1252. */
    if (!text_take_prefix(&text, "\xe2\x80\xaf"))
        text_take_prefix(&text, "\xa0");
    struct slice rest = text, symbol = text_take_word(&rest);
    if (csv_unit_find(symbol, unit))
        text = rest;
    else if (symbol.size && isalpha((unsigned char)symbol.data[0]) && !slice_ends_with(symbol, "%"))
        return false;
    /* A share of the whole may follow. */
    text = slice_trim(text);
    return (!text.size || slice_ends_with(text, "%") || slice_ends_with(text, "%)")) &&
           multiply(number, unit->factor, value);
}
