/* The file that a recording goes to. It is made before the target starts, so that a bad path fails early, and takes the
 * earlier file's place only once the recording has begun. */
#pragma once

#include "base/file.h"
#include "formats/io/sear_file.h"

/* All zeros is no file. */
struct record_output {
    char *path;
    struct output_file file;
    struct sear_writer *writer;
};

/* Fills in %p, %h, %r and %% in `pattern`, and creates the file under a temporary name. `pid` is the target's. */
struct error *record_output_open(struct record_output *output, const char *pattern, uint32_t pid) MUST_CHECK;

/* The same for a recording of another machine. It may be called again once the pid is known. */
struct error *record_output_open_for_host(struct record_output *output, const char *pattern, uint32_t pid,
                                          const char *host) MUST_CHECK;

/* An earlier regular file becomes PATH.old, and this one takes its name. Sets `writer`. */
struct error *record_output_begin(struct record_output *output) MUST_CHECK;

void record_output_deinit(struct record_output *output);
