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
static struct error *write_merged(void)
{
    struct buffer format = {0}, title = {0}, metric = {0}, out = {0};
    task_input(&format);
    task_input(&title);
    task_input(&metric);
    struct profile *profile;
    TRY(feed_merge(&profile));
    if (title.size)
        profile->run.title = profile_intern(profile, buffer_slice(&title));

    struct selection selection = {.metric = metric.size ? buffer_take_string(&metric) : NULL};
    const struct exporter *exporter = exporter_find(buffer_string(&format));
    if (slice_is(buffer_slice(&format), EXPORT_VIEWER)) {
        html_export(profile, &(struct html_page_options){&selection, no_files, .home = "/"}, &out);
    } else {
        struct query *query;
        TRY(query_create(query_engine_create(profile), &selection, &query));
        TRY(exporter ? run_exporter(exporter, profile, query, &out) : report_write_json(query, &REPORT_DEFAULTS, &out));
    }
    task_output(buffer_slice(&out));
    return NULL;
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
