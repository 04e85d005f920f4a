/* --ssh, for the commands that can run on another machine. */
#pragma once

#include "options/command.h"
#include "remote/remote_recorder.h"

/* Groups over a `struct remote_options`: for a command that records, and --ssh alone. */
extern const struct option_spec ssh_recording_options[];
extern const struct option_spec ssh_options[];

/* Whether the command is for a host to run. The host's sear parses the same options, and there it is not. */
bool ssh_is_wanted(const struct remote_options *remote);

/* Runs a command that records nothing on the host, and sets the exit status. */
struct error *ssh_run_command(const struct remote_options *remote, struct invocation *invocation) MUST_CHECK;

/* On the host: serves the sear that has started this one. `name` is the value of its option. */
struct error *ssh_serve(const char *name) MUST_CHECK;
