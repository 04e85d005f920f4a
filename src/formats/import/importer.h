/* How a format is read. An importer is a row in importers.inc, and a file in its family's folder that defines
 * ID_detect() and ID_read(). frames.h turns foreign names into frames. */
#pragma once

#include "base/decimal.h"
#include "base/u64_map.h"
#include "binary/search/debug_search.h"
#include "formats/import/load.h"
#include "formats/io/limits.h"
#include "profile/builder.h"

/* The surest importer gets the file; of equals, the first in the table. */
enum match {
    MATCH_NONE,
    MATCH_WEAK,    /* the right kind of file, with nothing particular to this format */
    MATCH_LIKELY,  /* its layout or keys */
    MATCH_CERTAIN, /* its magic number or header */
};

/* How much of a file an importer is shown. If none knows it, all are asked again with more. */
enum { DETECT_BYTES = 128 << 10, DETECT_MORE_BYTES = 8 << 20 };

/* How far a header is looked for below a title or a tool's chatter. */
enum { MOST_TITLE_LINES = 200 };

enum importer_traits {
    LOOSE_TEXT = 1 << 0,  /* it has no magic number or header, so binary data is not shown to `detect` */
    PASTED_TEXT = 1 << 1, /* its lines, and what `detect` is shown, have been through text_clean_pasted() */
};

struct import;

struct importer {
    const char *name;  /* as --from takes it */
    const char *title; /* for people, in a few words */
    unsigned traits;   /* enum importer_traits */

    /* `start` is the beginning of the plain input, and may end anywhere. */
    enum match (*detect)(struct slice start);

    /* Fills the new profile. An error gives the line or offset; the loader adds the file's name. The loader also sets
     * the run's origin and, unless this did, its title, and calls profile_finish(). */
    struct error *(*read)(struct import *import);
};

#define IMPORTER(id, ...)                                                                                              \
    enum match id##_detect(struct slice start);                                                                        \
    struct error *id##_read(struct import *import);
#include "formats/import/importers.inc"
#undef IMPORTER

/* Followed by NULL. */
extern const char *const importer_names[];

/* The importer called `format`, or with NULL the one that recognises the input. Consumes nothing. */
struct error *importer_choose(struct input *input, const char *format, const struct importer **importer) MUST_CHECK;

/* The reading of one file. */
struct import {
    struct profile *profile;
    struct input *input;
    const struct load_options *options;
    struct debug_search search; /* for binaries, as the options have it */
    u32_vector frames;          /* of a stack that is read from its leaf out; see import_push_caller() */

    /* Private. */
    struct load_warnings *warnings;
    struct error *first_skipped, *cut;
    struct u64_map functions;
};

/* With a new profile, which import_deinit() destroys unless it was taken. */
void import_init(struct import *import, struct input *input, const struct load_options *options,
                 struct load_warnings *warnings);
void import_deinit(struct import *import);

/* Ends the reading, whose own result was `error`: turns skipped lines and a cut into a warning, or into an error if
 * nothing `was_read`, and names the file. */
struct error *import_end(struct import *import, struct error *error, bool was_read) MUST_CHECK;

/* Hands the user a warning. The file's name is put before it. */
void import_add_warning(struct import *import, struct error *warning);
#define import_warn(import, ...) import_add_warning(import, error_create(ERROR_BAD_INPUT, __VA_ARGS__))

/* Counts the line that input_next_line() gave last as unreadable. The first is shown, with `why`. A last line that
 * has no line end is taken for a cut instead. */
void import_skip_line(struct import *import, struct slice line, const char *why);

/* The same for `count` lines, of which the first is line `number`. */
void import_skip_lines(struct import *import, uint64_t count, uint64_t number, struct slice line, const char *why);

/* The input ends too early; say where, as in "ends inside a sample, at offset 12". Keep what was read, and return
 * NULL. The first call holds. */
void import_set_cut(struct import *import, struct error *where);
#define import_mark_cut(import, ...) import_set_cut(import, error_create(ERROR_BAD_INPUT, __VA_ARGS__))

/* Puts the number of the line that input_next_line() gave last before the message. Passes NULL through. */
struct error *import_at_line(const struct import *import, struct error *error) MUST_CHECK;

/* A count that a tool printed, outside a table. False for other text. A number in the style of some locale, such as
 * "1,234", could be read two ways or be taken for a name, so it ends the reading with an error. */
bool import_parse_count(struct import *import, struct slice text, int64_t *count);

/* Ends the reading with that error. */
void import_refuse_number(struct import *import, uint64_t line, struct slice text);

/* Fails if `depth` is past LIMIT_STACK_DEPTH. Wrap the error with the line or offset. */
struct error *import_check_depth(uint64_t depth) MUST_CHECK;

/* profile_intern_metric(), for a name and unit that the format fixes. */
static inline struct metric *import_metric(struct profile *profile, const char *name, const char *unit, uint32_t flags)
{
    return profile_intern_metric(profile, slice_from_string(name), slice_from_string(unit), flags);
}

/* Adds a row: metric_append() for a METRIC_TIMED metric, else metric_accumulate(). */
struct error *import_add_row(struct metric *metric, struct row row) MUST_CHECK;

/* Adds `count` samples, or takes them away, in the count metric `name`. An error gives the line. */
struct error *import_add_count(struct import *import, struct slice name, struct row row, int64_t count) MUST_CHECK;

/* import_add_row() with `value` in place of `row.value`. The metric's scale grows to keep it exact, up to 9 decimals,
 * and shrinks only when the sum would not fit. For whole nanoseconds, use decimal_round() and import_add_row(). */
struct error *import_add_decimal(struct metric *metric, struct row row, struct decimal value) MUST_CHECK;
