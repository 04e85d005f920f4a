/* Writing profiles in any format. An exporter is a file export/NAME.c that defines `const struct exporter
 * NAME_exporter`, and a row in exporter.c. */
#pragma once

#include "base/file.h"
#include "query/select/query.h"

/* The writing of one file. */
struct export_job {
    struct profile *profile;
    const struct query *query;
    const char *const *files; /* that the profile was read from, followed by NULL */
    struct output_file *file;

    /* Filled for the exporter. */
    VECTOR(const struct metric *) metrics; /* of `profile`, the default first */
    struct buffer out;
    struct error *write_error;
    uint64_t written_bytes;
};

struct exporter {
    const char *name;    /* as --to takes it */
    const char *endings; /* of file names, between spaces */
    bool is_binary;
    bool reads_query;       /* it applies the selection itself; else `profile` holds only what was selected */
    bool refuses_negatives; /* so metrics that have a negative value are left out of `metrics` */

    /* Appends to `job->out`, and may call export_flush() on the way. */
    struct error *(*write)(struct export_job *job);
};

/* Followed by NULL. */
extern const char *const exporter_names[];

/* Both give NULL where there is none. */
const struct exporter *exporter_find(const char *name);
const struct exporter *exporter_for_path(const char *path);

/* Writes what `query` selects from `profile`. The caller commits the file. */
struct error *profile_export(const struct exporter *exporter, struct profile *profile, const struct query *query,
                             const char *const *files, struct output_file *file) MUST_CHECK;

/* Writes out `job->out` once it is large. A failure is reported when the exporter returns. */
void export_flush(struct export_job *job);
