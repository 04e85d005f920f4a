/* A recording that is made on a host, and written here. It is used as record/recorder.h says, and mostly through
 * remote/any_recorder.h. All that comes from the host is foreign. */
#pragma once

#include "base/string_table.h"
#include "record/recorder.h"

struct remote_options {
    const char *host; /* as ssh takes it */
    bool debuginfod;
    bool keeps_terminal; /* its keys are ours, and not the command's input */

    /* What the host's sear is to parse. It comes to the same `struct record_options`. */
    const char *command;
    char *const *arguments;
};

struct remote_recorder;

/* What both point to must outlast the recorder. */
struct remote_recorder *remote_recorder_create(const struct record_options *options, struct remote_options remote);
void remote_recorder_destroy(struct remote_recorder *recorder);

struct error *remote_recorder_start(struct remote_recorder *recorder) MUST_CHECK;
struct error *remote_recorder_run(struct remote_recorder *recorder, const struct recorder_observer *observer)
    MUST_CHECK;

struct profile *remote_recorder_profile(const struct remote_recorder *recorder);
bool remote_recorder_kept_all_rows(const struct remote_recorder *recorder);
const char *remote_recorder_output_path(const struct remote_recorder *recorder);
void remote_recorder_signal_command(struct remote_recorder *recorder, int signal_number);
bool remote_recorder_command_runs(const struct remote_recorder *recorder);
bool remote_recorder_command_failed_to_run(const struct remote_recorder *recorder);

/* The source files that debug files here have named. Any other path in the profile is the host's choice. */
struct string_table *remote_recorder_sources(const struct remote_recorder *recorder);

/* Whether the user gave up before the recording could begin or end. The status is then 128 + the signal. */
bool remote_recorder_was_interrupted(const struct remote_recorder *recorder);

/* The connection can still be lost while a command runs on. */
struct error *remote_recorder_wait(struct remote_recorder *recorder, int *status) MUST_CHECK;
