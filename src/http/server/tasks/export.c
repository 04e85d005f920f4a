#include "http/server/tasks/export.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/export/exporter.h"
#include "formats/export/html_export.h"
#include "profile/builder.h"
#include "render/json/report.h"

static const char *const no_files[] = {NULL};

static struct error *run_exporter(const struct exporter *exporter, struct profile *profile, const struct query *query,
                                  struct buffer *out)
{
    struct output_file file = {.fd = memfd_create("export", 0), .name = "the export"};
    TRY(profile_export(exporter, profile, query, no_files, &file));
    int code = lseek(file.fd, 0, SEEK_SET) < 0 ? errno : fd_read_all(file.fd, SIZE_MAX / 2, out);
    return code ? error_from_system(code, "cannot read the export") : NULL;
}

/* Takes the format, title and metric, and then the profiles. */
static struct error *write_merged(struct buffer *out)
{
    const char *format = task_input_text();
    const char *title = task_input_text();
    struct selection selection = {.metric = task_input_text()};
    struct profile *profile;
    TRY(feed_merge(&profile));
    if (title)
        profile->run.title = profile_intern_string(profile, title);
    if (strcmp(format, EXPORT_VIEWER) == 0) {
        html_export(profile, &(struct html_page_options){&selection, no_files, .home = "/"}, out);
        return NULL;
    }
    const struct exporter *exporter = exporter_find(format);
    struct query *query;
    TRY(query_create(query_engine_create(profile), &selection, &query));
    return exporter ? run_exporter(exporter, profile, query, out) : report_write_json(query, &REPORT_DEFAULTS, out);
}

struct error *export_blobs(const struct sandbox *sandbox, struct store *store, const string_vector *keys,
                           struct export_request request, struct buffer *out)
{
    CLEANUP(task_deinit) struct sandbox_task task = TASK_NONE;
    TRY(task_start(sandbox, write_merged, &task));
    task_send(&task, slice_from_string(request.format));
    task_send(&task, slice_from_string(request.title));
    task_send(&task, slice_from_string(request.metric));
    TRY(feed_blobs(&task, store, keys));
    return task_receive(&task, out);
}
