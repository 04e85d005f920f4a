/* The options of every command that records, and what those commands do alike. */
#pragma once

#include "base/buffer.h"
#include "cli/ssh_options.h"
#include "remote/any_recorder.h"
#include "views/model/options.h"

/* Groups over one `struct record_options`: whom to record and how; and what goes into the file, which `sear top` leaves
 * out. */
extern const struct option_spec record_target_options[];
extern const struct option_spec record_file_options[];

enum { HIGHEST_RATE_HZ = 100000 };

option_store option_store_heap; /* int64_t, as `heap` in struct record_options */
option_store option_store_pids; /* u32_vector, from a list with commas */

/* Takes the operands as the command, checks that there is one target, and starts a recorder. `*recorder` is set even
 * after a failure. On the host of --ssh, it makes the whole recording for the other end, and does not return. */
struct error *record_begin(struct record_options *options, const struct remote_options *remote,
                           struct invocation *invocation, struct any_recorder *recorder) MUST_CHECK;

/* record_begin(), and then the whole recording, into profile.sear unless the options name a file. */
struct error *record_to_file(struct record_options *options, const struct remote_options *remote,
                             struct invocation *invocation, struct any_recorder *recorder) MUST_CHECK;

/* Prints `error`, if any, without delay, and destroys it. Then waits for the command, sets the exit status and destroys
 * the recorder. */
void record_end(struct any_recorder recorder, struct error *error, struct invocation *invocation);

/* Starts the text of a report on stderr about the recording in `files[0]`, and gives its options. */
struct report_options record_begin_summary(const char *const *files, struct buffer *text);
