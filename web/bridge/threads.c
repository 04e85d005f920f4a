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

/* The buckets that a request asks for, each with `depth` values for every thread. */
struct track_grid {
    int64_t from_ns, to_ns;
    size_t buckets, depth;
    double *values;
};

static struct track_grid grid_create(const struct profile *profile, const struct request *request, size_t depth)
{
    struct track_grid grid = {.from_ns = (int64_t)request_number(request, "from"), .depth = depth};
    grid.to_ns = MAX((int64_t)request_number(request, "to"), grid.from_ns + 1);
    grid.buckets = request_count(request, "buckets", MAX_BUCKETS);
    grid.buckets = MAX(MIN(grid.buckets, MAX_CELLS / depth / profile->threads.count), 1);
    size_t count = profile->threads.count * grid.buckets * depth;
    grid.values = memory_new_array(double, count);
    return grid;
}

/* For each track of the request, the sums over its threads. */
static void write_tracks(const struct profile *profile, const struct request *request, const struct track_grid *grid,
                         struct json *json)
{
    size_t count = grid->buckets * grid->depth;
    AUTO_FREE double *sums = memory_new_array(double, count);
    const char *key, *track;
    json_begin_object(json, "tracks");
    for (struct slice rest = request->pairs; request_next(&rest, &key, &track);) {
        if (strcmp(key, "tracks") != 0)
            continue;
        memset(sums, 0, count * sizeof(*sums));
        for (thread_id thread = 0; thread < profile->threads.count; thread++) {
            if (!track_has(slice_from_string(track), profile, thread))
                continue;
            for (size_t i = 0; i < count; i++)
                sums[i] += grid->values[thread * count + i];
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
    struct track_grid grid = grid_create(result->query->profile, request, 1);
    query_timeline(result->query, grid.from_ns, grid.to_ns, grid.buckets, grid.values);
    write_tracks(result->query->profile, request, &grid, json);
    memory_free(grid.values);
    return NULL;
}

struct error *answer_wait_states(struct result *result, const struct request *request, struct json *json)
{
    struct track_grid grid = grid_create(result->query->profile, request, THREAD_STATE_COUNT);
    query_thread_waits(result->query, grid.from_ns, grid.to_ns, grid.buckets, grid.values);
    write_tracks(result->query->profile, request, &grid, json);
    memory_free(grid.values);
    return NULL;
}
