/* Building a roll-up; see store/rollups.h. */
#include "formats/io/sear_file.h"
#include "http/common/timestamp.h"
#include "http/server/core/background.h"
#include "http/server/store/rollups.h"
#include "http/server/tasks/feed.h"

enum {
    BATCH = 250, /* blobs for one task, so that an hour of any size stays within the limit on time */
    ATTEMPT_LIMIT = 8,
};

static struct error *write_sum(struct buffer *out)
{
    struct profile *profile;
    TRY(feed_merge(&profile));
    sear_file_encode(profile, out);
    return NULL;
}

/* `sum` is of the newer parts, so it goes first. */
static struct error *add_batch(struct server *server, const string_vector *keys, struct buffer *sum)
{
    CLEANUP(task_deinit) struct sandbox_task task = TASK_NONE;
    TRY(task_start(&server->sandbox, write_sum, &task));
    if (sum->size)
        task_send(&task, buffer_slice(sum));
    TRY(feed_blobs(&task, &server->store, keys));
    sum->size = 0;
    return task_receive(&task, sum);
}

static struct error *add_parts(struct server *server, const struct job *job, const range_part_list *parts,
                               struct buffer *sum)
{
    for (size_t done = 0; done < parts->count;) {
        int64_t lease_ms = server->sandbox.limits.time_ns / NS_PER_MS + ROLLUP_SETTLE_MS;
        if (done)
            TRY(job_postpone(server->store.catalog, job, timestamp_now_ms() + lease_ms));
        CLEANUP(vector_deinit) string_vector keys = {0};
        while (keys.count < BATCH && done < parts->count)
            vector_push(&keys, parts->items[done++].blob_key);
        TRY(add_batch(server, &keys, sum));
    }
    return NULL;
}

struct error *roll_up(struct server *server, const struct job *job)
{
    CLEANUP(record_list_deinit) rollup_list found = {0};
    TRY(rollups_find(server->store.catalog, job, &found));
    if (!found.count)
        return job_drop(server->store.catalog, job);
    const struct rollup *rollup = found.items;
    struct service_range range = {rollup->service, rollup->start_ms, rollup->start_ms + rollup->span_ms};
    CLEANUP(record_list_deinit) range_part_list parts = {0};
    TRY(rollups_cover(server->store.catalog, range, rollup->span_ms == DAY_MS ? HOUR_MS : 0, INT32_MAX, &parts));
    int64_t profiles = 0;
    vector_for_each (part, &parts)
        profiles += part->profiles;

    /* One part needs no roll-up. Parts that time and again cannot be merged get none, and queries read them. */
    CLEANUP(buffer_deinit) struct buffer sum = {0};
    struct error *error = parts.count > 1 ? add_parts(server, job, &parts, &sum) : NULL;
    if (error && (error->kind != ERROR_BAD_INPUT || job->attempts < ATTEMPT_LIMIT))
        return error;
    struct slice content = error ? SLICE("") : buffer_slice(&sum);
    error_destroy(error);
    return rollups_save(&server->store, job, rollup, profiles, content);
}
