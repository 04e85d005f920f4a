#include "http/server/tasks/compare.h"

#include <math.h>

#include "formats/export/html_export.h"
#include "profile/builder.h"
#include "query/diff/words.h"
#include "render/json/json.h"

enum { RUN_LIMIT = 8, SHOWN_NAME_BYTES = 2000 };

/* The first message. */
struct plan {
    size_t run_counts[DIFF_SIDES];
    double least_fraction;
};

static bool is_significant(const struct comparison *comparison, double least_fraction)
{
    double largest = comparison->total.significant ? fabs(comparison->total.delta) : 0;
    vector_for_each (cause, &comparison->causes)
        largest = fmax(largest, fabs(cause->change.delta));
    return strcmp(diff_outcome(comparison), "same") != 0 &&
           largest >= least_fraction * fabs(comparison->total.value[DIFF_BASE]);
}

static struct slice shown(const char *name)
{
    return slice_take(slice_from_string(name), SHOWN_NAME_BYTES);
}

static void write_headline(struct json *json, const struct comparison *comparison)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct diff_cause *cause = comparison->causes.count ? comparison->causes.items : NULL;
    if (cause)
        buffer_printf(&text, "%.200s %s", comparison->functions.items[cause->function].short_name,
                      diff_format_relative(&cause->change).text);
    if (comparison->total.significant || !cause)
        buffer_printf(&text, "%s%.200s %s", cause ? ", " : "", comparison->sides[DIFF_BASE].metric->name,
                      diff_format_relative(&comparison->total).text);
    json_slice(json, "headline", buffer_slice(&text));
}

static void write_causes(struct json *json, const struct comparison *comparison, double unit)
{
    json_begin_array(json, "functions");
    vector_for_each (cause, &comparison->causes) {
        const struct diff_function *function = &comparison->functions.items[cause->function];
        CLEANUP(buffer_deinit) struct buffer text = {0};
        diff_append_cause(comparison, cause, &text);
        json_begin_object(json, NULL);
        json_slice(json, "name", shown(function->name));
        json_slice(json, "module", shown(function->module));
        json_number(json, "base", cause->change.value[DIFF_BASE] / unit);
        json_number(json, "new", cause->change.value[DIFF_NEW] / unit);
        json_number(json, "delta", cause->change.delta / unit);
        json_slice(json, "text", shown(buffer_string(&text)));
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_comparison(struct json *json, const struct comparison *comparison, double least_fraction)
{
    const struct query_metric *metric = comparison->sides[DIFF_BASE].metric;
    double unit = pow(10, metric->scale);
    CLEANUP(buffer_deinit) struct buffer verdict = {0};
    owned_strings notes = {0};
    diff_append_verdict(comparison, &verdict);
    diff_list_notes(comparison, &notes);
    json_begin_object(json, NULL);
    json_bool(json, "significant", is_significant(comparison, least_fraction));
    write_headline(json, comparison);
    json_slice(json, "summary", shown(buffer_string(&verdict)));
    json_begin_array(json, "notes");
    vector_for_each (note, &notes)
        json_slice(json, NULL, shown(*note));
    json_end_array(json);
    json_slice(json, "metric", shown(metric->name));
    json_slice(json, "unit", shown(metric->unit));
    json_number(json, "base", comparison->total.value[DIFF_BASE] / unit);
    json_number(json, "new", comparison->total.value[DIFF_NEW] / unit);
    write_causes(json, comparison, unit);
    json_end_object(json);
}

void compare_write_failure(const struct error *error, bool significant, struct buffer *out)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_bool(&json, "significant", significant);
    json_string(&json, "headline", "Not comparable");
    json_slice(&json, "summary", shown(error->message));
    buffer_append_string(out, ",\"notes\":[],\"metric\":\"\",\"unit\":\"\",\"base\":0,\"new\":0,\"functions\":[]");
    json_end_object(&json);
}

/* Takes the plan, the metric and the page's title, and then a feed for each run. */
static struct error *compare_runs(struct buffer *out)
{
    struct buffer header = {0};
    task_input(&header);
    struct selection selection = {.metric = task_input_text()};
    const char *title = task_input_text();
    const struct plan *plan = (const struct plan *)header.data;
    struct diff_runs runs = {0};
    struct page_run page_runs[DIFF_SIDES * RUN_LIMIT];
    struct profile *profile = NULL;
    size_t count = 0;
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        for (size_t run = 0; run < plan->run_counts[side]; run++) {
            TRY(feed_mean(&profile));
            diff_runs_add(&runs, side, profile);
            page_runs[count++] = (struct page_run){side == DIFF_NEW, profile};
        }
    }

    struct comparison *comparison;
    TRY(comparison_create(&runs, &selection, &comparison));
    if (profile && title) {
        profile->run.title = profile_intern_string(profile, title);
        html_export(profile,
                    &(struct html_page_options){&selection, .home = "/", .runs = page_runs, .run_count = count}, out);
    } else {
        write_comparison(&(struct json){.out = out}, comparison, plan->least_fraction);
    }
    return NULL;
}

struct error *compare_blobs(const struct sandbox *sandbox, struct store *store, const struct compare_request *request,
                            struct buffer *out)
{
    struct plan plan = {{MIN(request->keys[DIFF_BASE].count, RUN_LIMIT), MIN(request->keys[DIFF_NEW].count, RUN_LIMIT)},
                        request->least_fraction};
    CLEANUP(task_deinit) struct sandbox_task task = TASK_NONE;
    TRY(task_start(sandbox, compare_runs, &task));
    task_send(&task, (struct slice){(const char *)&plan, sizeof plan});
    task_send(&task, slice_from_string(request->metric));
    task_send(&task, slice_from_string(request->page_title));
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        const string_vector *keys = &request->keys[side];
        for (size_t runs = plan.run_counts[side], run = runs; run--;) {
            size_t first = keys->count * run / runs, end = keys->count * (run + 1) / runs;
            TRY(feed_blobs(&task, store, &(string_vector){keys->items + first, end - first}));
        }
    }
    return task_receive(&task, out);
}
