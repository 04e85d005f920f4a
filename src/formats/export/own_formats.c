/* The formats that other parts of sear write. */
#include "formats/export/exporter.h"
#include "formats/export/html_export.h"
#include "formats/io/sear_file.h"
#include "render/svg/svg.h"
#include "render/text/folded.h"

static struct error *write_sear(struct export_job *job)
{
    sear_file_encode(job->profile, &job->out);
    return NULL;
}

static struct error *write_lines(void *file, struct slice text)
{
    return output_file_write(file, text);
}

static struct error *write_folded(struct export_job *job)
{
    return folded_stream(job->query, write_lines, job->file);
}

static struct error *write_svg(struct export_job *job)
{
    svg_write(job->query, NULL, &job->out);
    return NULL;
}

static struct error *write_html(struct export_job *job)
{
    return html_export_selected(job->profile, job->query, job->files, &job->out);
}

const struct exporter sear_exporter = {"sear", ".sear", .is_binary = true, .write = write_sear};
const struct exporter folded_exporter = {"folded", ".folded .collapsed .txt", .reads_query = true,
                                         .write = write_folded};
const struct exporter svg_exporter = {"svg", ".svg", .reads_query = true, .write = write_svg};
const struct exporter html_exporter = {"html", ".html .htm", .reads_query = true, .write = write_html};
