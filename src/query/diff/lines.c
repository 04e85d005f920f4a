#include "query/diff/lines.h"

#include "query/annotate/annotation.h"
#include "query/diff/judge.h"

/* Of the table that aligns two texts. Longer functions are aligned by distance. */
enum { MAX_CELLS = 1 << 24 };

/* A line of one run; once merged, of one side, and then `count` entries from here on are that line's. */
struct run_line {
    const char *file;
    uint32_t line, run, count;
    int64_t offset; /* from the function's first line */
    struct slice text;
    double value;
};

typedef VECTOR(struct run_line) entry_vector;
typedef VECTOR(const struct run_line *) line_vector;

struct aligner {
    const struct comparison *comparison;
    uint32_t function;
    diff_lines *lines;
};

static void add_run(const struct comparison *comparison, uint32_t index, uint32_t function, entry_vector *entries)
{
    const struct diff_run *run = &comparison->runs.items[index];
    CLEANUP(function_set_deinit) struct function_set set = {0};
    for (function_id id = 1; id < run->query->functions->count; id++)
        if (run->functions[id] == function)
            function_set_add(&set, run->query, id);
    if (!set.ids.count)
        return;
    CLEANUP(annotation_deinit) struct annotation annotation;
    annotation_init(&annotation, run->query, &set, (struct annotation_options){ANNOTATE_SOURCE, ANNOTATE_WHOLE});
    uint32_t first_line = 0;
    vector_for_each (row, &annotation.rows) {
        if (row->kind == ANNOTATION_HEADING)
            first_line = row->line;
        if (row->kind == ANNOTATION_LINE)
            vector_push(entries, {profile_text(run->query->profile, row->file), row->line, index, 0,
                                  (int64_t)row->line - first_line, row->text, (double)row->total});
    }
}

/* The unknown line comes last. */
static int compare_entries(const void *left, const void *right)
{
    const struct run_line *a = left, *b = right;
    return !a->line || !b->line ? COMPARE(!a->line, !b->line) : strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static void merge_runs(entry_vector *entries, line_vector *lines)
{
    vector_sort(entries, compare_entries);
    for (size_t start = 0, end = 0; start < entries->count; start = end) {
        struct run_line *first = &entries->items[start];
        for (; end < entries->count && !compare_entries(first, &entries->items[end]); end++)
            if (!first->text.data)
                first->text = entries->items[end].text;
        first->count = (uint32_t)(end - start);
        vector_push(lines, first);
    }
}

static bool same_text(const struct run_line *a, const struct run_line *b)
{
    return slice_equals(slice_trim(a->text), slice_trim(b->text));
}

/* Either may be NULL. */
static void add_line(struct aligner *aligner, const struct run_line *base, const struct run_line *new)
{
    const struct comparison *comparison = aligner->comparison;
    const struct run_line *sides[] = {base, new};
    AUTO_FREE double *values = memory_new_array(double, comparison->runs.count);
    struct diff_line line = {.edited = base && new && base->text.data &&new->text.data && !same_text(base, new)};
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        if (!sides[side])
            continue;
        line.file = sides[side]->file;
        line.line[side] = sides[side]->line;
        line.text[side] = sides[side]->text;
        for (uint32_t i = 0; i < sides[side]->count; i++)
            values[sides[side][i].run] += sides[side][i].value;
    }
    const struct diff_function *function = &comparison->functions.items[aligner->function];
    bool flagged = diff_is_flagged(function);
    line.total = diff_judge(comparison, values, comparison->costs->tallies[aligner->function].total,
                            flagged ? DIFF_TOTAL_LEVEL : DIFF_TOTAL_LEVEL / 100);
    vector_push(aligner->lines, line);
}

static void align_by_offset(struct aligner *aligner, const line_vector *base, const line_vector *new)
{
    for (size_t b = 0, n = 0; b < base->count || n < new->count;) {
        int order = b == base->count  ? 1
                    : n == new->count ? -1
                                      : COMPARE(base->items[b]->offset, new->items[n]->offset);
        add_line(aligner, order <= 0 ? base->items[b] : NULL, order >= 0 ? new->items[n] : NULL);
        b += order <= 0;
        n += order >= 0;
    }
}

static bool has_cost(const struct run_line *line)
{
    for (uint32_t i = 0; i < line->count; i++)
        if (line[i].value)
            return true;
    return false;
}

/* By the longest common subsequence. Where both sides have a line that is in none, they are one line, edited, unless
 * only one has a cost: the other is then a comment or the like. */
static void align_by_text(struct aligner *aligner, const line_vector *base, const line_vector *new)
{
    size_t stride = new->count + 1;
    AUTO_FREE uint32_t *common = memory_new_array(uint32_t, (base->count + 1) * stride);
    for (size_t b = base->count; b--;)
        for (size_t n = new->count; n--;) {
            uint32_t *cell = &common[b * stride + n];
            *cell = same_text(base->items[b], new->items[n]) ? cell[stride + 1] + 1 : MAX(cell[1], cell[stride]);
        }
    for (size_t b = 0, n = 0; b < base->count || n < new->count;) {
        const uint32_t *cell = &common[b * stride + n];
        bool has_base = b < base->count, has_new = n < new->count;
        if (has_base && has_new && !same_text(base->items[b], new->items[n])) {
            bool base_runs = has_cost(base->items[b]), new_runs = has_cost(new->items[n]);
            bool both_spare = cell[stride + 1] == *cell;
            has_base = both_spare ? !base_runs || new_runs : cell[stride] == *cell;
            has_new = both_spare ? !new_runs || base_runs : !has_base;
        }
        add_line(aligner, has_base ? base->items[b] : NULL, has_new ? new->items[n] : NULL);
        b += has_base;
        n += has_new;
    }
}

static bool has_text(const line_vector *lines)
{
    vector_for_each (line, lines)
        if ((*line)->text.data)
            return true;
    return false;
}

static const struct run_line *take_unknown(line_vector *lines)
{
    return lines->count && !(*vector_last(lines))->line ? vector_pop(lines) : NULL;
}

void diff_function_lines(const struct comparison *comparison, uint32_t function, diff_lines *lines)
{
    CLEANUP(vector_deinit) entry_vector base_entries = {0};
    CLEANUP(vector_deinit) entry_vector new_entries = {0};
    for (uint32_t run = 0; run < comparison->runs.count; run++)
        add_run(comparison, run, function,
                comparison->runs.items[run].side == DIFF_BASE ? &base_entries : &new_entries);
    CLEANUP(vector_deinit) line_vector base = {0};
    CLEANUP(vector_deinit) line_vector new = {0};
    merge_runs(&base_entries, &base);
    merge_runs(&new_entries, &new);
    const struct run_line *base_unknown = take_unknown(&base), *new_unknown = take_unknown(&new);

    struct aligner aligner = {comparison, function, lines};
    lines->count = 0;
    if (has_text(&base) && has_text(&new) && (uint64_t)base.count * new.count <= MAX_CELLS)
        align_by_text(&aligner, &base, &new);
    else
        align_by_offset(&aligner, &base, &new);
    if (base_unknown || new_unknown)
        add_line(&aligner, base_unknown, new_unknown);
}
