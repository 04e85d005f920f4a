#include "formats/export/tracks.h"

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct metric *metric = context;
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    int by_time = metric->times_ns ? COMPARE(metric->times_ns[a], metric->times_ns[b])
                                   : COMPARE(metric->stacks[a], metric->stacks[b]);
    return COMPARE(metric->threads[a], metric->threads[b]) ?: by_time ?: COMPARE(a, b);
}

bool track_reader_next(struct track_reader *reader, struct track *track)
{
    while (reader->next_row == reader->order.count) {
        if (reader->next_metric == reader->job->metrics.count)
            return false;
        const struct metric *metric = reader->job->metrics.items[reader->next_metric++];
        reader->next_row = reader->order.count = 0;
        for (size_t row = 0; row < metric->row_count; row++)
            vector_push(&reader->order, row);
        if (metric->row_count)
            qsort_r(reader->order.items, metric->row_count, sizeof(uint64_t), compare_rows, (void *)metric);
    }
    const struct metric *metric = reader->job->metrics.items[reader->next_metric - 1];
    const uint64_t *rows = &reader->order.items[reader->next_row];
    *track = (struct track){metric, metric->threads[rows[0]], rows};
    for (; reader->next_row < reader->order.count && metric->threads[rows[track->row_count]] == track->thread;
         reader->next_row++)
        track->total += metric->values[rows[track->row_count++]];
    return true;
}

void track_reader_deinit(struct track_reader *reader)
{
    vector_deinit(&reader->order);
}

char *track_title(const struct export_job *job, const struct track *track)
{
    const struct profile *profile = job->profile;
    const struct thread *thread = &profile->threads.items[track->thread];
    struct buffer title = {0};
    string_id name = thread->name ?: profile->run.title;
    if (thread->tid && !thread->name)
        buffer_printf(&title, "thread %u", thread->tid);
    else
        buffer_append_string(&title, name ? profile_text(profile, name) : "all");
    if (track->metric != job->metrics.items[0])
        buffer_printf(&title, " (%s)", profile_text(profile, track->metric->name));
    return buffer_take_string(&title);
}

void track_write_origin(struct json *json, const struct profile *profile, const struct metric *metric, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    json_begin_object(json, "sear");
    json_slice(json, "metric", profile_slice(profile, metric->name));
    json_slice(json, "unit", profile_slice(profile, metric->unit));
    json_integer(json, "scale", metric->scale);
    json_bool(json, "timed", metric->flags & METRIC_TIMED);
    json_bool(json, "cpu", metric->flags & METRIC_CPU_TIME);
    json_bool(json, "estimatedTree", metric->flags & METRIC_TREE_ESTIMATED);
    json_slice(json, "thread", profile_slice(profile, thread->name));
    json_slice(json, "process", profile_slice(profile, thread->process_name));
    json_integer(json, "pid", thread->pid);
    json_integer(json, "tid", thread->tid);
    json_end_object(json);
}

int64_t export_time(const struct profile *profile, int64_t time_ns)
{
    int64_t since;
    return __builtin_sub_overflow(time_ns, profile->run.start_ns, &since) ? 0 : MAX(since, 0);
}
