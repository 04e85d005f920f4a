#include "http/server/api/filter.h"
#include "http/server/api/handlers.h"

#define API "/api/v1"
#define SIDE(s) " " s ".id " s ".service " s ".label " s ".agent " s ".schedule " s ".from " s ".to " s ".flagged"

enum {
    PUBLIC = 0,
    READERS = ROLE_ADMIN | ROLE_READ,
    PEOPLE = ROLE_ADMIN | ROLE_READ | ROLE_UPLOAD,
    UPLOADERS = ROLE_ADMIN | ROLE_UPLOAD | ROLE_AGENT,
};

const struct route routes[] = {
    {"GET", "/healthz", PUBLIC, handle_health, ""},
    {"GET", "/metrics", READERS, handle_metrics, ""},
    {"GET", "/signin", PUBLIC, handle_page},
    {"POST", "/signin", PUBLIC, handle_sign_in, ""},
    {"POST", "/signout", PEOPLE, handle_sign_out, ""},

    {"GET", "/", READERS, handle_page},
    {"GET", "/compare", READERS, handle_page},
    {"GET", "/function", READERS, handle_page},
    {"GET", "/agents", READERS, handle_page},
    {"GET", "/schedules", READERS, handle_page},
    {"GET", "/tokens", ROLE_ADMIN, handle_page},
    {"GET", "/upload", ROLE_ADMIN | ROLE_UPLOAD, handle_page},
    {"GET", "/profiles/{id}", READERS, handle_viewer_page, NULL, QUEUE_QUERY},
    {"GET", "/merged", READERS, handle_viewer_page, NULL, QUEUE_QUERY},
    {"GET", "/diff", READERS, handle_diff_page, NULL, QUEUE_QUERY},

    {"GET", API "/openapi.json", PEOPLE | ROLE_AGENT, handle_openapi, ""},
    {"GET", API "/profiles", READERS, handle_profile_list, FILTER_PARAMETERS " limit cursor"},
    {"POST", API "/profiles", UPLOADERS, handle_upload, "service label name format time source schedule", QUEUE_UPLOAD},
    {"GET", API "/profiles/{id}", READERS, handle_profile, ""},
    {"DELETE", API "/profiles/{id}", ROLE_ADMIN, handle_profile_delete, ""},
    {"GET", API "/profiles/{id}/data", READERS, handle_download, "format metric", QUEUE_QUERY},
    {"GET", API "/merged", READERS, handle_download, FILTER_PARAMETERS " format metric", QUEUE_QUERY},
    {"GET", API "/comparison", READERS, handle_comparison, FILTER_PARAMETERS SIDE("base") SIDE("new") " metric",
     QUEUE_QUERY},
    {"GET", API "/function", READERS, handle_function, FILTER_PARAMETERS " name metric", QUEUE_QUERY},
    {"GET", API "/series", READERS, handle_series, FILTER_PARAMETERS " points"},
    {"GET", API "/services", READERS, handle_services, ""},

    {"GET", API "/tokens", ROLE_ADMIN, handle_token_list, ""},
    {"POST", API "/tokens", ROLE_ADMIN, handle_token_new, ""},
    {"DELETE", API "/tokens/{name}", ROLE_ADMIN, handle_token_revoke, ""},
    {"GET", API "/agents", READERS, handle_agent_list, ""},
    {"POST", API "/agents", ROLE_ADMIN, handle_agent_new, ""},
    {"DELETE", API "/agents/{name}", ROLE_ADMIN, handle_agent_revoke, ""},
    {"GET", API "/schedules", READERS, handle_schedule_list, ""},
    {"POST", API "/schedules", ROLE_ADMIN, handle_schedule_new, ""},
    {"DELETE", API "/schedules/{name}", ROLE_ADMIN, handle_schedule_delete, ""},
    {"POST", API "/poll", ROLE_AGENT, handle_poll, ""},
    {0},
};
