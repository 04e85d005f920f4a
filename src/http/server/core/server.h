/* What the threads of `sear server` share. */
#pragma once

#include "http/server/core/rate_limit.h"
#include "http/server/core/statistics.h"
#include "http/server/store/store.h"
#include "http/server/tasks/sandbox.h"
#include "options/services/settings.h"

struct server {
    const struct server_settings *settings;
    struct store store;
    struct sandbox sandbox;
    char *url; /* --public-url, or else where it listens; without a final slash */
    struct rate_limit by_token, failures_by_address;
    struct statistics statistics;
    struct background *background;
};
