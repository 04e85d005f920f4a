/* The timeline's tracks of threads. */
#include "methods.h"
#include "query/waits/waits.h"

enum { MAX_CELLS = 1 << 24 };

/* A track is "all", "thread:ID" or "process:PID". */
static bool track_has(struct slice track, const struct profile *profile, thread_id thread)
{
    struct slice kind;
    uint64_t number;
    if (!slice_split(&track, ':', &kind) || !slice_to_u64(track, 10, &number))
        return true;
    return number == (slice_is(kind, "thread") ? thread : profile->threads.items[thread].pid);
}

/* For each track of the request, the sums over its threads. `fill` gives each thread `depth` values in a bucket. */
static void write_tracks(const struct query *query, const struct request *request, __typeof__(query_timeline) *fill,
                         size_t depth, struct json *json)
{
    const struct profile *profile = query->profile;
    int64_t from_ns = (int64_t)request_number(request, "from");
    int64_t to_ns = MAX((int64_t)request_number(request, "to"), from_ns + 1);
    size_t buckets = request_count(request, "buckets", MAX_BUCKETS);
    buckets = MAX(MIN(buckets, MAX_CELLS / depth / profile->threads.count), 1);
    size_t count = buckets * depth, cells = profile->threads.count * count;
    AUTO_FREE double *values = memory_new_array(double, cells);
    fill(query, from_ns, to_ns, buckets, values);

    AUTO_FREE double *sums = memory_new_array(double, count);
    struct request rest = *request;
    json_begin_object(json, "tracks");
    for (const char *track; (track = request_next(&rest, "tracks"));) {
        memset(sums, 0, count * sizeof(*sums));
        for (thread_id thread = 0; thread < profile->threads.count; thread++) {
            if (!track_has(slice_from_string(track), profile, thread))
                continue;
            for (size_t i = 0; i < count; i++)
                sums[i] += values[thread * count + i];
        }
        json_begin_array(json, track);
        for (size_t i = 0; i < count; i++)
            json_integer(json, NULL, (int64_t)(sums[i] + 0.5));
        json_end_array(json);
    }
    json_end_object(json);
}

struct error *answer_activity(struct result *result, const struct request *request, struct json *json)
{
    write_tracks(result->query, request, query_timeline, 1, json);
    return NULL;
}

struct error *answer_wait_states(struct result *result, const struct request *request, struct json *json)
{
    write_tracks(result->query, request, query_thread_waits, THREAD_STATE_COUNT, json);
    return NULL;
}
