/* What the threads of `sear server` share. */
#pragma once

#include "options/service_settings.h"
#include "server/api/statistics.h"
#include "server/http/rate_limit.h"
#include "server/store/store.h"
#include "server/work/sandbox.h"

struct server {
    const struct server_settings *settings;
    struct store store;
    struct sandbox sandbox;
    char *url; /* --public-url, or else where it listens; without a final slash */
    struct rate_limit by_token, failures_by_address;
    struct statistics statistics;
    struct background *background;
};
