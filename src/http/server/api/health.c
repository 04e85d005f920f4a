/* What the server says about itself. */
#include "http/common/timestamp.h"
#include "http/server/api/handlers.h"
#include "http/server/store/profiles.h"

extern const char openapi_text[];

static struct error *count(struct api_request *request, const char *query, struct sql_values values, int64_t *result)
{
    return database_read(request->server->store.catalog, query, values, sql_integer_reader(result));
}

/* Anyone may ask, so the cause is not told. */
struct error *handle_health(struct api_request *request)
{
    int64_t versions;
    struct error *error = count(request, "SELECT COUNT(*) FROM schema_versions", SQL_NO_VALUES, &versions);
    if (error) {
        error_destroy(error);
        return store_unavailable("the catalog does not answer");
    }
    json_string(exchange_begin_json(request->exchange, 200), "status", "ok");
    return exchange_end_json(request->exchange);
}

struct error *handle_metrics(struct api_request *request)
{
    struct store_usage usage;
    int64_t online, failing, due;
    struct sql_values now = SQL_VALUES(SQL_INTEGER(timestamp_now_ms()));
    TRY(profiles_usage(&request->server->store, &usage));
    TRY(count(request, "SELECT COUNT(*) FROM sightings WHERE seen_ms + 3 * poll_ms + 2000 > $1", now, &online));
    TRY(count(request, "SELECT COUNT(DISTINCT schedule) FROM runs WHERE error <> ''", SQL_NO_VALUES, &failing));
    TRY(count(request, "SELECT COUNT(*) FROM jobs WHERE due_ms <= $1", now, &due));

    struct buffer *out = &request->exchange->response;
    exchange_respond(request->exchange, 200, "text/plain; version=0.0.4; charset=utf-8");
    statistics_write_value(out, "sear_profiles", "gauge", "Profiles in the store.", usage.profiles);
    statistics_write_value(out, "sear_profile_bytes", "gauge", "Their size.", usage.bytes);
    statistics_write_value(out, "sear_agents_online", "gauge", "Hosts whose agent has missed under three polls.",
                           online);
    statistics_write_value(out, "sear_schedules_failing", "gauge", "Schedules whose last run on a host failed.",
                           failing);
    statistics_write_value(out, "sear_jobs_due", "gauge", "Background work that waits for its turn.", due);
    statistics_write(&request->server->statistics, out);
    return NULL;
}

struct error *handle_openapi(struct api_request *request)
{
    exchange_respond(request->exchange, 200, "application/json");
    buffer_append_string(&request->exchange->response, openapi_text);
    return NULL;
}
