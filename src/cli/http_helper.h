/* Handing a command over to sear-http, the executable beside sear that links the HTTP libraries. */
#pragma once

#include "options/command.h"

bool http_helper_exists(void);

/* Replaces this process with the helper. `arguments` ends with NULL. Descriptors without FD_CLOEXEC carry over.
 * Returns only on failure. */
struct error *http_helper_exec(const char *service, const char *const *arguments) MUST_CHECK;

/* Runs a command of options/services/. The helper parses the same options again. */
command_runner http_helper_forward;
