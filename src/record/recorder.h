/* One recording, from the target's start to the finished file.
 *
 *     struct recorder *recorder = recorder_create(&options);
 *     error = recorder_start(recorder);
 *     error = recorder_run(recorder, NULL);
 *     ...use recorder_profile()...
 *     status = recorder_wait(recorder);
 *     recorder_destroy(recorder);
 *
 * From start to destroy the calling thread blocks SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGCHLD, and the
 * recorder reads them; any other thread must block them too. SIGUSR1 pauses and resumes. The first four end a recording
 * of a running target. A launched command gets them instead, and is recorded until it exits or Ctrl-C is pressed twice.
 */
#pragma once

#include "profile/profile.h"
#include "record/core/options.h"

struct recorder;

/* `options` must outlast the recorder. */
struct recorder *recorder_create(const struct record_options *options);
void recorder_destroy(struct recorder *recorder);

/* Chooses the engine, attaches, and starts the command. After a failure an earlier file is as it was. */
struct error *recorder_start(struct recorder *recorder) MUST_CHECK;

/* Watches a recording while it runs. */
struct recorder_observer {
    /* Called every `interval_ns`, with all samples so far in the profile and the names that are ready; also at once
     * when `input_fd` is readable or a signal handler has run. It may call profile_finish() and query. Without an
     * output file it may drop rows, and nothing else does. Returning false ends the recording. A file is flushed before
     * each call. */
    bool (*update)(void *context, struct profile *profile);
    void *context;
    int64_t interval_ns;
    int input_fd; /* or -1 */
};

/* Records until the target has ended, the duration is over, or it is told to stop. Then it names all that is left,
 * embeds code and source, and finishes the file. A command may still be running. `observer` may be NULL. */
struct error *recorder_run(struct recorder *recorder, const struct recorder_observer *observer) MUST_CHECK;

/* It lasts as long as the recorder. Once the run is over it is ready for queries. */
struct profile *recorder_profile(const struct recorder *recorder);

/* False if a long recording has dropped the rows that it had written: read the file for those. */
bool recorder_kept_all_rows(const struct recorder *recorder);

/* What %p stands for: the first of the targets, else sear itself. */
uint32_t recorder_target_pid(const struct recorder *recorder);

/* The file, with its % fields filled in; NULL if there is none. */
const char *recorder_output_path(const struct recorder *recorder);

/* Sends a signal to the launched command, if it still runs. */
void recorder_signal_command(struct recorder *recorder, int signal_number);

bool recorder_command_runs(const struct recorder *recorder);

/* Whether the start failed because the command could not be run. Its status is then 126 or 127. */
bool recorder_command_failed_to_run(const struct recorder *recorder);

/* Waits for the launched command, passing signals on, and returns its status as a shell would; 0 without one. */
int recorder_wait(struct recorder *recorder);

/* Two of its choices, which a recorder of another machine makes alike. */
bool recorder_embeds_source(const struct record_options *options);
bool recorder_holds_too_many_rows(const struct profile *profile);
