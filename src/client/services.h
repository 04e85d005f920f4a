/* The commands that only talk to a server. Their settings are in options/service_settings.h. */
#pragma once

#include "options/command.h"

struct error *upload_run(struct invocation *invocation) MUST_CHECK;
struct error *schedule_run(struct invocation *invocation) MUST_CHECK;

/* `sear server token ...` */
struct error *token_run(struct invocation *invocation) MUST_CHECK;

/* `sear agent`, but for `run`. */
struct error *agent_manage(struct invocation *invocation) MUST_CHECK;
