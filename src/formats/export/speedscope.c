/* speedscope's file format: one sampled profile for each metric and thread. */
#include "formats/export/frames.h"
#include "formats/export/tracks.h"

struct speedscope_writer {
    struct export_job *job;
    struct json json;
    u32_vector frame_numbers; /* by function; from 1 */
    u32_vector functions;     /* by frame */
    stack_id empty_stack;
};

static void write_stack(struct speedscope_writer *writer, stack_id stack, export_frame_vector *frames)
{
    export_frames_between(writer->job->profile, 0, stack ?: writer->empty_stack, frames);
    json_begin_array(&writer->json, NULL);
    vector_for_each (frame, frames) {
        function_id function = export_frame_function(writer->job->profile, *frame);
        uint32_t *number = &writer->frame_numbers.items[function];
        if (!*number) {
            vector_push(&writer->functions, function);
            *number = (uint32_t)writer->functions.count;
        }
        json_unsigned(&writer->json, NULL, *number - 1);
    }
    json_end_array(&writer->json);
}

static void write_profile(struct speedscope_writer *writer, const struct track *track)
{
    const struct profile *profile = writer->job->profile;
    const struct metric *metric = track->metric;
    struct json *json = &writer->json;
    AUTO_FREE char *title = track_title(writer->job, track);
    bool knows_unit = export_unit_is(profile, metric, UNIT_NANOSECONDS) || export_unit_is(profile, metric, UNIT_BYTES);
    json_begin_object(json, NULL);
    json_string(json, "type", "sampled");
    json_string(json, "name", title);
    json_string(json, "unit", knows_unit ? profile_text(profile, metric->unit) : "none");
    track_write_origin(json, profile, metric, track->thread);
    json_integer(json, "startValue", 0);
    json_decimal(json, "endValue", track->total, metric->scale);

    json_begin_array(json, "weights");
    for (size_t at = 0; at < track->row_count; at++)
        json_decimal(json, NULL, metric->values[track->rows[at]], metric->scale);
    json_end_array(json);

    CLEANUP(vector_deinit) export_frame_vector frames = {0};
    json_begin_array(json, "samples");
    for (size_t at = 0; at < track->row_count; at++) {
        write_stack(writer, metric->stacks[track->rows[at]], &frames);
        export_flush(writer->job);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_frames(struct speedscope_writer *writer)
{
    const struct profile *profile = writer->job->profile;
    struct json *json = &writer->json;
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    vector_for_each (id, &writer->functions) {
        const struct function *function = &profile->functions.items[*id];
        json_begin_object(json, NULL);
        json_slice(json, "name", profile_slice(profile, function->name));
        if (function->file)
            json_slice(json, "file", profile_slice(profile, function->file));
        if (function->line)
            json_integer(json, "line", function->line);
        if (function->module)
            json_slice(json, "module", profile_slice(profile, profile->modules.items[function->module].path));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static struct error *write_speedscope(struct export_job *job)
{
    struct speedscope_writer writer = {job, {.out = &job->out}, .empty_stack = export_empty_stack(job->profile)};
    struct json *json = &writer.json;
    vector_resize(&writer.frame_numbers, job->profile->functions.count);
    json_begin_object(json, NULL);
    json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(json, "exporter", "sear@" SEAR_VERSION);
    json_slice(json, "name", profile_slice(job->profile, job->profile->run.title));

    CLEANUP(track_reader_deinit) struct track_reader tracks = {job};
    int64_t count = 0, heaviest = 0, heaviest_total = 0;
    json_begin_array(json, "profiles");
    for (struct track track; track_reader_next(&tracks, &track); count++) {
        write_profile(&writer, &track);
        if (track.metric == job->metrics.items[0] && track.total > heaviest_total) {
            heaviest = count;
            heaviest_total = track.total;
        }
    }
    json_end_array(json);
    json_integer(json, "activeProfileIndex", heaviest);
    write_frames(&writer);
    json_end_object(json);
    buffer_append_char(&job->out, '\n');
    vector_deinit(&writer.frame_numbers);
    vector_deinit(&writer.functions);
    return NULL;
}

const struct exporter speedscope_exporter = {"speedscope", ".speedscope.json .speedscope", .refuses_negatives = true,
                                             .write = write_speedscope};
