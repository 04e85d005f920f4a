#include "formats/import/importer.h"

#include <inttypes.h>

#include "formats/text/number.h"
#include "formats/text/scan.h"

enum { SHOWN_BYTES = 120, MAX_IMPORTED_SCALE = 9 };

void import_init(struct import *import, struct input *input, const struct load_options *options,
                 struct load_warnings *warnings)
{
    *import = (struct import){profile_create(), input, options, {options->debug_dirs}, .warnings = warnings};
}

void import_deinit(struct import *import)
{
    profile_destroy_at(&import->profile);
    error_destroy(import->first_skipped);
    error_destroy(import->cut);
    vector_deinit(&import->frames);
    u64_map_deinit(&import->functions);
}

void import_add_warning(struct import *import, struct error *warning)
{
    vector_push(&import->warnings->list, error_wrap(warning, "%s", input_name(import->input)));
}

void import_set_cut(struct import *import, struct error *where)
{
    if (import->cut)
        return error_destroy(where);
    import->cut = where;
    import->profile->quality.unfinished = 1;
}

void import_skip_lines(struct import *import, uint64_t count, uint64_t number, struct slice line, const char *why)
{
    import->profile->quality.skipped_lines += count;
    if (import->first_skipped || !count)
        return;
    line = slice_trim(line);
    struct slice shown = slice_take(line, SHOWN_BYTES);
    while (shown.size && shown.size < line.size && (line.data[shown.size] & 0xc0) == 0x80)
        shown.size--;
    import->first_skipped = error_create(ERROR_BAD_INPUT, "line %" PRIu64 ": %s: \"%.*s%s\"", number, why,
                                         SLICE_ARGUMENTS(shown), shown.size < line.size ? "..." : "");
}

void import_skip_line(struct import *import, struct slice line, const char *why)
{
    uint64_t number = input_line_number(import->input);
    if (input_line_is_open(import->input))
        import_mark_cut(import, "it ends inside line %" PRIu64, number);
    else
        import_skip_lines(import, 1, number, line, why);
}

struct error *import_end(struct import *import, struct error *error, bool was_read)
{
    const char *name = input_name(import->input);
    struct error *fault = input_take_error(import->input);
    if (fault) {
        error_destroy(error);
        error = fault;
    }
    if (input_was_cut(import->input))
        import_mark_cut(import, "its packed data ends early, after offset %" PRIu64, input_offset(import->input));
    if (error)
        return error_wrap(error, "%s", name);

    uint64_t skipped = import->profile->quality.skipped_lines;
    if (!was_read && import->first_skipped)
        return error_create(ERROR_BAD_INPUT, "%s: no samples could be read: %s", name, import->first_skipped->message);
    if (!was_read && import->cut)
        return error_create(ERROR_BAD_INPUT, "%s: cut short before any sample: %s", name, import->cut->message);
    if (import->first_skipped && skipped == 1)
        import_warn(import, "skipped 1 unreadable line; it is %s", import->first_skipped->message);
    else if (import->first_skipped)
        import_warn(import, "skipped %" PRIu64 " unreadable lines; the first is %s", skipped,
                    import->first_skipped->message);
    if (import->cut)
        import_warn(import, "cut short, so this is only what it holds: %s", import->cut->message);
    else if (!was_read)
        import_warn(import, "it holds no samples");
    return NULL;
}

struct error *import_at_line(const struct import *import, struct error *error)
{
    return error ? error_wrap(error, "line %" PRIu64, input_line_number(import->input)) : NULL;
}

void import_refuse_number(struct import *import, uint64_t line, struct slice text)
{
    struct error *error =
        error_create(ERROR_BAD_INPUT, "line %" PRIu64 ": \"%.*s\" is not a plain number", line, SLICE_ARGUMENTS(text));
    input_fail(import->input, error_advise(error, "Only a table may have thousands separators or decimal commas."));
}

bool import_parse_count(struct import *import, struct slice text, int64_t *count)
{
    if (!text_to_count(text, count))
        return false;
    if (!text_is_digits(text))
        import_refuse_number(import, input_line_number(import->input), text);
    return true;
}

struct error *import_check_depth(uint64_t depth)
{
    if (depth <= LIMIT_STACK_DEPTH)
        return NULL;
    return error_create(ERROR_BAD_INPUT, "a stack is deeper than the limit of %d frames", LIMIT_STACK_DEPTH);
}

struct error *import_add_row(struct metric *metric, struct row row)
{
    return metric->flags & METRIC_TIMED ? metric_append(metric, row) : metric_accumulate(metric, row);
}

struct error *import_add_count(struct import *import, struct slice name, struct row row, int64_t count)
{
    row.value = count;
    row.samples = (uint64_t)llabs(count);
    return import_at_line(import,
                          import_add_row(profile_intern_metric(import->profile, name, SLICE(UNIT_COUNT), 0), row));
}

/* Gives up decimals, to make room for a larger sum. All go at once, since rounding twice can round up. */
static void lower_scale(struct metric *metric, unsigned scale)
{
    int exponent = (int)scale - (int)metric->scale;
    metric->scale = scale;
    metric->total = 0;
    metric->magnitude = 0;
    for (size_t row = 0; row < metric->row_count; row++) {
        int64_t *value = &metric->values[row];
        decimal_round((struct decimal){*value, exponent}, value);
        metric->total += *value;
        metric->magnitude += (uint64_t)llabs(*value);
    }
}

struct error *import_add_decimal(struct metric *metric, struct row row, struct decimal value)
{
    unsigned places = MIN(decimal_places(value), MAX_IMPORTED_SCALE);
    /* Half the range is left free, so that a scale just given up is not taken again at once. */
    while (metric->scale < places && metric->magnitude < INT64_MAX / 20)
        TRY(metric_raise_scale(metric, metric->scale + 1));
    unsigned scale = metric->scale;
    for (uint64_t held = metric->magnitude;; scale--, held = held / 10 + metric->row_count) {
        bool fits = decimal_round(decimal_shift(value, (int)scale), &row.value);
        if (!scale && !fits)
            return error_create(ERROR_BAD_INPUT, "a value is too large for 63 bits");
        if (!scale || (fits && (uint64_t)llabs(row.value) <= INT64_MAX - held))
            break;
    }
    if (scale < metric->scale)
        lower_scale(metric, scale);
    return import_add_row(metric, row);
}
