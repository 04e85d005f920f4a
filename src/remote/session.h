/* One of sear's commands, running on a host with our standard streams and our signals.
 *
 * From open to close the calling thread blocks the signals of linux/launch/signals.h, and the session reads them. */
#pragma once

#include "remote/link.h"
#include "remote/login.h"

struct remote_order {
    const char *host;       /* as ssh takes it */
    const char *command;    /* the name of one of sear's */
    char *const *arguments; /* as they were typed, followed by NULL */
    bool passes_input;
    bool keeps_output; /* our stdout is in other use, so the host's goes to stderr */
};

/* All zeros is a start. */
struct remote_session {
    struct link *link; /* NULL until sear runs there. Its profile, log and news are the caller's to take */

    /* Private. */
    struct remote_login login;
    struct signal_watch signals;
    struct buffer held_signals;
    bool has_begun, reads_terminal, has_insisted, is_finished;
    int last_stop;    /* the signal by which the user has given up on the output; or 0 */
    int64_t asked_ns; /* when a signal to stop was sent that the host has yet to take; or 0 */
    struct error *loss;
};

/* Logs in and gives the order. Signals and input are held until remote_session_begin(). */
struct error *remote_session_open(struct remote_session *session, const struct remote_order *order) MUST_CHECK;

/* Ends the connection. What still runs on the host is hung up. */
void remote_session_close(struct remote_session *session);

void remote_session_begin(struct remote_session *session);
void remote_session_signal(struct remote_session *session, int signal_number);

/* Waits up to `timeout_ms`, or with -1 for as long as it takes, and moves what it can. Returns whether `input_fd`,
 * which may be -1, is readable. */
bool remote_session_step(struct remote_session *session, int input_fd, int timeout_ms);

/* Whether the command has ended and its output is written, or the connection is lost. */
bool remote_session_is_over(const struct remote_session *session);

/* Breaks the connection off, since the host has sent what it should not have. Takes `cause`. */
void remote_session_fail(struct remote_session *session, struct error *cause);

/* Steps until it is over. `*status` is the command's, or 128 + the signal by which the user gave up, or else -1. An
 * error is given only once. */
struct error *remote_session_finish(struct remote_session *session, int *status) MUST_CHECK;

/* All of the above, for a command that records nothing. `*status` is left alone unless it has one. */
struct error *remote_run(const struct remote_order *order, int *status) MUST_CHECK;
