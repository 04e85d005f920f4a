/* Reading an upload, in the sandbox. */
#pragma once

#include "http/common/json_text.h"
#include "http/server/store/profiles.h"
#include "http/server/tasks/sandbox.h"

/* All zeros is empty. */
struct ingested {
    struct stored_profile facts; /* what the file itself says; `time_ms` is 0 and `host` "" if it does not */
    struct slice content;        /* as .sear: the upload itself if it was a whole one, with nothing to take out */
    string_vector warnings;

    struct buffer converted, labels;
    struct arena memory;
};

void ingested_deinit(struct ingested *ingested);

/* `name` is the file's, for messages and as a title; it may be NULL. `format` is an importer's name, or NULL to
 * recognise it. */
struct error *ingest(const struct sandbox *sandbox, struct slice upload, const char *name, const char *format,
                     bool keeps_source, struct ingested *ingested) MUST_CHECK;
