#include "record/engines/perf/period_ledger.h"

void period_ledger_deinit(struct period_ledger *ledger)
{
    vector_deinit(&ledger->streams);
    u64_map_deinit(&ledger->place_by_id);
}

struct event_stream *period_ledger_add(struct period_ledger *ledger, uint64_t event_id, uint64_t stream_id,
                                       int64_t *period)
{
    struct u64_entry *place = u64_map_insert(&ledger->place_by_id, stream_id);
    if (!place->value) {
        vector_push(&ledger->streams, (struct event_stream){event_id, .running = 1});
        place->value = ledger->streams.count;
    }
    struct event_stream *stream = &ledger->streams.items[place->value - 1];
    int64_t ended = stream->running;
    stream->ended += ended;
    stream->running = MAX(*period, 1);
    *period = ended;
    return stream;
}

void period_ledger_settle(struct period_ledger *ledger, int64_t (*read_count)(const void *context, uint64_t event_id),
                          const void *context)
{
    CLEANUP(u64_map_deinit) struct u64_map rests = {0};
    CLEANUP(u64_map_deinit) struct u64_map running = {0};
    vector_for_each (stream, &ledger->streams) {
        struct u64_entry *rest = u64_map_insert(&rests, stream->event_id);
        struct u64_entry *sum = u64_map_insert(&running, stream->event_id);
        if (!sum->value)
            rest->value = (uint64_t)read_count(context, stream->event_id);
        rest->value -= MIN(rest->value, (uint64_t)stream->ended);
        sum->value += (uint64_t)stream->running;
    }
    vector_for_each (stream, &ledger->streams) {
        struct u64_entry *rest = u64_map_insert(&rests, stream->event_id);
        struct u64_entry *sum = u64_map_insert(&running, stream->event_id);
        stream->unsampled = (int64_t)((double)stream->running / (double)sum->value * (double)rest->value);
        rest->value -= (uint64_t)stream->unsampled;
        sum->value -= (uint64_t)stream->running;
    }
}
