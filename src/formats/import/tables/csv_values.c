/* The numbers in a table's cells, and their units. */
#include "formats/import/tables/csv.h"
#include "formats/text_scan.h"

static const struct {
    const char *symbol;
    struct csv_unit unit;
} units[] = {
    {"ns", {QUANTITY_TIME, 1}},
    {"us", {QUANTITY_TIME, NS_PER_US}},
    {"\xc2\xb5s", {QUANTITY_TIME, NS_PER_US}}, /* the micro sign */
    {"\xce\xbcs", {QUANTITY_TIME, NS_PER_US}}, /* Greek mu */
    {"\xb5s", {QUANTITY_TIME, NS_PER_US}},     /* Latin-1 */
    {"usec", {QUANTITY_TIME, NS_PER_US}},
    {"ms", {QUANTITY_TIME, NS_PER_MS}},
    {"s", {QUANTITY_TIME, NS_PER_SECOND}},
    {"min", {QUANTITY_TIME, 60 * NS_PER_SECOND}},
    {"h", {QUANTITY_TIME, 3600 * NS_PER_SECOND}},
    {"Byte", {QUANTITY_BYTES, 1}},
    {"Bytes", {QUANTITY_BYTES, 1}},
    {"bytes", {QUANTITY_BYTES, 1}},
    {"KB", {QUANTITY_BYTES, 1 << 10}},
    {"KiB", {QUANTITY_BYTES, 1 << 10}},
    {"MB", {QUANTITY_BYTES, 1 << 20}},
    {"MiB", {QUANTITY_BYTES, 1 << 20}},
    {"GB", {QUANTITY_BYTES, 1 << 30}},
    {"GiB", {QUANTITY_BYTES, 1 << 30}},
    {"c", {QUANTITY_CYCLES, 1}},
    {"cycle", {QUANTITY_CYCLES, 1}},
    {"cycles", {QUANTITY_CYCLES, 1}},
    {"Kc", {QUANTITY_CYCLES, 1000}},
    {"kc", {QUANTITY_CYCLES, 1000}},
    {"Mc", {QUANTITY_CYCLES, 1000000}},
    {"Gc", {QUANTITY_CYCLES, 1000000000}},
    {"Tc", {QUANTITY_CYCLES, 1000000000000}},
    {"%", {QUANTITY_PERCENT, PERCENT_FACTOR}},
};

bool csv_unit_find(struct slice symbol, struct csv_unit *unit)
{
    for (size_t i = 0; i < ARRAY_COUNT(units); i++) {
        if (slice_is(symbol, units[i].symbol)) {
            *unit = units[i].unit;
            return true;
        }
    }
    return false;
}

struct metric *csv_metric(struct csv_table *table, struct slice name, enum quantity quantity, uint32_t flags)
{
    static const char *const unit_names[] = {
        [QUANTITY_COUNT] = UNIT_COUNT,  [QUANTITY_TIME] = UNIT_NANOSECONDS, [QUANTITY_BYTES] = UNIT_BYTES,
        [QUANTITY_CYCLES] = UNIT_COUNT, [QUANTITY_PERCENT] = "percent",
    };
    flags |= slice_is(name, "cpu") ? METRIC_CPU_TIME : 0;
    struct metric *metric =
        profile_intern_metric(table->import->profile, name, slice_from_string(unit_names[quantity]), flags);
    if (quantity == QUANTITY_PERCENT)
        metric->scale = PERCENT_SCALE;
    return metric;
}

static void skip_spaces(struct slice *text)
{
    while (text_take_prefix(text, " ") || text_take_prefix(text, "\xe2\x80\xaf"))
        continue;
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
    if (unit->quantity == QUANTITY_COUNT && text_to_count(text, value))
        return true;
    struct decimal number;
    if (!take_number(&text, table->decimal_mark, &number) || number.digits < 0)
        return false;
    skip_spaces(&text);
    struct slice rest = text;
    if (csv_unit_find(text_take_word(&rest), unit))
        text = rest;
    /* A share of the whole may follow. */
    text = slice_trim(text);
    return (!text.size || slice_ends_with(text, "%") || slice_ends_with(text, "%)")) &&
           multiply(number, unit->factor, value);
}
