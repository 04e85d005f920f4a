#include "record/engines/perf/engine.h"
#include "record/engines/perf/task_feed.h"

struct task_follower {
    struct recording *recording;
    struct ring_set rings;
    struct attachment attachment;
    struct task_feed tasks;
};

static struct error *create(struct recording *recording, void **state)
{
    struct task_follower *follower = *state = memory_new(struct task_follower);
    follower->recording = recording;
    return NULL;
}

static void destroy(void *state)
{
    struct task_follower *follower = state;
    attachment_close(&follower->attachment);
    ring_set_close(&follower->rings);
    task_feed_deinit(&follower->tasks);
    memory_free(follower);
}

static struct error *open_events(void *state)
{
    struct task_follower *follower = state;
    struct recording *recording = follower->recording;
    TRY(ring_set_open(&follower->rings, &recording->cpus, 0, false));
    TRY(event_layout_choose(&follower->attachment.layout, recording,
                            (struct event_needs){.may_use_whole_cpus = event_layout_may_use_whole_cpus(recording)}));
    ring_set_arrange(&follower->rings, &follower->attachment.layout, false);
    struct event_plan plans[TASK_FEED_MAX_PLANS];
    task_feed_init(&follower->tasks, recording, &follower->rings, &follower->attachment, false, plans);
    /* The second plan is for CPU time. */
    return attachment_open(&follower->attachment, recording, plans, 1);
}

static struct error *attach(void *state)
{
    struct task_follower *follower = state;
    if (follower->recording->target.kind != TARGET_COMMAND)
        TRY(open_events(follower));
    return task_feed_start(&follower->tasks);
}

const struct source_type task_engine = {
    .name = "trace",
    .takes_no_samples = true,
    .create = create,
    .before_fork = open_events,
    .attach = attach,
    .destroy = destroy,
};
