/* The table of importers, and the choice of one. */
#include "formats/import/importer.h"
#include "formats/text/scan.h"

#define IMPORTER(id, name, title, traits) {name, title, traits, id##_detect, id##_read},
static const struct importer importers[] = {
#include "formats/import/importers.inc"
    {0}};
#undef IMPORTER

#define IMPORTER(id, name, ...) name,
const char *const importer_names[] = {
#include "formats/import/importers.inc"
    NULL};
#undef IMPORTER

/* Files that people mistake for a profile. */
static const struct {
    const char *magic, *advice;
} lookalikes[] = {
    {"\3757zXZ", "This is xz data. Try: xz -dc FILE | sear COMMAND -"},
    {"BZh", "This is bzip2 data. Try: bzip2 -dc FILE | sear COMMAND -"},
    {"PK\3\4", "This is a zip archive. Unpack it first; save a spreadsheet as CSV."},
    {"\177ELF", "This is a program. To profile it: sear ./PROGRAM"},
};

static struct error *list_formats(struct error *error)
{
    error_advise(error, "sear reads these, gzipped or zstd-compressed too; --from NAME chooses one:");
    for (const struct importer *importer = importers; importer->name; importer++)
        error_advise(error, "  %-17s %s", importer->name, importer->title);
    return error;
}

static struct error *find_by_name(const char *format, const struct importer **found)
{
    for (const struct importer *importer = importers; importer->name; importer++) {
        if (strcmp(importer->name, format) == 0) {
            *found = importer;
            return NULL;
        }
    }
    return list_formats(error_create(ERROR_USAGE, "there is no format called '%s'", format));
}

/* Whether the start of a file could be text, which has one stray NUL at most. */
static bool is_text(struct slice start)
{
    size_t zeros = 0;
    for (size_t i = 0; i < MIN(start.size, 512); i++)
        zeros += !start.data[i];
    return zeros < 2;
}

static const struct importer *recognise(struct slice start)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice cleaned = text_clean_pasted(start, &storage);
    bool may_be_text = is_text(start);
    const struct importer *best = NULL;
    enum match best_match = MATCH_NONE;
    for (const struct importer *importer = importers; importer->name && best_match != MATCH_CERTAIN; importer++) {
        if ((importer->traits & LOOSE_TEXT) && !may_be_text)
            continue;
        enum match match = importer->detect(importer->traits & PASTED_TEXT ? cleaned : start);
        if (match > best_match) {
            best = importer;
            best_match = match;
        }
    }
    return best;
}

static struct error *explain_unknown(struct input *input, struct slice start)
{
    TRY(input_take_error(input));
    if (input_was_cut(input))
        return error_create(ERROR_BAD_INPUT, "it is cut short at offset %zu, before its format shows", start.size);
    if (!slice_trim(start).size)
        return error_create(ERROR_BAD_INPUT, "it is empty");
    struct error *error = error_create(ERROR_BAD_INPUT, "not a format that sear knows, judging from line 1 on");
    for (size_t i = 0; i < ARRAY_COUNT(lookalikes); i++)
        if (slice_starts_with(start, lookalikes[i].magic))
            error_advise(error, "%s", lookalikes[i].advice);
    return list_formats(error);
}

struct error *importer_choose(struct input *input, const char *format, const struct importer **importer)
{
    if (format)
        return find_by_name(format, importer);
    struct slice start = slice_take(input_peek(input, DETECT_BYTES), DETECT_BYTES);
    *importer = recognise(start);
    if (!*importer && start.size == DETECT_BYTES) {
        start = slice_take(input_peek(input, DETECT_MORE_BYTES), DETECT_MORE_BYTES);
        *importer = recognise(start);
    }
    return *importer ? NULL : error_wrap(explain_unknown(input, start), "%s", input_name(input));
}
