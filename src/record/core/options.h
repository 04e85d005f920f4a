/* What to record. All zeros but `command` is a usable request. The strings must outlast the recorder. */
#pragma once

#include "record/core/trace_options.h"

enum { DEFAULT_RATE_HZ = 999 };

/* At this many bytes a sample, a site that allocates 200 MB is estimated with a standard error of 1.3%. */
enum { HEAP_EXACT = -1, HEAP_DEFAULT_BYTES_PER_SAMPLE = 32 << 10 };

enum source_embedding { EMBED_SOURCE_IF_LAUNCHED, EMBED_SOURCE_ALWAYS, EMBED_SOURCE_NEVER };

struct record_options {
    /* The target: `pids`, `whole_machine` or `cgroup`, and with none of those `command`. Beside one of them, `command`
     * is not recorded, and only sets how long the recording lasts. */
    const char *const *command; /* followed by NULL; or NULL */
    u32_vector pids;
    bool whole_machine;
    const char *cgroup;

    const char *engine;   /* a name in the table of engines; NULL or "auto" for the best that works */
    int64_t rate_hz;      /* 0 for DEFAULT_RATE_HZ */
    string_vector events; /* lists for event_list_parse(), sampled beside CPU time */
    int64_t heap;         /* bytes allocated for each sample, or HEAP_EXACT; 0 for no heap profile */
    bool no_waits;

    const struct trace_options *trace; /* NULL unless calls are traced */

    int64_t delay_ns;    /* before the first sample */
    int64_t duration_ns; /* after the delay; 0 for as long as the target lasts */
    bool paused;         /* until SIGUSR1 */

    const char *output;   /* may hold %p, %h and %r; "-" is standard output; NULL for no file */
    int64_t keep_last_ns; /* of the file; 0 for all */
    string_vector labels; /* KEY=VALUE */
    enum source_embedding source;
    string_vector debug_folders;

    /* For the command line, which starts the viewer. */
    bool live, no_open;
    const char *listen;
};

static inline bool record_options_attach(const struct record_options *options)
{
    return options->pids.count || options->whole_machine || options->cgroup;
}

/* The one that the user has named, or NULL. */
static inline const char *record_options_engine(const struct record_options *options)
{
    return options->engine && strcmp(options->engine, "auto") != 0 ? options->engine : NULL;
}

static inline bool record_options_need_samples(const struct record_options *options)
{
    return !options->trace || trace_options_need_samples(options->trace);
}

static inline int64_t record_options_rate(const struct record_options *options)
{
    return options->rate_hz ? options->rate_hz : DEFAULT_RATE_HZ;
}
