/* What sear-http can do. sear starts it as `sear-http SERVICE OPTIONS...`; see cli/http_helper.h. */
#pragma once

#include "options/command.h"

/* The second half of `sear view`: serves the page in --page-fd until a signal ends it. */
struct error *view_service_run(char **arguments) MUST_CHECK;

/* `sear server` */
struct error *server_run(struct invocation *invocation) MUST_CHECK;

/* Runs `sear server`, `upload`, `agent` or `schedule`. False if the first argument is none of those. */
bool forwarded_command_run(char **arguments, int *status);
