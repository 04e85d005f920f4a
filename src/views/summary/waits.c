/* The summary's part on time off the CPU: by class, and by place, with the idle waits apart. */
#include "query/waits/waits.h"

#include "base/u64_map.h"
#include "query/causes/causes.h"
#include "views/findings.h"
#include "views/summary/sections.h"

/* Of the elapsed time: text leaves out less. */
#define LEAST_TOTAL_SHARE 0.01
#define LEAST_SITE_SHARE 0.1

enum { TITLE_WIDTH = 9, SITES_IN_TEXT = 3, USUAL_SITES = 8 };

struct site_row {
    struct wait_site site;
    const char *name;
    uint32_t state;
    function_id function;
    bool has_others; /* pools than the site's own */
};

typedef VECTOR(struct site_row) site_rows;

static const struct view_column class_columns[] = {
    {CELL_DURATION, "wait", "", MEMBER(site_row, site.wait_ns)},
    {CELL_TEXT, "name", "", MEMBER(site_row, name), COLUMN_MAIN},
    {CELL_TEXT, "state", NULL, MEMBER(site_row, state), .choices = thread_state_names},
};

static const struct view_column site_columns[] = {
    {CELL_PERCENT, NULL, "", MEMBER(site_row, site.wait_ns)},
    {CELL_DURATION, "wait", "", MEMBER(site_row, site.wait_ns)},
    {CELL_BAR, NULL, "", MEMBER(site_row, site.wait_ns)},
    {CELL_FUNCTION, "name", "", MEMBER(site_row, function), COLUMN_MAIN},
    {CELL_TEXT, NULL, "", MEMBER(site_row, name), .style = STYLE_FAINT},
    {CELL_PLACE, "file", "", MEMBER(site_row, site.place.file), COLUMN_SUBJECT, STYLE_FAINT,
     MEMBER(site_row, site.place.line)},
    {CELL_TEXT, "state", NULL, MEMBER(site_row, state), .choices = thread_state_names},
};

static const struct row_type class_rows = ROW_TYPE("WaitClass", site_row, class_columns);
static const struct row_type place_rows = ROW_TYPE("WaitSite", site_row, site_columns);

static int compare_sites(const void *left, const void *right)
{
    const struct wait_site *a = &((const struct site_row *)left)->site, *b = &((const struct site_row *)right)->site;
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->stack, b->stack);
}

static struct site_row describe_site(struct report *report, struct wait_site site)
{
    const char *class = wait_class_name(site.facts.class);
    site.pool = report_printf(report, "%s", site.pool[0] ? site.pool : "[unnamed]");
    return (struct site_row){site,
                             site.facts.is_idle     ? report_printf(report, "%s, %s", site.pool, class)
                             : site.facts.file_kind ? report_text(report, site.facts.file_kind)
                                                    : class,
                             thread_state_in_wait(&site.facts),
                             site.place.function ? site.place.function : site.place.callee};
}

/* Threads of several names that wait in one place share a row. */
static void describe_sites(struct view_table *table, const wait_sites *sites, const int64_t by_class[WAIT_CLASS_COUNT])
{
    CLEANUP(vector_deinit) site_rows rows = {0};
    CLEANUP(u64_map_deinit) struct u64_map places = {0};
    vector_for_each (site, sites) {
        uint64_t key = hash_combine(hash_u64(pack_ids(site->place.function, site->place.line)),
                                    pack_ids(site->place.callee, site->facts.class));
        struct u64_entry *place = u64_map_insert(&places, key);
        struct site_row *row = place->value && rows.items ? &rows.items[place->value - 1] : NULL;
        if (!row || !site->place.function) {
            vector_push(&rows, describe_site(table->report, *site));
            place->value = rows.count;
            continue;
        }
        row->site.wait_ns += site->wait_ns;
        if (strcmp(row->site.pool, site->pool) != 0) {
            row->site.thread_count += site->thread_count;
            row->has_others = true;
        }
    }
    vector_sort(&rows, compare_sites);
    view_table_fill(table, rows.items, rows.count);
    table->printed = USUAL_SITES;
    table->whole = 0;
    for (size_t i = 0; i < WAIT_CLASS_COUNT; i++)
        table->whole += by_class[i];
    table->largest = table->whole;
}

/* The same pass finds the places, whose two tables become the `source`. */
static void load_classes(struct view_table *table)
{
    struct report *report = table->report;
    CLEANUP(wait_summary_deinit) struct wait_summary waits;
    query_wait_summary(report->query, &waits);
    struct view_table sites[] = {*report_new_table(report, &place_rows, NULL, 0),
                                 *report_new_table(report, &place_rows, NULL, 0)};
    describe_sites(&sites[0], &waits.active, waits.active_ns);
    describe_sites(&sites[1], &waits.idle, waits.idle_ns);
    table->source = report_copy(report, sites, sizeof sites);
    table->whole = sites[0].whole;
    table->remark = waits.is_estimated ? "(estimated)" : NULL;

    const struct {
        const char *name;
        enum wait_class class;
        int64_t wait_ns;
    } classes[] = {
        {"lock", WAIT_LOCK, waits.active_ns[WAIT_LOCK]},
        {"condition", WAIT_CONDITION, waits.active_ns[WAIT_CONDITION]},
        {"sleep", WAIT_SLEEP, waits.active_ns[WAIT_SLEEP]},
        {"io", WAIT_IO, waits.active_ns[WAIT_IO]},
        {"poll", WAIT_POLL, waits.active_ns[WAIT_POLL]},
        {"join", WAIT_JOIN, waits.active_ns[WAIT_JOIN]},
        {"other", WAIT_OTHER, waits.active_ns[WAIT_OTHER] - waits.unseen_ns},
        {"without stacks", WAIT_OTHER, waits.unseen_ns},
        {"for a CPU", WAIT_PREEMPTED, waits.active_ns[WAIT_PREEMPTED]},
    };
    struct site_row rows[ARRAY_COUNT(classes)];
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_COUNT(classes); i++)
        if (classes[i].wait_ns > 0)
            rows[count++] = (struct site_row){{.wait_ns = classes[i].wait_ns},
                                              classes[i].name,
                                              thread_state_in_wait(&(struct wait_facts){.class = classes[i].class})};
    view_table_fill(table, rows, count);
}

const struct table_type wait_classes_table = {"wait_classes", &class_rows, load_classes};

static void load_waiting(struct view_table *table)
{
    *table = ((const struct view_table *)report_table(table->report, &wait_classes_table)->source)[0];
}

static void load_idle(struct view_table *table)
{
    *table = ((const struct view_table *)report_table(table->report, &wait_classes_table)->source)[1];
}

const struct table_type waiting_table = {"waiting", &place_rows, load_waiting};
const struct table_type idle_table = {"idle", &place_rows, load_idle};

static bool is_worth_telling(const struct report *report, int64_t wait_ns, double least_share)
{
    const struct run *run = &report->query->profile->run;
    return wait_ns >= NS_PER_MS && (double)wait_ns >= least_share * (double)(run->end_ns - run->start_ns);
}

/* The first line under a title has it as its label. */
static void add_line(struct report *report, const char **title, struct view_block block)
{
    block.label = report_printf(report, "%-*s", TITLE_WIDTH, *title);
    block.label_style = STYLE_STRONG;
    report_add(report, block);
    *title = "";
}

static void add_classes(struct report *report, const char **title)
{
    const struct view_table *classes = report_table(report, &wait_classes_table);
    for_each_row (struct site_row, row, classes) {
        if (is_worth_telling(report, row->site.wait_ns, LEAST_TOTAL_SHARE))
            add_line(report, title,
                     (struct view_block){BLOCK_ITEM, report_printf(report, "%s %s", row->name,
                                                                   format_duration(row->site.wait_ns).text)});
    }
    if (!**title && classes->remark)
        add_line(report, title, (struct view_block){BLOCK_ITEM, classes->remark});
}

/* "worker-* (4 threads) in nanosleep 2.0 s, from poll_jobs jobs.c:12" */
static void add_site(struct report *report, const char **title, const struct site_row *row)
{
    const struct wait_site *site = &row->site;
    struct wait_place place = site->place;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s%s", site->pool, row->has_others ? " and others" : "");
    if (site->thread_count > 1)
        buffer_printf(&text, " (%s threads)", format_count(site->thread_count).text);
    bool has_callee = place.callee && !(report->query->profile->functions.items[place.callee].flags & FUNCTION_UNNAMED);
    buffer_append_string(&text, " in ");
    if (has_callee && place.function)
        buffer_append_slice(&text, plain_call_name(report->query, place.callee));
    else
        buffer_append_string(&text, site->facts.call ? report_text(report, site->facts.call)
                                                     : wait_class_name(site->facts.class));
    buffer_printf(&text, " %s%s", format_duration(site->wait_ns).text, place.function ? "," : "");
    struct view_block block = {BLOCK_TEXT, report_take_text(report, &text),
                               site->facts.is_idle ? STYLE_FAINT : STYLE_PLAIN};
    if (place.function) {
        buffer_append_string(&text, "from ");
        report_append_place(report, place.function, place.line ? place.file : 0, place.file ? place.line : 0, &text);
        block.remark = report_take_text(report, &text);
    }
    add_line(report, title, block);
}

static bool has_finding(struct report *report, const struct wait_site *site)
{
    for_each_row (struct finding, finding, report_table(report, &findings_table)) {
        if ((finding->kind == FINDING_LOCK && site->facts.class == WAIT_LOCK) ||
            (finding->kind == FINDING_IO && site->facts.class == WAIT_IO &&
             finding->site.function == site->place.function && finding->site.line == site->place.line))
            return true;
    }
    return false;
}

static void add_sites(struct report *report, const char **title, const struct table_type *type)
{
    CLEANUP(vector_deinit) site_rows told = {0};
    for_each_row (struct site_row, row, report_table(report, type)) {
        if (is_worth_telling(report, row->site.wait_ns, LEAST_SITE_SHARE) &&
            (row->site.facts.is_idle || !has_finding(report, &row->site)))
            vector_push(&told, *row);
    }
    size_t shown = told.count > SITES_IN_TEXT + 1 ? SITES_IN_TEXT : told.count;
    int64_t rest_ns = 0;
    for (size_t i = 0; i < told.count; i++) {
        if (i < shown)
            add_site(report, title, &told.items[i]);
        else
            rest_ns += told.items[i].site.wait_ns;
    }
    if (rest_ns)
        add_line(report, title,
                 (struct view_block){BLOCK_TEXT,
                                     report_printf(report, "and %s in %zu more places", format_duration(rest_ns).text,
                                                   told.count - shown),
                                     STYLE_FAINT});
}

void summary_add_waits(struct report *report)
{
    if (!query_has_waits(report->query))
        return;
    report_add_gap(report);
    size_t start = report->blocks.count;
    const char *title = "Waiting";
    add_classes(report, &title);
    add_sites(report, &title, &waiting_table);
    title = "Idle";
    add_sites(report, &title, &idle_table);
    report->blocks.count -= report->blocks.count == start;
}
