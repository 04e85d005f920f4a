/* Valgrind's callgrind format: self costs by line, and inclusive costs by call. Threads are summed, since
 * callgrind_annotate reads one part, and inlined calls count as calls. */
#include <ctype.h>
#include <inttypes.h>

#include "base/u64_map.h"
#include "formats/export/exporter.h"
#include "formats/export/frames.h"

/* Of a call if it has a `callee`. */
struct cost_line {
    function_id function, callee;
    string_id file;
    uint32_t line;
    uint64_t address;
    size_t costs; /* where they start, one for each metric */
};

enum name_table { OBJECT_NAMES, FILE_NAMES, FUNCTION_NAMES };

struct callgrind_writer {
    struct export_job *job;
    const struct profile *profile;
    size_t width;
    VECTOR(struct cost_line) lines;
    struct id_index index;
    u64_vector costs;
    u32_vector files;     /* by function */
    struct u64_map names; /* by table and id */
    bool has_addresses;
};

static void callgrind_writer_deinit(struct callgrind_writer *writer)
{
    vector_deinit(&writer->lines);
    id_index_deinit(&writer->index);
    vector_deinit(&writer->costs);
    vector_deinit(&writer->files);
    u64_map_deinit(&writer->names);
}

static int compare_lines(const void *left, const void *right)
{
    const struct cost_line *a = left, *b = right;
    return COMPARE(a->function, b->function) ?: COMPARE(a->file, b->file) ?: COMPARE(a->address, b->address) ?: COMPARE(a->line, b->line) ?: COMPARE(a->callee, b->callee);
}

static size_t find_costs(struct callgrind_writer *writer, struct cost_line entry)
{
    uint64_t hash =
        hash_combine(hash_combine(hash_u64(entry.address), entry.line), pack_ids(entry.function, entry.callee));
    id_index_for_each (id, &writer->index, hash)
        if (compare_lines(&writer->lines.items[id], &entry) == 0)
            return writer->lines.items[id].costs;
    id_index_insert(&writer->index, hash, (uint32_t)writer->lines.count);
    entry.costs = writer->costs.count;
    vector_resize(&writer->costs, entry.costs + writer->width);
    vector_push(&writer->lines, entry);
    return entry.costs;
}

/* A call of a function by itself is left out: readers would add its cost to the function's a second time. */
static void add_cost(struct callgrind_writer *writer, struct export_frame frame, function_id callee, size_t column,
                     uint64_t cost)
{
    const struct symbol *symbol = &writer->profile->symbols.items[frame.symbol];
    if (!cost || callee == symbol->function)
        return;
    uint32_t *file = &writer->files.items[symbol->function];
    *file = *file ?: writer->profile->functions.items[symbol->function].file ?: symbol->file;
    struct cost_line entry = {symbol->function, callee, symbol->file ?: *file, symbol->line,
                              writer->profile->locations.items[frame.location].address};
    writer->has_addresses |= entry.address != 0;
    size_t at = find_costs(writer, entry) + column;
    writer->costs.items[at] = MIN(writer->costs.items[at] + cost, (uint64_t)INT64_MAX);
}

static void add_metric(struct callgrind_writer *writer, size_t column, stack_id empty_stack)
{
    const struct profile *profile = writer->profile;
    const struct metric *metric = writer->job->metrics.items[column];
    AUTO_FREE uint64_t *self = memory_new_array(uint64_t, profile->stacks.count);
    AUTO_FREE uint64_t *below = memory_new_array(uint64_t, profile->stacks.count);
    for (size_t row = 0; row < metric->row_count; row++)
        self[metric->stacks[row] ?: empty_stack] += (uint64_t)metric->values[row];

    CLEANUP(vector_deinit) export_frame_vector frames = {0};
    for (size_t id = profile->stacks.count - 1; id > 0; id--) {
        struct stack stack = profile->stacks.items[id];
        uint64_t total = self[id] + below[id];
        if (!total)
            continue;
        below[stack.parent] += total;
        export_frames_between(profile, stack.parent, (stack_id)id, &frames);
        location_id site = profile->stacks.items[stack.parent].location;
        struct export_frame caller = {site, profile->locations.items[site].symbol};
        vector_for_each (frame, &frames) {
            if (caller.symbol)
                add_cost(writer, caller, export_frame_function(profile, *frame), column, total);
            caller = *frame;
        }
        add_cost(writer, caller, 0, column, self[id]);
    }
}

/* The format has no escapes, so control characters, and in a word spaces too, become `_`. */
static void append_text(struct buffer *out, struct slice text, bool is_word)
{
    for (size_t at = 0; at < text.size; at++) {
        unsigned char c = (unsigned char)text.data[at];
        buffer_append_char(out, iscntrl(c) || (is_word && strchr(" :=", c)) ? '_' : (char)c);
    }
}

static void write_name(struct callgrind_writer *writer, const char *key, enum name_table table, uint32_t id,
                       string_id text)
{
    struct buffer *out = &writer->job->out;
    struct u64_entry *entry = u64_map_insert(&writer->names, pack_ids(table, id));
    bool is_new = !entry->value;
    entry->value = entry->value ?: writer->names.count;
    buffer_printf(out, "%s=(%" PRIu64 ")%s", key, entry->value, is_new ? " " : "");
    if (is_new)
        append_text(out, text ? profile_slice(writer->profile, text) : SLICE("???"), false);
    buffer_append_char(out, '\n');
}

static void write_function(struct callgrind_writer *writer, function_id id, bool is_callee)
{
    const struct function *function = &writer->profile->functions.items[id];
    string_id object = writer->profile->modules.items[function->module].path, file = writer->files.items[id];
    write_name(writer, is_callee ? "cob" : "\nob", OBJECT_NAMES, object, object);
    write_name(writer, is_callee ? "cfi" : "fl", FILE_NAMES, file, file);
    write_name(writer, is_callee ? "cfn" : "fn", FUNCTION_NAMES, id, function->name);
}

static void write_lines(struct callgrind_writer *writer)
{
    struct buffer *out = &writer->job->out;
    function_id function = 0;
    string_id file = 0;
    vector_sort(&writer->lines, compare_lines);
    vector_for_each (entry, &writer->lines) {
        if (entry->function != function) {
            write_function(writer, function = entry->function, false);
            file = writer->files.items[function];
        }
        if ((entry->file ?: writer->files.items[function]) != file) {
            file = entry->file ?: writer->files.items[function];
            write_name(writer, "fi", FILE_NAMES, file, file);
        }
        /* Samples do not count calls, and callgrind_annotate would take the cost of 0 calls for the caller's own. */
        if (entry->callee) {
            write_function(writer, entry->callee, true);
            buffer_printf(out, "calls=1 %s%u\n", writer->has_addresses ? "0 " : "",
                          writer->profile->functions.items[entry->callee].line);
        }
        if (writer->has_addresses)
            buffer_printf(out, "0x%" PRIx64 " ", entry->address);
        buffer_append_u64(out, entry->line);
        for (size_t column = 0; column < writer->width; column++)
            buffer_printf(out, " %" PRIu64, writer->costs.items[entry->costs + column]);
        buffer_append_char(out, '\n');
        export_flush(writer->job);
    }
}

static void write_totals(struct export_job *job, const char *key)
{
    buffer_printf(&job->out, "\n%s:%s", key, job->metrics.count ? "" : " 0");
    vector_for_each (metric, &job->metrics)
        buffer_printf(&job->out, " %" PRId64, (*metric)->total);
    buffer_append_char(&job->out, '\n');
}

static void write_header(struct callgrind_writer *writer)
{
    const struct profile *profile = writer->profile;
    struct buffer *out = &writer->job->out;
    buffer_append_string(out, "# callgrind format\nversion: 1\ncreator: sear-" SEAR_VERSION "\ncmd: ");
    append_text(out, profile_slice(profile, profile->run.command ?: profile->run.title), false);
    buffer_printf(out, "\npositions: %sline\n", writer->has_addresses ? "instr " : "");
    vector_for_each (metric, &writer->job->metrics) {
        AUTO_FREE char *unit = export_unit(profile, *metric);
        buffer_append_string(out, "event: ");
        append_text(out, profile_slice(profile, (*metric)->name), true);
        buffer_append_string(out, " : ");
        append_text(out, profile_slice(profile, (*metric)->name), false);
        buffer_append_string(out, " [");
        append_text(out, slice_from_string(unit), false);
        buffer_append_string(out, "]\n");
    }
    buffer_append_string(out, writer->width ? "events:" : "events: samples");
    vector_for_each (metric, &writer->job->metrics) {
        buffer_append_char(out, ' ');
        append_text(out, profile_slice(profile, (*metric)->name), true);
    }
    write_totals(writer->job, "summary");
}

static struct error *write_callgrind(struct export_job *job)
{
    CLEANUP(callgrind_writer_deinit) struct callgrind_writer writer = {job, job->profile, job->metrics.count};
    stack_id empty_stack = export_empty_stack(job->profile);
    vector_resize(&writer.files, job->profile->functions.count);
    for (size_t column = 0; column < writer.width; column++)
        add_metric(&writer, column, empty_stack);
    write_header(&writer);
    write_lines(&writer);
    write_totals(job, "totals");
    return NULL;
}

const struct exporter callgrind_exporter = {"callgrind", ".callgrind .callgrind.out", .refuses_negatives = true,
                                            .write = write_callgrind};
