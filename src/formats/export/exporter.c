#include "formats/export/exporter.h"

#include <strings.h>

#include "base/progress.h"
#include "profile/builder.h"
#include "profile/zone.h"
#include "query/extract/extract.h"

enum { FLUSH_BYTES = 256 << 10 };

#define EXPORTERS(row)                                                                                                 \
    row(sear) row(folded) row(svg) row(html) row(pprof) row(callgrind) row(speedscope) row(firefox) row(chrome) row(csv)
#define DECLARE(name) extern const struct exporter name##_exporter;
#define ADDRESS(name) &name##_exporter,
#define NAME(name) #name,

EXPORTERS(DECLARE)
static const struct exporter *const exporters[] = {EXPORTERS(ADDRESS)};
const char *const exporter_names[] = {EXPORTERS(NAME) NULL};

const struct exporter *exporter_find(const char *name)
{
    for (size_t at = 0; at < ARRAY_COUNT(exporters); at++)
        if (strcmp(exporters[at]->name, name) == 0)
            return exporters[at];
    return NULL;
}

const struct exporter *exporter_for_path(const char *path)
{
    struct slice name = slice_basename(slice_from_string(path));
    for (size_t at = 0; at < ARRAY_COUNT(exporters); at++)
        for (struct slice rest = slice_from_string(exporters[at]->endings), ending; slice_split(&rest, ' ', &ending);) {
            /* "firefox.json" counts as ".firefox.json" does. */
            size_t size = MIN(ending.size, name.size);
            if (size + 1 >= ending.size &&
                strncasecmp(name.data + name.size - size, ending.data + ending.size - size, size) == 0)
                return exporters[at];
        }
    return slice_starts_with(name, "callgrind.out") ? &callgrind_exporter : NULL;
}

static void write_out(struct export_job *job)
{
    if (!job->write_error)
        job->write_error = output_file_write(job->file, buffer_slice(&job->out));
    job->written_bytes += job->out.size;
    progress_count(job->written_bytes, 0);
    job->out.size = 0;
}

void export_flush(struct export_job *job)
{
    if (job->out.size >= FLUSH_BYTES)
        write_out(job);
}

static bool repeats_spans(const struct profile *profile, const struct metric *metric)
{
    return (metric->flags & METRIC_DERIVED) && slice_is(profile_slice(profile, metric->name), METRIC_NAME_ZONE);
}

static struct error *list_metrics(struct export_job *job, const struct exporter *exporter)
{
    const struct metric *first = profile_default_metric(job->profile);
    if (!first)
        return NULL;
    if (exporter->refuses_negatives && first->magnitude != (uint64_t)first->total) {
        struct error *error = error_create(
            ERROR_UNSUPPORTED, "cannot write %s: the metric '%s' has negative values, which that format cannot hold",
            exporter->name, profile_text(job->profile, first->name));
        return error_advise(error, "Use --to pprof, csv or folded.");
    }
    vector_push(&job->metrics, first);
    vector_for_each (metric, &job->profile->metrics)
        if (*metric != first && !repeats_spans(job->profile, *metric) &&
            (!exporter->refuses_negatives || (*metric)->magnitude == (uint64_t)(*metric)->total))
            vector_push(&job->metrics, *metric);
    return NULL;
}

/* A metric such as `wall` is extracted as its parts. Other formats cannot add those up, so they get the sum alone. */
static struct error *join_parts(struct export_job *job)
{
    const struct query_metric *wanted = job->query->metric;
    struct metric *sum =
        profile_intern_metric(job->profile, slice_from_string(wanted->name), slice_from_string(wanted->unit),
                              METRIC_DERIVED | (wanted->flags & METRIC_TIMED));
    vector_for_each (part, &job->metrics)
        for (size_t row = 0; *part != sum && row < (*part)->row_count; row++)
            TRY(metric_append(sum, metric_row(*part, row)));
    job->metrics.count = 0;
    vector_push(&job->metrics, sum);
    return NULL;
}

static void export_job_deinit(struct export_job *job)
{
    vector_deinit(&job->metrics);
    buffer_deinit(&job->out);
    error_destroy(job->write_error);
}

struct error *profile_export(const struct exporter *exporter, struct profile *profile, const struct query *query,
                             const char *const *files, struct output_file *file)
{
    progress_begin("writing %s", exporter->name);
    CLEANUP(profile_destroy_at) struct profile *extracted = NULL;
    if (!exporter->reads_query && !selection_is_empty(&query->selection))
        TRY(query_extract(query, &extracted));
    CLEANUP(export_job_deinit) struct export_job job = {extracted ?: profile, query, files, file};
    TRY(list_metrics(&job, exporter));
    if (extracted && query->selection.metric && query->metric->part_count > 1)
        TRY(join_parts(&job));
    TRY(exporter->write(&job));
    write_out(&job);
    struct error *error = job.write_error;
    job.write_error = NULL;
    return error;
}
