/* The queries on spans, against answers that are worked out the slow way. */
#include "base/hash.h"
#include "profile/builder.h"
#include "query/timeline/counters.h"
#include "query/trees/costs.h"
#include "query/zones/zone_lanes.h"
#include "support/check.h"

enum { START_NS = 1000, NAME_COUNT = 3 };

static const char *const names[NAME_COUNT] = {"a", "b", "c"};

struct fixture {
    struct profile *profile;
    struct query_engine *engine;
    struct query *query;
    uint64_t random;
    int64_t now_ns;
    int64_t self_ns[NAME_COUNT], total_ns[NAME_COUNT];
    unsigned open[NAME_COUNT];
};

static void fixture_init(struct fixture *fixture)
{
    *fixture = (struct fixture){profile_create(), .now_ns = START_NS};
    fixture->profile->run.start_ns = START_NS;
    for (uint32_t tid = 1; tid <= 2; tid++)
        profile_add_thread(fixture->profile, (struct thread){1, tid});
}

static void fixture_deinit(struct fixture *fixture)
{
    query_destroy(fixture->query);
    query_engine_destroy(fixture->engine);
    profile_destroy(fixture->profile);
}

static int64_t below(struct fixture *fixture, uint64_t limit)
{
    return (int64_t)(hash_u64(++fixture->random) % limit);
}

static void add_span(struct fixture *fixture, const char *name, int64_t start_ns, int64_t duration_ns)
{
    struct profile *profile = fixture->profile;
    span_kind_id kind = profile_intern_span_kind(profile, (struct span_kind){profile_intern_string(profile, name)});
    vector_push(&profile->spans, (struct span){start_ns, duration_ns, kind, 1});
}

/* `options` has pairs of names and values, and then NULL. */
static const struct query *ask(struct fixture *fixture, const char *const *options)
{
    if (!fixture->engine) {
        profile_finish(fixture->profile);
        fixture->engine = query_engine_create(fixture->profile);
    }
    CLEANUP(selection_deinit) struct selection selection = {0};
    for (; *options; options += 2)
        assert_null(selection_set(&selection, options[0], options[1]));
    query_destroy_at(&fixture->query);
    assert_null(query_create(fixture->engine, &selection, &fixture->query));
    return fixture->query;
}

#define ASK(fixture, ...) ask(fixture, (const char *const[]){__VA_ARGS__, NULL})

/* NOLINTNEXTLINE(misc-no-recursion) */
static void grow_tree(struct fixture *fixture, int depth)
{
    size_t name = (size_t)below(fixture, NAME_COUNT);
    int64_t start_ns = fixture->now_ns;
    fixture->open[name]++;
    for (int64_t children = depth < 5 ? below(fixture, 4) : 0; children >= 0; children--) {
        int64_t own_ns = below(fixture, 20) + !children;
        fixture->now_ns += own_ns;
        fixture->self_ns[name] += own_ns;
        if (children)
            grow_tree(fixture, depth + 1);
    }
    if (!--fixture->open[name])
        fixture->total_ns[name] += fixture->now_ns - start_ns;
    add_span(fixture, names[name], start_ns, fixture->now_ns - start_ns);
}

static void grow_forest(struct fixture *fixture, size_t span_count, bool shuffles)
{
    for (; fixture->profile->spans.count < span_count; fixture->now_ns += below(fixture, 3))
        grow_tree(fixture, 0);
    struct span *spans = fixture->profile->spans.items;
    for (size_t left = fixture->profile->spans.count; shuffles && left > 1; left--) {
        struct span last = spans[left - 1], *other = &spans[below(fixture, left)];
        spans[left - 1] = *other;
        *other = last;
    }
}

static void check_forest(size_t span_count, bool shuffles)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture);
    grow_forest(&fixture, span_count, shuffles);
    const struct query *query = ASK(&fixture, "metric", "zone");
    assert_int_equal(query->samples, fixture.profile->spans.count);
    CLEANUP(zone_table_deinit) struct zone_table table;
    query_zone_costs(query, &table);
    vector_for_each (cost, &table.zones) {
        assert_int_equal(cost->self_ns, fixture.self_ns[cost->name[0] - 'a']);
        assert_int_equal(cost->total_ns, fixture.total_ns[cost->name[0] - 'a']);
    }
    CLEANUP(vector_deinit) cost_table functions = {0};
    query_function_costs(query, &functions);
    assert_int_equal(functions.count, table.zones.count);
    vector_for_each (cost, &functions) {
        size_t name = (size_t)(query_function_name(query, cost->function)[0] - 'a');
        assert_int_equal(cost->self, fixture.self_ns[name]);
        assert_int_equal(cost->total, fixture.total_ns[name]);
    }

    int64_t whole_ns = query->total, before_ns = ASK(&fixture, "metric", "zone", "time", "-77ns")->total;
    assert_true(before_ns <= 77);
    assert_int_equal(before_ns + ASK(&fixture, "metric", "zone", "time", "77ns-")->total, whole_ns);
    if (table.zones.count == NAME_COUNT)
        assert_int_equal(ASK(&fixture, "metric", "zone", "zone", "b")->total, fixture.total_ns[1]);
}

static void self_and_total_hold_in_any_order(UNUSED void **state)
{
    for (size_t count = 1; count < 600; count += 13) {
        check_forest(count, false);
        check_forest(count, true);
    }
}

static void sums_stay_exact_when_rows_are_joined(UNUSED void **state)
{
    check_forest(300000, false);
}

static void percentiles_are_lengths_of_instances(UNUSED void **state)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture);
    for (int64_t i = 0; i < 1000; i++)
        add_span(&fixture, "a", START_NS + 2000 * i, 1 + i * 37 % 1000);
    CLEANUP(zone_table_deinit) struct zone_table table;
    query_zone_costs(ASK(&fixture, "metric", "zone"), &table);
    const struct zone_cost *cost = table.zones.items;
    const int64_t found[] = {cost->min_ns, cost->p50_ns, cost->p90_ns, cost->p99_ns, cost->p999_ns, cost->max_ns};
    const int64_t expected[] = {1, 500, 900, 990, 999, 1000};
    assert_memory_equal(found, expected, sizeof found);
    for (size_t i = 0; i < ZONE_SLOWEST_KEPT; i++)
        assert_int_equal(fixture.profile->spans.items[cost->slowest[i]].duration_ns, 1000 - i);

    const struct {
        const char *bound;
        uint64_t count;
    } bounds[] = {{"p50", 500}, {"p99", 10}, {"p99.9", 1}, {"p999", 1}, {"p100", 1}, {"995ns", 5}, {"1us", 0}};
    for (size_t i = 0; i < ARRAY_COUNT(bounds); i++)
        assert_int_equal(ASK(&fixture, "zone", "a", "slower-than", bounds[i].bound)->samples, bounds[i].count);

    CLEANUP(vector_deinit) u32_vector instances = {0};
    CLEANUP(vector_deinit) zone_bins bins = {0};
    query_zone_instances(ASK(&fixture, "metric", "zone"), cost->zone, &instances);
    zone_histogram(fixture.profile, &instances, 20, &bins);
    assert_true(bins.count == 20 && bins.items[0].from_ns == 1 && vector_last(&bins)->to_ns == 1001);
    vector_for_each (bin, &bins) {
        assert_int_equal(bin->count, bin->to_ns - bin->from_ns);
        assert_int_equal(fixture.profile->spans.items[bin->slowest].duration_ns, bin->to_ns - 1);
    }
}

static void waits_and_samples_are_cut_to_instances(UNUSED void **state)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture);
    add_span(&fixture, "a", 1100, 100);
    add_span(&fixture, "a", 1300, 100);
    struct metric *cpu = profile_intern_metric(fixture.profile, SLICE("cpu"), SLICE(UNIT_NANOSECONDS), METRIC_TIMED);
    struct metric *wait =
        profile_intern_metric(fixture.profile, SLICE("wait"), SLICE(UNIT_NANOSECONDS), METRIC_TIMED | METRIC_INTERVALS);
    const struct row samples[] = {{1099, 1, 0, 1, 1}, {1100, 1, 0, 2, 1}, {1150, 2, 0, 4, 1}, {1400, 1, 0, 8, 1}};
    for (size_t i = 0; i < ARRAY_COUNT(samples); i++)
        assert_null(metric_append(cpu, samples[i]));
    assert_null(metric_append(wait, (struct row){1180, 1, 0, 150, 1}));

    assert_int_equal(ASK(&fixture, "zone", "a")->total, 2);
    assert_int_equal(ASK(&fixture, "zone", "a", "metric", "wait")->total, 50);
    assert_int_equal(fixture.query->samples, 1);
    assert_int_equal(ASK(&fixture, "zone", "a", "metric", "wall", "time", "310ns-")->total, 20);
    CLEANUP(zone_table_deinit) struct zone_table table;
    query_zone_costs(ASK(&fixture, "metric", "cpu"), &table);
    assert_true(table.zones.items[0].wait_ns == 50 && table.zones.items[0].cpu_ns == 150);
}

static void lanes_draw_every_span_once_at_any_resolution(UNUSED void **state)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture);
    grow_forest(&fixture, 20000, true);
    for (int64_t i = 0; i < 3; i++)
        add_span(&fixture, "overlapping", fixture.now_ns + 10 * i, 100);
    size_t lane_count;
    const struct lane *lanes = query_lanes(ASK(&fixture, "metric", "zone"), &lane_count);
    assert_int_equal(lane_count, 6 + 2);
    CLEANUP(vector_deinit) lane_boxes boxes = {0};
    for (int64_t resolution_ns = 1; resolution_ns <= 100000; resolution_ns *= 10) {
        size_t drawn = 0;
        for (const struct lane *lane = lanes; lane < lanes + lane_count; lane++) {
            lane_draw(fixture.profile, lane, 0, INT64_MAX, resolution_ns, &boxes);
            assert_true((int64_t)boxes.count <= 2 * fixture.now_ns / resolution_ns + 2);
            vector_for_each (box, &boxes) {
                assert_true(box == boxes.items || box[-1].end_ns <= box->start_ns);
                assert_true(box->count == 1 || box->end_ns - box->start_ns <= resolution_ns * 3 / 2);
                drawn += box->count;
            }
        }
        assert_int_equal(drawn, fixture.profile->spans.count);
    }
    vector_for_each (span, &fixture.profile->spans)
        assert_ptr_equal(query_find_span(fixture.query, 1, span->start_ns - START_NS, span->duration_ns), span);
}

static void a_counter_keeps_its_spikes_when_zoomed_out(UNUSED void **state)
{
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture);
    for (int64_t i = 9999; i >= 0; i--)
        vector_push(&fixture.profile->counter_values,
                    (struct counter_value){START_NS + i, i == 4567 ? -5 : (double)i, 0, 1});
    CLEANUP(counter_list_deinit) counter_list counters;
    counter_list_init(&counters, fixture.profile);
    CLEANUP(vector_deinit) counter_steps steps = {0};
    counter_draw(counters.items, 1, 10000, 1000, &steps);
    assert_int_equal(steps.count, 10);
    vector_for_each (step, &steps) {
        assert_true(step->value == (double)step->time_ns + 999 && step->range.most == step->value);
        assert_true(step->range.least == (step->time_ns == 4000 ? -5 : (double)step->time_ns));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(self_and_total_hold_in_any_order),
        cmocka_unit_test(sums_stay_exact_when_rows_are_joined),
        cmocka_unit_test(percentiles_are_lengths_of_instances),
        cmocka_unit_test(waits_and_samples_are_cut_to_instances),
        cmocka_unit_test(lanes_draw_every_span_once_at_any_resolution),
        cmocka_unit_test(a_counter_keeps_its_spikes_when_zoomed_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
