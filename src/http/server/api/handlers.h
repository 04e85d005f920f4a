/* The handlers of routes.c, by the file that has them. */
#pragma once

#include "http/server/api/request.h"

/* access.c */
handler handle_sign_in, handle_sign_out;

/* pages.c */
handler handle_page;

/* health.c */
handler handle_health, handle_metrics, handle_openapi;

/* upload.c */
handler handle_upload;

/* profiles.c */
handler handle_profile_list, handle_profile, handle_profile_delete, handle_services, handle_series;

/* views.c */
handler handle_viewer_page, handle_download, handle_function;

/* comparison.c */
handler handle_comparison, handle_diff_page;

/* tokens.c */
handler handle_token_list, handle_token_new, handle_token_revoke, handle_agent_list, handle_agent_new,
    handle_agent_revoke;

/* schedules.c */
handler handle_schedule_list, handle_schedule_new, handle_schedule_delete, handle_poll;
