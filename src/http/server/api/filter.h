/* Choosing profiles by a request's parameters. */
#pragma once

#include "http/server/api/request.h"
#include "http/server/store/profiles.h"
#include "http/server/store/rollups.h"

#define FILTER_PARAMETERS "id service label agent schedule from to flagged"

/* Reads those parameters, and then the same with `prefix` before their names, such as "base.". */
struct error *filter_read(const struct api_request *request, const char *prefix, struct profile_filter *filter)
    MUST_CHECK;

/* The profiles that such a filter chooses, the newest first. None, or more than one query may read, is an error. */
struct error *filter_choose(struct api_request *request, const char *prefix, profile_list *profiles) MUST_CHECK;

/* The profile whose id is in the path. */
struct error *filter_find_subject(struct api_request *request, profile_list *profiles) MUST_CHECK;

/* Writes a profile and its link into an open object. */
void profile_write_json(struct api_request *request, const struct stored_profile *profile);

/* Where the filter is one service and a time, and roll-ups help: the blobs that stand for its profiles. Else none. */
struct error *filter_choose_rollups(struct api_request *request, range_part_list *parts) MUST_CHECK;
