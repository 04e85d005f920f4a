/* pprof's profile.proto, gzipped. Ids in the file are the profile's own. */
#include "base/u64_map.h"
#include "formats/export/frames.h"
#include "formats/export/sums.h"
#include "formats/io/pprof_schema.h"
#include "formats/io/protobuf.h"
#include "render/page/gzip.h"

struct pprof_writer {
    const struct export_job *job;
    const struct profile *profile;
    struct string_table strings;
    struct buffer file, message, part;
    bool *location_is_used, *module_is_used;
    struct u64_map functions; /* by function and file, since a line there takes its function's file */
    bool counts_samples;      /* in a first column */
};

static void pprof_writer_deinit(struct pprof_writer *writer)
{
    string_table_deinit(&writer->strings);
    buffer_deinit(&writer->file);
    buffer_deinit(&writer->message);
    buffer_deinit(&writer->part);
    memory_free(writer->location_is_used);
    memory_free(writer->module_is_used);
    u64_map_deinit(&writer->functions);
}

static void write_text(struct pprof_writer *writer, struct buffer *out, uint32_t field, struct slice text)
{
    protobuf_write_number(out, field, string_table_intern(&writer->strings, text));
}

static void write_string(struct pprof_writer *writer, struct buffer *out, uint32_t field, string_id id)
{
    write_text(writer, out, field, profile_slice(writer->profile, id));
}

static void write_type(struct pprof_writer *writer, uint32_t field, struct slice name, const char *unit)
{
    write_text(writer, &writer->message, PPROF_TYPE_NAME, name);
    write_text(writer, &writer->message, PPROF_TYPE_UNIT, slice_from_string(unit));
    protobuf_write_nested(&writer->file, field, &writer->message);
}

static void write_types(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct metric *first = writer->job->metrics.count ? writer->job->metrics.items[0] : NULL;
    writer->counts_samples = !first || (first->total_samples && !profile_find_metric(profile, "samples"));
    if (writer->counts_samples)
        write_type(writer, PPROF_SAMPLE_TYPE, SLICE("samples"), UNIT_COUNT);
    vector_for_each (metric, &writer->job->metrics) {
        AUTO_FREE char *unit = export_unit(profile, *metric);
        write_type(writer, PPROF_SAMPLE_TYPE, profile_slice(profile, (*metric)->name), unit);
    }
    if (!first)
        return;
    /* pprof merges and compares only profiles that have the same period type. */
    AUTO_FREE char *unit = export_unit(profile, first);
    write_type(writer, PPROF_PERIOD_TYPE, profile_slice(profile, first->name), unit);
    protobuf_write_number(&writer->file, PPROF_PERIOD,
                          first->total > 0 && first->total_samples ? (uint64_t)first->total / first->total_samples : 0);
    write_string(writer, &writer->file, PPROF_DEFAULT_SAMPLE_TYPE, first->name);
}

/* A label with neither a text nor a number does not exist there. */
static void write_label(struct pprof_writer *writer, struct slice key, string_id text, int64_t number)
{
    if (!text && !number)
        return;
    write_text(writer, &writer->part, PPROF_LABEL_KEY, key);
    write_string(writer, &writer->part, PPROF_LABEL_TEXT, text);
    protobuf_write_number(&writer->part, PPROF_LABEL_NUMBER, (uint64_t)number);
    protobuf_write_nested(&writer->message, PPROF_SAMPLE_LABEL, &writer->part);
}

static void write_labels(struct pprof_writer *writer, labels_id id)
{
    for (const struct label *label; id; id = label->rest) {
        label = &writer->profile->labels.items[id];
        write_label(writer, profile_slice(writer->profile, label->key),
                    label->kind == LABEL_TEXT ? (string_id)label->value : 0,
                    label->kind == LABEL_NUMBER ? label->value : 0);
    }
}

static void write_sample(struct pprof_writer *writer, const struct export_sums *sums, size_t index)
{
    const struct profile *profile = writer->profile;
    struct export_key key = sums->keys.items[index];
    for (stack_id stack = key.stack; stack; stack = profile->stacks.items[stack].parent) {
        writer->location_is_used[profile->stacks.items[stack].location] = true;
        buffer_append_varint(&writer->part, profile->stacks.items[stack].location);
    }
    protobuf_write_nested(&writer->message, PPROF_SAMPLE_LOCATION, &writer->part);

    size_t width = writer->job->metrics.count;
    if (writer->counts_samples)
        buffer_append_varint(&writer->part, sums->samples.items[index]);
    for (size_t column = 0; column < width; column++)
        buffer_append_varint(&writer->part, (uint64_t)sums->values.items[index * width + column]);
    protobuf_write_nested(&writer->message, PPROF_SAMPLE_VALUE, &writer->part);

    const struct thread *thread = &profile->threads.items[key.thread];
    write_label(writer, SLICE(PPROF_KEY_THREAD), thread->name, 0);
    write_label(writer, SLICE(PPROF_KEY_PROCESS), thread->process_name, 0);
    write_label(writer, SLICE(PPROF_KEY_PID), 0, thread->pid);
    write_label(writer, SLICE(PPROF_KEY_TID), 0, thread->tid);
    write_labels(writer, thread->labels);
    write_labels(writer, key.labels);
    protobuf_write_nested(&writer->file, PPROF_SAMPLE, &writer->message);
}

static uint64_t add_function(struct pprof_writer *writer, const struct symbol *symbol)
{
    const struct function *function = &writer->profile->functions.items[symbol->function];
    string_id file = symbol->file ?: function->file;
    struct u64_entry *entry = u64_map_insert(&writer->functions, pack_ids(symbol->function, file));
    if (entry->value)
        return entry->value;
    entry->value = writer->functions.count;
    protobuf_write_number(&writer->part, PPROF_ID, entry->value);
    write_string(writer, &writer->part, PPROF_FUNCTION_NAME, function->name);
    /* pprof tidies a name again if its system name is the same. */
    if (function->linkage_name != function->name)
        write_string(writer, &writer->part, PPROF_FUNCTION_SYSTEM_NAME, function->linkage_name);
    write_string(writer, &writer->part, PPROF_FUNCTION_FILE, file);
    protobuf_write_number(&writer->part, PPROF_FUNCTION_LINE, function->line);
    protobuf_write_nested(&writer->file, PPROF_FUNCTION, &writer->part);
    return entry->value;
}

static void write_location(struct pprof_writer *writer, location_id id)
{
    const struct location *location = &writer->profile->locations.items[id];
    writer->module_is_used[location->module] = true;
    protobuf_write_number(&writer->message, PPROF_ID, id);
    protobuf_write_number(&writer->message, PPROF_LOCATION_MAPPING, location->module);
    protobuf_write_number(&writer->message, PPROF_LOCATION_ADDRESS, location->address);
    for (symbol_id link = location->symbol; link; link = writer->profile->symbols.items[link].inlined_into) {
        const struct symbol *symbol = &writer->profile->symbols.items[link];
        uint64_t function = add_function(writer, symbol);
        protobuf_write_number(&writer->part, PPROF_LINE_FUNCTION, function);
        protobuf_write_number(&writer->part, PPROF_LINE_NUMBER, symbol->line);
        protobuf_write_nested(&writer->message, PPROF_LOCATION_LINE, &writer->part);
    }
    protobuf_write_nested(&writer->file, PPROF_LOCATION, &writer->message);
}

/* A mapping of all memory tells pprof that addresses are the file's own. */
static void write_mapping(struct pprof_writer *writer, module_id id)
{
    const struct module *module = &writer->profile->modules.items[id];
    protobuf_write_number(&writer->message, PPROF_ID, id);
    protobuf_write_number(&writer->message, PPROF_MAPPING_END, UINT64_MAX);
    write_string(writer, &writer->message, PPROF_MAPPING_FILE, module->path);
    write_string(writer, &writer->message, PPROF_MAPPING_BUILD_ID, module->build_id);
    for (uint32_t field = PPROF_MAPPING_HAS_FUNCTIONS; field <= PPROF_MAPPING_HAS_INLINES; field++)
        protobuf_write_number(&writer->message, field, true);
    protobuf_write_nested(&writer->file, PPROF_MAPPING, &writer->message);
}

static struct error *write_pprof(struct export_job *job)
{
    const struct profile *profile = job->profile;
    CLEANUP(pprof_writer_deinit) struct pprof_writer writer = {job, profile};
    string_table_init(&writer.strings);
    writer.location_is_used = memory_new_array(bool, profile->locations.count);
    writer.module_is_used = memory_new_array(bool, profile->modules.count);
    write_types(&writer);

    CLEANUP(export_sums_deinit) struct export_sums sums = {0};
    export_sums_fill(&sums, job, true);
    for (size_t index = 0; index < sums.keys.count; index++)
        write_sample(&writer, &sums, index);
    for (location_id id = 1; id < profile->locations.count; id++)
        if (writer.location_is_used[id])
            write_location(&writer, id);
    /* pprof takes the first mapping for the program. */
    for (int wants_user = 1; wants_user >= 0; wants_user--)
        for (module_id id = 1; id < profile->modules.count; id++)
            if (writer.module_is_used[id] && (profile->modules.items[id].kind == MODULE_USER) == wants_user)
                write_mapping(&writer, id);

    protobuf_write_number(&writer.file, PPROF_TIME_NANOS, (uint64_t)profile->run.start_unix_ns);
    protobuf_write_number(&writer.file, PPROF_DURATION_NANOS,
                          (uint64_t)profile->run.end_ns - (uint64_t)profile->run.start_ns);
    write_text(&writer, &writer.file, PPROF_COMMENT, SLICE(PPROF_WRITTEN_BY_SEAR));
    vector_for_each (note, &profile->notes)
        write_string(&writer, &writer.file, PPROF_COMMENT, note->text);
    vector_for_each (text, &writer.strings.entries)
        protobuf_write_bytes(&writer.file, PPROF_STRING, *text);
    gzip_compress(buffer_slice(&writer.file), &job->out);
    return NULL;
}

const struct exporter pprof_exporter = {"pprof", ".pprof .pprof.gz .pb.gz", .is_binary = true, .write = write_pprof};
