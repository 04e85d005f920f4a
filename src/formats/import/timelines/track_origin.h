/* The member "sear" that our JSON exporters add to each track: its true metric and thread. */
#pragma once

#include "formats/import/json/json_value.h"
#include "profile/profile.h"

/* The metric is NULL where `track` has no such member. It is timed only if it was, and the format `has_times`. */
struct error *track_origin_metric(struct profile *profile, const struct json_value *track, bool has_times,
                                  struct metric **metric) MUST_CHECK;

thread_id track_origin_thread(struct profile *profile, const struct json_value *track);
