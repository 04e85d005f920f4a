/* A table for spreadsheets and data frames (RFC 4180): a row for each thread and stack, a column for each metric. */
#include "formats/export/frames.h"
#include "formats/export/sums.h"
#include "formats/io/sear_csv.h"
#include "formats/text/scan.h"
#include "render/text/text.h"

/* Spreadsheets run a cell that starts like a formula, even in quotes, but take one that starts with ' for text. */
static void write_text(struct buffer *out, struct slice text)
{
    if (!text.size)
        return;
    struct slice visible = slice_trim(text);
    buffer_append_string(out, visible.size && strchr("=+-@'", visible.data[0]) ? "\"'" : "\"");
    for (struct slice part; text_cut(text, "\"", &part, &text);) {
        text_append_escaped(out, part);
        buffer_append_string(out, "\"\"");
    }
    text_append_escaped(out, text);
    buffer_append_char(out, '"');
}

static void write_string(struct export_job *job, string_id text)
{
    write_text(&job->out, profile_slice(job->profile, text));
    buffer_append_char(&job->out, ',');
}

static void write_id(struct buffer *out, uint32_t number)
{
    if (number)
        buffer_append_u64(out, number);
    buffer_append_char(out, ',');
}

static void join_stack(const struct profile *profile, const export_frame_vector *frames, struct buffer *stack)
{
    stack->size = 0;
    vector_for_each (frame, frames) {
        struct slice name =
            profile_slice(profile, profile->functions.items[export_frame_function(profile, *frame)].name);
        if (frame != frames->items)
            buffer_append_char(stack, ';');
        for (size_t at = 0; at < name.size; at++)
            buffer_append_char(stack, name.data[at] == ';' ? ':' : name.data[at]);
    }
}

static void write_place(struct export_job *job, thread_id id, const export_frame_vector *frames)
{
    const struct profile *profile = job->profile;
    const struct thread *thread = &profile->threads.items[id];
    const struct symbol *leaf = &profile->symbols.items[frames->count ? vector_last(frames)->symbol : 0];
    const struct function *function = &profile->functions.items[leaf->function];
    write_string(job, function->name);
    write_string(job, profile->modules.items[function->module].name);
    write_string(job, leaf->file);
    write_id(&job->out, leaf->line);
    write_string(job, thread->name);
    write_string(job, thread->process_name);
    write_id(&job->out, thread->pid);
    write_id(&job->out, thread->tid);
}

static struct error *write_csv(struct export_job *job)
{
    const struct profile *profile = job->profile;
    struct buffer *out = &job->out;
    buffer_append_string(out, SEAR_CSV_HEADER);
    vector_for_each (metric, &job->metrics) {
        AUTO_FREE char *title =
            string_printf("%s (%s)", profile_text(profile, (*metric)->name), profile_text(profile, (*metric)->unit));
        buffer_append_char(out, ',');
        write_text(out, slice_from_string(title));
    }
    buffer_append_string(out, "\r\n");

    CLEANUP(export_sums_deinit) struct export_sums sums = {0};
    CLEANUP(vector_deinit) export_frame_vector frames = {0};
    CLEANUP(buffer_deinit) struct buffer stack = {0};
    export_sums_fill(&sums, job, false);
    for (size_t index = 0; index < sums.keys.count; index++) {
        export_frames_between(profile, 0, sums.keys.items[index].stack, &frames);
        write_place(job, sums.keys.items[index].thread, &frames);
        join_stack(profile, &frames, &stack);
        write_text(out, buffer_slice(&stack));
        for (size_t column = 0; column < job->metrics.count; column++) {
            buffer_append_char(out, ',');
            buffer_append_decimal(out, sums.values.items[index * job->metrics.count + column],
                                  job->metrics.items[column]->scale);
        }
        buffer_append_string(out, "\r\n");
        export_flush(job);
    }
    return NULL;
}

const struct exporter csv_exporter = {"csv", ".csv", .write = write_csv};
