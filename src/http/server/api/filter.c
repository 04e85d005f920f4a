#include "http/server/api/filter.h"

#include "http/common/timestamp.h"

enum { RANGE_LIMIT = 20000, LIST_PARAMETER_LIMIT = 250 };

static struct error *apply(struct profile_filter *filter, struct slice name, const char *value)
{
    if (slice_is(name, "from") || slice_is(name, "to"))
        return timestamp_parse(value, slice_is(name, "from") ? &filter->from_ms : &filter->to_ms);
    if (slice_is(name, "label") && !strchr(value, '='))
        return http_error(400, "'%s' is not KEY=VALUE", value);
    if (slice_is(name, "flagged") && strcmp(value, "true") != 0)
        return http_error(400, "it takes only 'true'");
    if (slice_is(name, "id"))
        vector_push(&filter->ids, value);
    else if (slice_is(name, "label"))
        vector_push(&filter->labels, value);
    else if (slice_is(name, "service"))
        filter->service = value;
    else if (slice_is(name, "agent"))
        filter->agent = value;
    else if (slice_is(name, "schedule"))
        filter->schedule = value;
    else if (slice_is(name, "flagged"))
        filter->only_flagged = true;
    if (filter->ids.count + filter->labels.count > LIST_PARAMETER_LIMIT)
        return http_error(400, "there are more ids and labels than the limit of %d", LIST_PARAMETER_LIMIT);
    return NULL;
}

static struct error *apply_all(const struct api_request *request, const char *prefix, struct profile_filter *filter)
{
    vector_for_each (parameter, &request->exchange->parameters) {
        struct slice name = slice_from_string(parameter->name);
        if (slice_starts_with(name, prefix))
            TRY(error_wrap(apply(filter, slice_skip(name, strlen(prefix)), parameter->value), "%s", parameter->name));
    }
    return NULL;
}

struct error *filter_read(const struct api_request *request, const char *prefix, struct profile_filter *filter)
{
    TRY(apply_all(request, "", filter));
    return *prefix ? apply_all(request, prefix, filter) : NULL;
}

struct error *filter_choose(struct api_request *request, const char *prefix, profile_list *profiles)
{
    CLEANUP(profile_filter_deinit) struct profile_filter filter = {0};
    TRY(filter_read(request, prefix, &filter));
    TRY(profiles_list(&request->server->store, &filter, RANGE_LIMIT + 1, profiles));
    if (!profiles->count)
        return http_error(404, "no profile matches%s%.*s", *prefix ? " on the side " : "", (int)strcspn(prefix, "."),
                          prefix);
    if (profiles->count > RANGE_LIMIT)
        return error_advise(http_error(422, "more profiles match than the limit of %d for one query", RANGE_LIMIT),
                            "Choose a shorter time, one service, or a label.");
    return NULL;
}

struct error *filter_choose_rollups(struct api_request *request, range_part_list *parts)
{
    CLEANUP(profile_filter_deinit) struct profile_filter filter = {0};
    TRY(filter_read(request, "", &filter));
    if (!filter.service || filter.ids.count || filter.labels.count || filter.agent || filter.schedule ||
        filter.only_flagged)
        return NULL;
    struct service_range range = {filter.service, filter.from_ms, filter.to_ms ?: INT64_MAX};
    TRY(rollups_cover(request->server->store.catalog, range, DAY_MS, RANGE_LIMIT, parts));
    bool helps = false;
    vector_for_each (part, parts)
        helps |= part->profiles > 1;
    if (!helps || parts->count > RANGE_LIMIT)
        parts->count = 0;
    return NULL;
}

struct error *filter_find_subject(struct api_request *request, profile_list *profiles)
{
    TRY(profiles_find(&request->server->store, request->subject, profiles));
    if (profiles->count)
        return NULL;
    return error_advise(http_error(404, "there is no such profile"), "It may have been deleted, or have expired.");
}

void profile_write_json(struct api_request *request, const struct stored_profile *profile)
{
    struct exchange *exchange = request->exchange;
    record_write_json(&exchange->json, &stored_profile_type, profile);
    json_string(&exchange->json, "url", request_link(request, exchange_printf(exchange, "/profiles/%s", profile->id)));
}
