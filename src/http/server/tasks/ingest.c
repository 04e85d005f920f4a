#include "http/server/tasks/ingest.h"

#include <inttypes.h>

#include "formats/io/sear_file.h"
#include "http/common/names.h"
#include "http/common/timestamp.h"
#include "profile/builder.h"

enum { WARNING_LIMIT = 1024 };

void ingested_deinit(struct ingested *ingested)
{
    vector_deinit(&ingested->warnings);
    buffer_deinit(&ingested->converted);
    buffer_deinit(&ingested->labels);
    arena_deinit(&ingested->memory);
}

static void write_labels(struct json *json, const struct profile *profile)
{
    json_begin_array(json, "labels");
    for (labels_id id = profile->run.labels; id; id = profile->labels.items[id].rest) {
        const struct label *label = &profile->labels.items[id];
        const char *key = profile_text(profile, label->key);
        AUTO_FREE char *pair = label->kind == LABEL_TEXT
                                   ? string_printf("%s=%s", key, profile_text(profile, (string_id)label->value))
                                   : string_printf("%s=%" PRId64, key, label->value);
        if (label->kind == LABEL_TEXT || label->kind == LABEL_NUMBER)
            json_string(json, NULL, pair);
    }
    json_end_array(json);
}

static void write_facts(struct json *json, const struct profile *profile, const struct load_warnings *warnings)
{
    const struct run *run = &profile->run;
    const struct metric *metric = profile_default_metric(profile), *cpu = profile_find_metric(profile, "cpu");
    json_begin_object(json, NULL);
    json_string(json, "title", profile_text(profile, run->title));
    json_string(json, "format", run->origin ? profile_text(profile, run->origin) : "sear");
    json_string(json, "host", profile_text(profile, run->host));
    json_integer(json, "time_ms", run->start_unix_ns / NS_PER_MS);
    json_integer(json, "duration_ms", (run->end_ns - run->start_ns) / NS_PER_MS);
    if (metric) {
        json_string(json, "metric", profile_text(profile, metric->name));
        json_string(json, "unit", profile_text(profile, metric->unit));
        json_integer(json, "scale", metric->scale);
        json_integer(json, "total", metric->total);
        json_unsigned(json, "samples", metric->total_samples);
    }
    if (cpu && slice_is(profile_slice(profile, cpu->unit), UNIT_NANOSECONDS))
        json_decimal(json, "cpu_ns", cpu->total, cpu->scale);
    write_labels(json, profile);
    json_begin_array(json, "warnings");
    vector_for_each (warning, &warnings->list)
        json_string(json, NULL, (*warning)->message);
    json_end_array(json);
    json_end_object(json);
}

/* Takes the name, the format, whether to keep source, and the file. Gives the facts, and the file as .sear unless it
 * can be stored as it is. */
static struct error *read_upload(struct buffer *out)
{
    const char *name = task_input_text() ?: "upload";
    struct load_options options = {.format = task_input_text()};
    bool keeps_source = task_input_text();
    struct buffer upload = {0}, facts = {0};
    task_input(&upload);
    struct load_warnings warnings = {0};
    struct profile *profile;
    TRY(profile_load_input(input_from_memory(name, buffer_slice(&upload)), &options, &warnings, &profile));

    write_facts(&(struct json){.out = &facts}, profile, &warnings);
    task_output(buffer_slice(&facts));
    bool loses_source = !keeps_source && profile->sources.count;
    if (!keeps_source)
        TRY(profile_remove_source(&profile));
    if (options.format || !profile_encoding_detect(buffer_slice(&upload)) || profile->quality.unfinished ||
        loses_source || warnings.had_kernel_addresses)
        sear_file_encode(profile, out);
    return NULL;
}

static int64_t member_within(const struct json_value *object, const char *key, int64_t limit)
{
    int64_t value = json_member_integer(object, key, 0);
    return value >= 0 && value <= limit ? value : 0;
}

/* They come from a foreign file, so they are made fit for the catalog here. */
static void take_facts(struct ingested *ingested, const struct json_value *facts)
{
    struct arena *memory = &ingested->memory;
    json_for_each (label, json_member(facts, "labels"))
        error_destroy(labels_add_pair(&ingested->labels, json_as_text(label)));
    json_for_each (warning, json_member(facts, "warnings"))
        vector_push(&ingested->warnings, name_clean(memory, json_as_text(warning), WARNING_LIMIT));
    ingested->facts = (struct stored_profile){
        .title = name_clean(memory, json_member_text(facts, "title"), NAME_LIMIT),
        .format = name_clean(memory, json_member_text(facts, "format"), NAME_LIMIT),
        .host = name_clean(memory, json_member_text(facts, "host"), NAME_LIMIT),
        .metric = name_clean(memory, json_member_text(facts, "metric"), NAME_LIMIT),
        .unit = name_clean(memory, json_member_text(facts, "unit"), NAME_LIMIT),
        .labels = buffer_string(&ingested->labels),
        .time_ms = member_within(facts, "time_ms", TIMESTAMP_MAX_MS),
        .duration_ms = member_within(facts, "duration_ms", PROFILE_MAX_TIME_NS / NS_PER_MS),
        .scale = member_within(facts, "scale", METRIC_MAX_SCALE),
        .total = json_member_integer(facts, "total", 0),
        .samples = member_within(facts, "samples", INT64_MAX),
        .cpu_ns = member_within(facts, "cpu_ns", PROFILE_MAX_TIME_NS),
    };
}

struct error *ingest(const struct sandbox *sandbox, struct slice upload, const char *name, const char *format,
                     bool keeps_source, struct ingested *ingested)
{
    CLEANUP(task_deinit) struct sandbox_task task = TASK_NONE;
    TRY(task_start(sandbox, read_upload, &task));
    task_send(&task, slice_from_string(name));
    task_send(&task, slice_from_string(format));
    task_send(&task, slice_from_string(keeps_source ? "yes" : ""));
    task_send(&task, upload);
    CLEANUP(buffer_deinit) struct buffer facts = {0};
    TRY(task_receive(&task, &facts));
    TRY(task_receive(&task, &ingested->converted));
    ingested->content = ingested->converted.size ? buffer_slice(&ingested->converted) : upload;

    CLEANUP(json_document_deinit) struct json_document document;
    TRY(json_parse_object(buffer_slice(&facts), &document));
    take_facts(ingested, &document.root);
    return NULL;
}
