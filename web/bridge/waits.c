/* Where threads waited, and for which locks. */
#include "methods.h"
#include "query/waits/locks.h"

enum { SHOWN_SITES = 8, SHOWN_STACKS = 50 };

static void write_frame(const struct query *query, const struct request *request, struct wait_frame frame,
                        struct json *json)
{
    json_integer(json, "function", frame.function);
    json_string(json, "name", shown_name(query, request, frame.function));
    json_string(json, "kind", frame_kind_name(query_function_kind(query, frame.function)));
    json_bool(json, "inlined", frame.inlined);
    json_slice(json, "file", profile_slice(query->profile, frame.file));
    json_integer(json, "line", frame.line);
}

/* Without code of the user's own, the place is the leaf. */
static void write_place(const struct query *query, const struct request *request, struct wait_place place,
                        struct json *json)
{
    json_begin_object(json, "place");
    function_id function = place.function ? place.function : place.callee;
    write_frame(query, request, (struct wait_frame){function, place.file, place.line}, json);
    json_string(json, "callee", place.function && place.callee ? query_function_short_name(query, place.callee) : "");
    json_end_object(json);
}

static void write_sites(const struct query *query, const struct request *request, const char *key,
                        const wait_sites *sites, struct json *json)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < MIN(sites->count, SHOWN_SITES); i++) {
        const struct wait_site *site = &sites->items[i];
        json_begin_object(json, NULL);
        write_place(query, request, site->place, json);
        json_integer(json, "wait", site->wait_ns);
        json_string(json, "pool", site->pool);
        json_string(json, "class", wait_class_name(site->facts.class));
        json_slice(json, "fileKind", profile_slice(query->profile, site->facts.file_kind));
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *answer_waits(struct result *result, const struct request *request, struct json *json)
{
    CLEANUP(wait_summary_deinit) struct wait_summary summary = {0};
    query_wait_summary(result->query, &summary);
    int64_t active_ns = 0, idle_ns = 0;
    json_begin_object(json, "classes");
    for (enum wait_class class = 0; class < WAIT_CLASS_COUNT; class ++) {
        json_integer(json, wait_class_name(class), summary.active_ns[class]);
        active_ns += summary.active_ns[class];
        idle_ns += summary.idle_ns[class];
    }
    json_end_object(json);
    json_integer(json, "activeTotal", active_ns);
    json_integer(json, "idleTotal", idle_ns);
    write_sites(result->query, request, "active", &summary.active, json);
    write_sites(result->query, request, "idle", &summary.idle, json);
    return NULL;
}

static void write_deadlock(const struct query *query, const struct request *request, const struct deadlock *deadlock,
                           struct json *json)
{
    json_begin_object(json, NULL);
    json_integer(json, "start", deadlock->start_ns);
    json_integer(json, "duration", deadlock->duration_ns);
    json_begin_array(json, "links");
    vector_for_each (link, &deadlock->links) {
        const struct thread *thread = &query->profile->threads.items[link->thread];
        json_begin_object(json, NULL);
        json_slice(json, "thread", profile_slice(query->profile, thread->name));
        json_integer(json, "tid", thread->tid);
        json_slice(json, "lock", profile_slice(query->profile, link->lock));
        write_place(query, request, link->place, json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

struct error *answer_locks(struct result *result, const struct request *request, struct json *json)
{
    const struct profile *profile = result->query->profile;
    const struct lock_table *table = result_locks(result);
    int64_t total = 0;
    vector_for_each (lock, &table->locks)
        total += lock->is_idle ? 0 : lock->wait_ns;
    json_integer(json, "total", total);
    struct row_window window = begin_rows(request, table->locks.count, json);
    for (size_t i = window.first; i < window.end; i++) {
        const struct lock *lock = &table->locks.items[i];
        json_begin_object(json, NULL);
        json_slice(json, "name", profile_slice(profile, lock->name));
        json_slice(json, "kind", profile_slice(profile, lock->kind));
        json_bool(json, "idle", lock->is_idle);
        json_integer(json, "wait", lock->wait_ns);
        json_integer(json, "longest", lock->longest_ns);
        json_unsigned(json, "count", lock->count);
        json_string(json, "pool", lock->pool);
        json_integer(json, "threadCount", lock->thread_count);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "deadlocks");
    vector_for_each (deadlock, &table->deadlocks)
        write_deadlock(result->query, request, deadlock, json);
    json_end_array(json);
    return NULL;
}

static void write_stacks(const struct query *query, const struct request *request, const char *key,
                         const lock_stacks *stacks, struct json *json)
{
    CLEANUP(vector_deinit) wait_frames frames = {0};
    json_begin_array(json, key);
    for (size_t i = 0; i < MIN(stacks->count, SHOWN_STACKS); i++) {
        const struct lock_stack *stack = &stacks->items[i];
        json_begin_object(json, NULL);
        write_place(query, request, stack->place, json);
        json_integer(json, "wait", stack->wait_ns);
        json_slice(json, "state", profile_slice(query->profile, stack->state));
        query_wait_frames(query, stack->stack, &frames);
        json_begin_array(json, "frames");
        vector_for_each (frame, &frames) {
            json_begin_object(json, NULL);
            write_frame(query, request, *frame, json);
            json_end_object(json);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *answer_lock(struct result *result, const struct request *request, struct json *json)
{
    const struct lock_table *table = result_locks(result);
    size_t index = request_count(request, "index", UINT32_MAX);
    const struct lock *lock = index < table->locks.count ? &table->locks.items[index] : &(struct lock){0};
    json_slice(json, "name", profile_slice(result->query->profile, lock->name));
    json_slice(json, "kind", profile_slice(result->query->profile, lock->kind));
    json_integer(json, "wait", lock->wait_ns);
    write_stacks(result->query, request, "waiters", &lock->waiters, json);
    write_stacks(result->query, request, "holders", &lock->holders, json);
    return NULL;
}
