#include "record/sources/trace/aggregator.h"

#include "profile/builder.h"
#include "profile/calls.h"
#include "profile/zone.h"
#include "query/numeric/arrays.h"
#include "record/sources/trace/syscalls.h"

_Static_assert((int)SUM_SIZED == CALL_SIZED && (int)SUM_UNFINISHED == CALL_UNFINISHED &&
                   (int)SUM_NESTED == CALL_NESTED && (int)SUM_INSTANT == CALL_INSTANT,
               "a sum's flags are stored as they are");
_Static_assert(sizeof(struct stack_detail) <= sizeof(((struct ring_sample *)0)->details), "it must fit a sample");

void call_aggregator_init(struct call_aggregator *aggregator, const struct recording *recording,
                          const struct probe_set *probes)
{
    struct profile *profile = aggregator->profile = aggregator->files.profile = recording->profile;
    const struct trace_options *options = recording->options->trace;
    aggregator->probes = probes;
    aggregator->binned_argument = options->binned_argument;
    bool has_syscalls = probes->has_type[PROBE_SYSCALL], is_sampled = trace_options_need_samples(options);
    aggregator->metrics[MEASURE_COUNT] =
        profile_intern_metric(profile, SLICE(METRIC_NAME_CALLS), SLICE(UNIT_COUNT),
                              METRIC_TIMED | (is_sampled || has_syscalls ? 0 : METRIC_DEFAULT));
    if (has_syscalls || is_sampled)
        aggregator->metrics[MEASURE_TIME] =
            profile_intern_metric(profile, SLICE(METRIC_NAME_CALL_TIME), SLICE(UNIT_NANOSECONDS),
                                  METRIC_TIMED | (is_sampled ? 0 : METRIC_DEFAULT));
    if (has_syscalls)
        aggregator->metrics[MEASURE_BYTES] =
            profile_intern_metric(profile, SLICE(METRIC_NAME_CALL_BYTES), SLICE(UNIT_BYTES), METRIC_TIMED);
}

void call_aggregator_deinit(struct call_aggregator *aggregator)
{
    u64_map_deinit(&aggregator->files.known);
    vector_deinit(&aggregator->threads);
    vector_deinit(&aggregator->stacked);
}

void call_aggregator_add_thread(struct call_aggregator *aggregator, uint32_t serial, thread_id thread)
{
    vector_resize(&aggregator->threads, MAX(aggregator->threads.count, (size_t)serial + 1));
    aggregator->threads.items[serial] = thread;
}

thread_id call_aggregator_thread(const struct call_aggregator *aggregator, uint32_t serial)
{
    return serial < aggregator->threads.count ? aggregator->threads.items[serial] : 0;
}

static const struct probe_ids *ids_of(struct call_aggregator *aggregator, uint16_t number)
{
    struct probe_ids *ids = &aggregator->ids[number];
    if (ids->kind)
        return ids;
    struct profile *profile = aggregator->profile;
    const struct probe *probe = &aggregator->probes->probes[number];
    bool is_syscall = probe->type == PROBE_SYSCALL;
    ids->kind =
        profile_intern_span_kind(profile, (struct span_kind){profile_intern_string(profile, probe->name),
                                                             profile_intern_string(profile, probe->file), probe->line,
                                                             is_syscall ? SPAN_SYSCALL : SPAN_CALL});
    ids->labels = profile_intern_text_label(profile, 0, is_syscall ? SLICE(LABEL_SYSCALL) : SLICE(LABEL_CALL),
                                            slice_from_string(probe->name));
    if (is_syscall || probe->type == PROBE_TRACEPOINT) {
        AUTO_FREE char *name = string_printf("%s%s", is_syscall ? "sys_" : "", probe->name);
        ids->leaf =
            profile_intern_frame(profile, profile_intern_module(profile, SLICE("[traced]"), SLICE(""), MODULE_KERNEL),
                                 slice_from_string(name));
    }
    return ids;
}

static labels_id add_label(struct profile *profile, labels_id rest, const char *key, enum label_kind kind,
                           int64_t value)
{
    return profile_intern_label(profile, (struct label){rest, profile_intern_string(profile, key), kind, value});
}

static labels_id labels_of(struct call_aggregator *aggregator, const struct call_sum_key *key)
{
    struct profile *profile = aggregator->profile;
    labels_id labels = ids_of(aggregator, key->probe)->labels;
    struct named_file file = file_names_find(&aggregator->files, key->file);
    if (file.name)
        labels = add_label(profile, add_label(profile, labels, LABEL_FILE_KIND, LABEL_TEXT, file.kind), LABEL_FILE,
                           LABEL_TEXT, file.name);
    if (!key->error)
        return labels;
    return add_label(profile, labels, LABEL_ERROR, LABEL_TEXT,
                     profile_intern_string(profile, error_number_name(key->error).text));
}

void call_aggregator_add_stack(struct call_aggregator *aggregator, const struct ring_sample *origin,
                               struct tracked_stack found)
{
    struct stacked_call call = {.weight = origin->period};
    memcpy(&call.detail, origin->details, sizeof call.detail);
    const struct probe_ids *ids = ids_of(aggregator, call.detail.key.probe);
    int64_t duration_ns = (int64_t)call.detail.duration_ns;
    call.row = (struct row){(int64_t)origin->time_ns - duration_ns, found.thread,
                            ids->leaf ? profile_intern_stack(aggregator->profile, found.stack, ids->leaf) : found.stack,
                            .samples = 1, .labels = labels_of(aggregator, &call.detail.key)};
    vector_push(&aggregator->stacked, call);
    if (call.detail.is_span)
        vector_push(&aggregator->profile->spans,
                    {call.row.time_ns, duration_ns, ids->kind, found.thread, call.row.stack, call.row.labels});
}

void call_aggregator_add_span(struct call_aggregator *aggregator, const struct call_event *call)
{
    struct call_sum_key key = {call->file, .probe = call->probe};
    if (call->probe < PROBE_FIRST_OTHER && call->result < 0 && call->result >= -MAX_ERRNO)
        key.error = (uint16_t)-call->result;
    labels_id labels = labels_of(aggregator, &key);
    if (call->flags & SUM_UNFINISHED)
        labels = profile_intern_text_label(aggregator->profile, labels, SLICE(LABEL_UNFINISHED), SLICE("yes"));
    vector_push(&aggregator->profile->spans, {(int64_t)call->start_ns, (int64_t)(call->header.time_ns - call->start_ns),
                                              ids_of(aggregator, call->probe)->kind,
                                              call_aggregator_thread(aggregator, call->header.serial), 0, labels});
}

static void add_sum(struct call_aggregator *aggregator, const struct period *period, const struct call_sum_key *key,
                    const struct call_sum_value *value)
{
    labels_id labels = labels_of(aggregator, key);
    if (aggregator->binned_argument) {
        char name[] = LABEL_ARGUMENT_PREFIX "0";
        name[strlen(LABEL_ARGUMENT_PREFIX)] = (char)('0' + aggregator->binned_argument - 1);
        int64_t start = key->argument_bin == NEGATIVE_BIN ? -1
                        : key->argument_bin               ? INT64_C(1) << (key->argument_bin - 1)
                                                          : 0;
        labels = add_label(aggregator->profile, labels, name, LABEL_NUMBER, start);
    }
    vector_push(&aggregator->profile->call_sums,
                {period->start_ns, period->end_ns - period->start_ns, (int64_t)value->count, (int64_t)value->total_ns,
                 (int64_t)value->max_ns, (int64_t)value->bytes, ids_of(aggregator, key->probe)->kind,
                 call_aggregator_thread(aggregator, key->serial), labels, key->flags & ~(uint32_t)SUM_TOO_FAST});
}

/* The calls of one thread and probe in a period. */
struct call_group {
    struct call_sum_key key;
    int64_t rest[MEASURES];  /* what no stack has been given */
    double claims[MEASURES]; /* of the stacks that have not had their share */
};

struct call_groups {
    VECTOR(struct call_group) groups;
    struct u64_map places;
};

static struct call_group *find_group(struct call_groups *by_thread, const struct call_sum_key *key)
{
    return vector_intern(&by_thread->groups, &by_thread->places, pack_ids(key->serial, key->probe),
                         (struct call_group){{.serial = key->serial, .probe = key->probe}});
}

static int64_t measure_of(uint32_t flags, struct call_sum_value value, size_t measure)
{
    return (int64_t)(measure == MEASURE_COUNT   ? value.count
                     : measure == MEASURE_BYTES ? value.bytes
                     : flags & SUM_NESTED       ? 0
                                                : value.total_ns);
}

static int64_t own_measure(const struct stacked_call *call, size_t measure)
{
    return measure_of(call->detail.key.flags,
                      (struct call_sum_value){1, call->detail.duration_ns, .bytes = call->detail.bytes}, measure);
}

/* It fails only past 63 bits. */
static void add_row(struct call_aggregator *aggregator, size_t measure, struct row row, int64_t value)
{
    row.value = value;
    if (value > 0 && aggregator->metrics[measure])
        error_destroy(metric_append(aggregator->metrics[measure], row));
}

static void give_share(struct call_aggregator *aggregator, struct call_group *group, const struct stacked_call *call,
                       size_t measure)
{
    int64_t own = own_measure(call, measure), share = 0;
    double claim = (double)(call->weight - 1) * (double)own;
    if (claim > 0 && group->rest[measure] > 0) {
        share = claim >= group->claims[measure]
                    ? group->rest[measure]
                    : (int64_t)((double)group->rest[measure] * claim / group->claims[measure]);
        group->rest[measure] -= share;
        group->claims[measure] -= claim;
        aggregator->metrics[measure]->flags |= METRIC_ESTIMATED;
    }
    add_row(aggregator, measure, call->row, own + share);
}

static void add_unsampled(struct call_aggregator *aggregator, const struct call_group *group, int64_t time_ns)
{
    if (group->rest[MEASURE_COUNT] <= 0 && group->rest[MEASURE_TIME] <= 0 && group->rest[MEASURE_BYTES] <= 0)
        return;
    struct profile *profile = aggregator->profile;
    const struct probe_ids *ids = ids_of(aggregator, group->key.probe);
    location_id leaf = ids->leaf
                           ? ids->leaf
                           : profile_intern_synthetic_frame(profile, aggregator->probes->probes[group->key.probe].name);
    stack_id root = profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_UNSAMPLED));
    struct row row = {time_ns, call_aggregator_thread(aggregator, group->key.serial),
                      profile_intern_stack(profile, root, leaf), .labels = ids->labels};
    for (size_t measure = 0; measure < MEASURES; measure++)
        add_row(aggregator, measure, row, group->rest[measure]);
}

void call_aggregator_add_period(struct call_aggregator *aggregator, const struct period *period)
{
    struct call_groups by_thread = {0};
    for (size_t i = 0; i < period->keys.count; i++) {
        const struct call_sum_key *key = &period->keys.items[i];
        add_sum(aggregator, period, key, &period->values.items[i]);
        for (size_t measure = 0; measure < MEASURES && !(key->flags & SUM_TOO_FAST); measure++)
            find_group(&by_thread, key)->rest[measure] += measure_of(key->flags, period->values.items[i], measure);
    }
    vector_for_each (call, &aggregator->stacked) {
        for (size_t measure = 0; measure < MEASURES && call->detail.epoch == period->epoch; measure++) {
            struct call_group *group = find_group(&by_thread, &call->detail.key);
            group->rest[measure] -= own_measure(call, measure);
            group->claims[measure] += (double)(call->weight - 1) * (double)own_measure(call, measure);
        }
    }
    size_t kept = 0;
    vector_for_each (call, &aggregator->stacked) {
        for (size_t measure = 0; measure < MEASURES && call->detail.epoch == period->epoch; measure++)
            give_share(aggregator, find_group(&by_thread, &call->detail.key), call, measure);
        if (call->detail.epoch > period->epoch)
            aggregator->stacked.items[kept++] = *call;
    }
    aggregator->stacked.count = kept;
    vector_for_each (group, &by_thread.groups)
        add_unsampled(aggregator, group, period->start_ns + (period->end_ns - period->start_ns) / 2);
    vector_deinit(&by_thread.groups);
    u64_map_deinit(&by_thread.places);
}
