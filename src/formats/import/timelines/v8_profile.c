#include "formats/import/timelines/v8_profile.h"

#include "base/buffer.h"
#include "formats/import/frames.h"

enum { US_TO_NS = 3 };

enum node_state { NODE_NEW, NODE_CLIMBED, NODE_PLACED };

/* Nodes are numbered from 1 when first mentioned, which may be before they are defined. */
struct v8_node {
    uint32_t parent;
    location_id location; /* 0 for the root */
    stack_id stack;
    enum node_state state;
    int64_t hits, bytes;
};

struct v8_sample {
    int64_t time_ns;
    uint32_t node;
};

struct waiting_node {
    const struct json_value *json;
    uint32_t parent;
};

void v8_profile_deinit(struct v8_profile *v8)
{
    vector_deinit(&v8->nodes);
    vector_deinit(&v8->samples);
    u64_map_deinit(&v8->node_numbers);
}

static uint32_t node_number(struct v8_profile *v8, const struct json_value *id)
{
    struct u64_entry *entry = id->type == JSON_NULL ? NULL : u64_map_insert(&v8->node_numbers, json_as_key(id));
    if (entry && entry->value)
        return (uint32_t)entry->value;
    vector_resize(&v8->nodes, MAX(v8->nodes.count, 1) + 1);
    if (entry)
        entry->value = v8->nodes.count - 1;
    return (uint32_t)v8->nodes.count - 1;
}

/* Lines count from 0 in a callFrame, and from 1 in the nodes of old profiles, which have none. */
static location_id read_frame(struct import *import, const struct json_value *node)
{
    bool is_old = !json_has(node, "callFrame");
    const struct json_value *frame = is_old ? node : json_member(node, "callFrame");
    struct slice name = json_member_text(frame, "functionName"), url = json_member_text(frame, "url");
    if (slice_is(name, "(root)"))
        return 0;
    int64_t stated_line = json_member_integer(frame, "lineNumber", -1);
    uint32_t line = stated_line < 0 ? 0 : (uint32_t)stated_line + !is_old;
    AUTO_FREE char *anonymous =
        url.size ? string_printf("(anonymous %.*s:%u)", SLICE_ARGUMENTS(slice_basename(url)), line) : NULL;
    if (!name.size)
        name = anonymous ? slice_from_string(anonymous) : SLICE("(anonymous)");
    return import_frame(import, (struct foreign_frame){name, NAME_AS_WRITTEN, .file = url, .line = line});
}

/* Children are ids in a list of nodes, and nodes themselves in a tree. */
static void read_nodes(struct v8_profile *v8, struct import *import, const struct json_value *first)
{
    CLEANUP(vector_deinit) VECTOR(struct waiting_node) waiting = {0};
    vector_push(&waiting, (struct waiting_node){first});
    while (waiting.count) {
        struct waiting_node next = vector_pop(&waiting);
        uint32_t number = node_number(v8, json_member(next.json, "id"));
        uint32_t parent =
            json_has(next.json, "parent") ? node_number(v8, json_member(next.json, "parent")) : next.parent;
        struct v8_node *node = &v8->nodes.items[number];
        node->parent = parent ?: node->parent;
        node->location = read_frame(import, next.json);
        node->hits = json_member_integer(next.json, "hitCount", 0);
        node->bytes = json_member_integer(next.json, "selfSize", 0);
        const struct json_value *children = json_member(next.json, "children");
        for (size_t at = 0; at < json_length(children); at++) {
            const struct json_value *child = json_item(children, at);
            if (child->type == JSON_OBJECT) {
                vector_push(&waiting, (struct waiting_node){child, number});
            } else {
                uint32_t child_number = node_number(v8, child);
                v8->nodes.items[child_number].parent = number;
            }
        }
    }
}

void v8_profile_add(struct v8_profile *v8, struct import *import, const struct json_value *object,
                    const struct json_value *time_deltas)
{
    const struct json_value *nodes = json_member(object, "nodes"), *samples = json_member(object, "samples");
    const struct json_value *timestamps = json_member(object, "timestamps");
    for (size_t at = 0; at < json_length(nodes); at++)
        read_nodes(v8, import, json_item(nodes, at));
    if (json_has(object, "head"))
        read_nodes(v8, import, json_member(object, "head"));
    else
        json_as_time(json_member(object, "startTime"), US_TO_NS, &v8->start_ns);

    /* The samples of a heap profile are objects, and repeat what its nodes say. */
    for (size_t at = 0; at < json_length(samples) && json_item(samples, at)->type != JSON_OBJECT; at++) {
        int64_t delta_ns = 0;
        if (json_as_time(json_item(time_deltas, at), US_TO_NS, &delta_ns))
            v8->time_ns = json_time_add(v8->time_ns, delta_ns);
        else
            json_as_time(json_item(timestamps, at), US_TO_NS, &v8->time_ns);
        vector_push(&v8->samples, (struct v8_sample){v8->time_ns, node_number(v8, json_item(samples, at))});
    }
}

/* Gives each node its stack. A parent may be defined after its child, so this climbs to a node that has one, and comes
 * down again. */
static struct error *place_nodes(struct v8_profile *v8, struct profile *profile)
{
    struct v8_node *nodes = v8->nodes.items;
    CLEANUP(vector_deinit) u32_vector climbed = {0};
    for (uint32_t first = 1; first < v8->nodes.count; first++) {
        uint32_t at = first;
        for (; at && nodes[at].state == NODE_NEW; at = nodes[at].parent) {
            nodes[at].state = NODE_CLIMBED;
            vector_push(&climbed, at);
        }
        if (nodes[at].state == NODE_CLIMBED)
            return error_create(ERROR_BAD_INPUT, "a frame is its own ancestor");
        while (climbed.count) {
            struct v8_node *node = &nodes[vector_pop(&climbed)];
            node->state = NODE_PLACED;
            node->stack = nodes[node->parent].stack;
            if (node->location)
                node->stack = profile_intern_stack(profile, node->stack, node->location);
        }
    }
    return NULL;
}

struct error *v8_profile_read_stack_frames(struct v8_profile *v8, struct import *import, const struct json_value *table)
{
    for (size_t at = 0; table->type == JSON_OBJECT && at < table->size; at += 2) {
        const struct json_value *frame = &table->items[at + 1];
        uint32_t number = node_number(v8, &table->items[at]);
        uint32_t parent = json_has(frame, "parent") ? node_number(v8, json_member(frame, "parent")) : 0;
        struct foreign_frame named = {json_member_text(frame, "name"), NAME_AS_WRITTEN};
        v8->nodes.items[number] = (struct v8_node){parent, import_frame(import, named)};
    }
    return json_locate(table, place_nodes(v8, import->profile));
}

stack_id v8_profile_stack(const struct v8_profile *v8, uint64_t key)
{
    const struct u64_entry *number = u64_map_find(&v8->node_numbers, key);
    return number ? v8->nodes.items[number->value].stack : 0;
}

static int compare_samples(const void *left, const void *right)
{
    const struct v8_sample *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->node, b->node);
}

static struct error *add_node_sums(struct v8_profile *v8, struct profile *profile, thread_id thread)
{
    vector_for_each (node, &v8->nodes) {
        if (node->hits > 0)
            TRY(import_add_row(import_metric(profile, "samples", UNIT_COUNT, METRIC_DEFAULT),
                               (struct row){v8->start_ns, thread, node->stack, node->hits, (uint64_t)node->hits}));
        if (node->bytes > 0)
            TRY(import_add_row(import_metric(profile, "heap", UNIT_BYTES, METRIC_ESTIMATED),
                               (struct row){0, thread, node->stack, node->bytes}));
    }
    return NULL;
}

struct error *v8_profile_finish(struct v8_profile *v8, struct import *import, thread_id thread)
{
    struct profile *profile = import->profile;
    TRY(place_nodes(v8, profile));
    if (!v8->samples.count)
        return add_node_sums(v8, profile, thread);
    struct metric *counts = import_metric(profile, "samples", UNIT_COUNT, METRIC_TIMED | METRIC_DEFAULT);
    vector_sort(&v8->samples, compare_samples);
    vector_for_each (sample, &v8->samples) {
        struct row row = {json_time_add(v8->start_ns, sample->time_ns), thread, v8->nodes.items[sample->node].stack, 1,
                          1};
        TRY(import_add_row(counts, row));
        row.value = sample == vector_last(&v8->samples) ? 0 : sample[1].time_ns - sample->time_ns;
        if (row.value)
            TRY(import_add_row(
                import_metric(profile, "sampled-time", UNIT_NANOSECONDS, METRIC_TIMED | METRIC_INTERVALS), row));
    }
    return NULL;
}
