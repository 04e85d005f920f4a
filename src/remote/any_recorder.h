/* A recorder here or on a host, so that commands need not know which. Each function is as in record/recorder.h. */
#pragma once

#include "remote/remote_recorder.h"

/* One of the two is set. */
struct any_recorder {
    struct recorder *local;
    struct remote_recorder *remote;
};

#define ANY_RECORDER_CALL(any, name, ...)                                                                              \
    ((any).remote ? remote_recorder_##name((any).remote, ##__VA_ARGS__) : recorder_##name((any).local, ##__VA_ARGS__))

static inline void any_recorder_destroy(struct any_recorder any)
{
    ANY_RECORDER_CALL(any, destroy);
}

static inline MUST_CHECK struct error *any_recorder_start(struct any_recorder any)
{
    return ANY_RECORDER_CALL(any, start);
}

static inline MUST_CHECK struct error *any_recorder_run(struct any_recorder any,
                                                        const struct recorder_observer *observer)
{
    return ANY_RECORDER_CALL(any, run, observer);
}

static inline struct profile *any_recorder_profile(struct any_recorder any)
{
    return ANY_RECORDER_CALL(any, profile);
}

static inline bool any_recorder_kept_all_rows(struct any_recorder any)
{
    return ANY_RECORDER_CALL(any, kept_all_rows);
}

static inline const char *any_recorder_output_path(struct any_recorder any)
{
    return ANY_RECORDER_CALL(any, output_path);
}

static inline void any_recorder_signal_command(struct any_recorder any, int signal_number)
{
    ANY_RECORDER_CALL(any, signal_command, signal_number);
}

static inline bool any_recorder_command_runs(struct any_recorder any)
{
    return ANY_RECORDER_CALL(any, command_runs);
}

static inline bool any_recorder_command_failed_to_run(struct any_recorder any)
{
    return ANY_RECORDER_CALL(any, command_failed_to_run);
}
