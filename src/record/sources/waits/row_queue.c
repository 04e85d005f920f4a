#include "record/sources/waits/row_queue.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buffer.h"
#include "profile/builder.h"

void row_queue_init(struct row_queue *queue, struct profile *profile, uint32_t metric_flags)
{
    struct metric *metric = profile_intern_metric(profile, SLICE(METRIC_NAME_WAIT), SLICE(UNIT_NANOSECONDS),
                                                  METRIC_TIMED | METRIC_INTERVALS | metric_flags);
    *queue = (struct row_queue){profile, metric, {profile}};
}

void row_queue_deinit(struct row_queue *queue)
{
    classifier_deinit(&queue->classifier);
    vector_deinit(&queue->pending);
}

static bool is_ready(const struct row_queue *queue, const struct pending_wait *wait)
{
    const struct wait_cause *cause = &wait->cause, *holder = &wait->holding.cause;
    return (!cause->variable || cause->variable->is_resolved) &&
           classifier_is_ready(&queue->classifier, &cause->call, cause->stack) &&
           classifier_is_ready(&queue->classifier, &holder->call, holder->stack);
}

/* Without types, a name ends in an offset, which must be the same for both words of a pair. */
static string_id move_name_back(struct profile *profile, string_id name, uint64_t distance)
{
    struct slice text = profile_slice(profile, name);
    const char *plus = distance ? slice_find_last(text, '+') : NULL;
    uint64_t offset;
    if (!plus || !slice_to_u64(slice_skip(slice_between(plus, text.data + text.size), strlen("+0x")), 16, &offset) ||
        offset < distance)
        return name;
    AUTO_FREE char *moved = string_printf("%.*s+0x%" PRIx64, (int)(plus - text.data), text.data, offset - distance);
    return profile_intern_string(profile, moved);
}

static void name_lock(struct profile *profile, const struct wait_cause *cause, struct wait_kind kind,
                      struct wait_facts *facts)
{
    const struct tracked_variable *variable = cause->variable;
    uint64_t address = variable ? variable->address : cause->call.arguments[0];
    facts->lock_address = kind.has_word_pair ? address & -(uint64_t)sizeof(uint64_t) : address;
    facts->lock_kind = profile_intern_string(profile, kind.lock_kind);
    if (variable && variable->name) {
        facts->lock = move_name_back(profile, variable->name, address - facts->lock_address);
        return;
    }
    char name[128];
    snprintf(name, sizeof name, "%s %.80s%s0x%" PRIx64, kind.lock_kind,
             variable ? profile_text(profile, profile->modules.items[variable->module].name) : "", variable ? "+" : "",
             facts->lock_address);
    facts->lock = profile_intern_string(profile, name);
}

static void describe_holder(struct row_queue *queue, const struct holding *holding, struct wait_facts *facts)
{
    const struct wait_cause *cause = &holding->cause;
    facts->holder = holding->thread;
    facts->holder_stack = cause->stack;
    facts->is_deadlocked = holding->is_deadlocked;
    const char *state = holding->is_releaser ? "unlocking" : "running";
    if (holding->state == HOLDER_RUNNABLE)
        state = wait_class_name(WAIT_PREEMPTED);
    else if (holding->state == HOLDER_BLOCKED)
        state = wait_class_name(classify_wait(&queue->classifier, &cause->call, cause->stack).class);
    facts->holder_state = profile_intern_string(queue->profile, state);
}

static struct wait_facts find_facts(struct row_queue *queue, const struct pending_wait *wait)
{
    static const char *const file_kinds[FILE_KIND_COUNT] = {NULL,   "file",   "pipe",     "tcp",    "udp",
                                                            "unix", "socket", "terminal", "device", "event"};
    if (wait->is_preempted)
        return (struct wait_facts){WAIT_PREEMPTED};
    const struct wait_cause *cause = &wait->cause;
    struct wait_kind kind = classify_wait(&queue->classifier, &cause->call, cause->stack);
    struct wait_facts facts = {
        .class = kind.class,
        .is_idle = kind.is_idle,
        .call = profile_intern_string(queue->profile, waiting_call_of(&cause->call).name),
        .file_kind = profile_intern_string(queue->profile, file_kinds[cause->call.file_kind]),
        .file = cause->file,
        .waker = wait->waker,
    };
    if (kind.lock_kind)
        name_lock(queue->profile, cause, kind, &facts);
    if (wait->holding.thread && (wait->holding.is_releaser ? kind.is_held : kind.has_owner))
        describe_holder(queue, &wait->holding, &facts);
    return facts;
}

static void write_row(struct row_queue *queue, const struct pending_wait *wait)
{
    struct wait_facts facts = find_facts(queue, wait);
    struct row row = wait->row;
    row.stack = wait->cause.stack;
    row.labels = wait_facts_intern(queue->profile, &facts);
    error_destroy(metric_append(queue->metric, row)); /* fails only past 292 years */
}

void row_queue_add(struct row_queue *queue, const struct pending_wait *wait)
{
    if (wait->row.value <= 0)
        return;
    if (!queue->pending.count && is_ready(queue, wait))
        write_row(queue, wait);
    else
        vector_push(&queue->pending, *wait);
}

void row_queue_flush(struct row_queue *queue)
{
    size_t done = 0;
    while (done < queue->pending.count && is_ready(queue, &queue->pending.items[done]))
        write_row(queue, &queue->pending.items[done++]);
    vector_remove(&queue->pending, 0, done);
}
