/* What the agent's files share. */
#pragma once

#include "http/agent/assignment.h"
#include "http/client/api.h"

/* Something that is tried again, later each time. */
struct attempts {
    int64_t next_ns;
    unsigned failures;
};

struct agent {
    const struct agent_settings *settings;
    char *host, *recorder_path, *state_path;
    int lock_fd, signal_fd;
    struct api api;
    struct spool spool;
    VECTOR(struct assignment *) assignments;
    struct attempts polls, uploads;
    size_t upload_index; /* moves on past a profile that the server keeps failing on */
    int64_t dropped;
    char *trouble; /* why it last dropped a profile or failed to upload, until an upload succeeds */
    bool has_connected, is_unsaved;
};

/* state.c: the schedules and their progress outlast a restart, so that runs go on while the server is away. */
void state_load(struct agent *agent);
void state_save(struct agent *agent);

/* Makes the assignments those of a poll's answer, and keeps the progress of those that it has. */
void state_take_schedules(struct agent *agent, const struct json_value *schedules);

/* Logs the error after `subject` if it is news, keeps it for the next poll, and destroys it. NULL clears it. */
void state_note(char **place, const char *subject, struct error *error);

/* runs.c: starts the runs that are due, and spools those that have ended. Gives the time to look again. */
int64_t runs_tend(struct agent *agent);

/* Ends them early, and spools what they have. */
void runs_finish(struct agent *agent);

/* contact.c: each does one request. An error means that the agent cannot go on. */
struct error *contact_poll(struct agent *agent) MUST_CHECK;
void contact_upload(struct agent *agent);
