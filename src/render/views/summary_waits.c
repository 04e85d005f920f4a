/* The summary's lines on time off the CPU. */
#include "render/views/summary.h"

#include "base/u64_map.h"
#include "query/findings/causes.h"
#include "query/waits/waits.h"

/* Of the elapsed time: less is left out. */
#define LEAST_TOTAL_SHARE 0.01
#define LEAST_SITE_SHARE 0.1

enum { TITLE_WIDTH = 9, ITEM_GAP = 3, MOST_SITES = 3 };

static bool is_worth_telling(const struct report *report, int64_t wait_ns, double least_share)
{
    const struct run *run = &report->query->profile->run;
    return wait_ns >= NS_PER_MS && (double)wait_ns >= least_share * (double)(run->end_ns - run->start_ns);
}

/* The first line of a section has its title. */
static void write_line(const struct report *report, const char **title, enum style style, const char *text)
{
    style_append(report->out, report->options->color, STYLE_STRONG, *title);
    buffer_append_repeated(report->out, ' ', TITLE_WIDTH - strlen(*title));
    report_write_line(report, style, TITLE_WIDTH, text);
    *title = "";
}

/* Items share a line while they fit. */
static void add_item(const struct report *report, const char **title, struct buffer *line, const char *item)
{
    size_t width = report->options->width;
    if (line->size && width && TITLE_WIDTH + line->size + ITEM_GAP + strlen(item) > width) {
        write_line(report, title, STYLE_PLAIN, buffer_string(line));
        line->size = 0;
    }
    buffer_append_repeated(line, ' ', line->size ? ITEM_GAP : 0);
    buffer_append_string(line, item);
}

static void write_totals(const struct report *report, const char **title, const struct wait_summary *waits)
{
    struct {
        const char *name;
        int64_t wait_ns;
    } totals[] = {
        {"lock", waits->active_ns[WAIT_LOCK]},
        {"condition", waits->active_ns[WAIT_CONDITION]},
        {"sleep", waits->active_ns[WAIT_SLEEP]},
        {"io", waits->active_ns[WAIT_IO]},
        {"poll", waits->active_ns[WAIT_POLL]},
        {"join", waits->active_ns[WAIT_JOIN]},
        {"other", waits->active_ns[WAIT_OTHER] - waits->unseen_ns},
        {"without stacks", waits->unseen_ns},
        {"for a CPU", waits->active_ns[WAIT_PREEMPTED]},
    };
    CLEANUP(buffer_deinit) struct buffer line = {0};
    for (size_t i = 0; i < ARRAY_COUNT(totals); i++) {
        AUTO_FREE char *item = string_printf("%s %s", totals[i].name, format_duration(totals[i].wait_ns).text);
        if (is_worth_telling(report, totals[i].wait_ns, LEAST_TOTAL_SHARE))
            add_item(report, title, &line, item);
    }
    if (line.size && waits->is_estimated)
        add_item(report, title, &line, "(estimated)");
    if (line.size)
        write_line(report, title, STYLE_PLAIN, buffer_string(&line));
}

/* "worker-* (4 threads) in nanosleep 2.0 s, from poll_jobs jobs.c:12". Returns where ", from" begins. */
static size_t append_site(const struct report *report, const struct wait_site *site, bool has_others,
                          struct buffer *text)
{
    const struct profile *profile = report->query->profile;
    struct wait_place place = site->place;
    buffer_append_string(text, site->pool[0] ? site->pool : "[unnamed]");
    buffer_append_string(text, has_others ? " and others" : "");
    if (site->thread_count > 1)
        buffer_printf(text, " (%s threads)", format_count(site->thread_count).text);
    bool has_callee = place.callee && !(profile->functions.items[place.callee].flags & FUNCTION_UNNAMED);
    buffer_append_string(text, " in ");
    if (has_callee && place.function)
        buffer_append_slice(text, plain_call_name(report->query, place.callee));
    else if (site->facts.call)
        buffer_append_string(text, profile_text(profile, site->facts.call));
    else
        buffer_append_string(text, wait_class_name(site->facts.class));
    buffer_printf(text, " %s", format_duration(site->wait_ns).text);
    size_t caller_at = text->size;
    if (place.function)
        buffer_printf(text, ", from %s", query_function_short_name(report->query, place.function));
    if (place.file && place.line)
        buffer_printf(text, " %.*s:%u", SLICE_ARGUMENTS(slice_basename(profile_slice(profile, place.file))),
                      place.line);
    return caller_at;
}

/* Where it does not fit, the caller gets a line of its own. */
static void write_site(const struct report *report, const char **title, enum style style, struct buffer *text,
                       size_t caller_at)
{
    size_t width = report->options->width;
    if (!width || TITLE_WIDTH + text_width(buffer_slice(text)) <= width || caller_at == text->size) {
        write_line(report, title, style, buffer_string(text));
        return;
    }
    AUTO_FREE char *start = memory_copy_text(text->data, caller_at + strlen(","));
    write_line(report, title, style, start);
    buffer_append_repeated(report->out, ' ', TITLE_WIDTH + ITEM_GAP);
    report_write_line(report, style, TITLE_WIDTH + ITEM_GAP, buffer_string(text) + caller_at + strlen(", "));
}

static bool has_finding(const struct summary *summary, const struct wait_site *site)
{
    vector_for_each (finding, &summary->findings.list)
        if ((finding->kind == FINDING_LOCK && site->facts.class == WAIT_LOCK) ||
            (finding->kind == FINDING_IO && site->facts.class == WAIT_IO &&
             finding->site.function == site->place.function && finding->site.line == site->place.line))
            return true;
    return false;
}

struct line {
    struct wait_site site;
    bool has_others; /* pools than the site's own */
};

typedef VECTOR(struct line) line_vector;

static int compare_lines(const void *left, const void *right)
{
    const struct wait_site *a = &((const struct line *)left)->site, *b = &((const struct line *)right)->site;
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->stack, b->stack);
}

/* Threads of several names that wait in one place share a line. */
static void find_lines(const struct summary *summary, const struct wait_site *sites, size_t count, line_vector *lines)
{
    CLEANUP(u64_map_deinit) struct u64_map places = {0};
    for (const struct wait_site *site = sites; count--; site++) {
        if (!is_worth_telling(summary->report, site->wait_ns, LEAST_SITE_SHARE) ||
            (!site->facts.is_idle && has_finding(summary, site)))
            continue;
        uint64_t key = hash_combine(hash_u64(pack_ids(site->place.function, site->place.line)),
                                    pack_ids(site->place.callee, site->facts.class));
        struct u64_entry *place = u64_map_insert(&places, key);
        struct line *line = place->value && lines->items ? &lines->items[place->value - 1] : NULL;
        if (!line || !site->place.function) {
            vector_push(lines, (struct line){*site});
            place->value = lines->count;
            continue;
        }
        line->site.wait_ns += site->wait_ns;
        if (strcmp(line->site.pool, site->pool) != 0) {
            line->site.thread_count += site->thread_count;
            line->has_others = true;
        }
    }
    vector_sort(lines, compare_lines);
}

static void write_sites(const struct summary *summary, const char **title, const struct wait_site *sites, size_t count)
{
    const struct report *report = summary->report;
    CLEANUP(vector_deinit) line_vector lines = {0};
    find_lines(summary, sites, count, &lines);
    size_t shown = lines.count > MOST_SITES + 1 ? MOST_SITES : lines.count;
    int64_t rest_ns = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const struct line *line = &lines.items[i];
        if (i >= shown) {
            rest_ns += line->site.wait_ns;
            continue;
        }
        CLEANUP(buffer_deinit) struct buffer text = {0};
        size_t caller_at = append_site(report, &line->site, line->has_others, &text);
        write_site(report, title, line->site.facts.is_idle ? STYLE_FAINT : STYLE_PLAIN, &text, caller_at);
    }
    if (rest_ns) {
        AUTO_FREE char *text =
            string_printf("and %s in %zu more places", format_duration(rest_ns).text, lines.count - shown);
        write_line(report, title, STYLE_FAINT, text);
    }
}

void summary_write_waits(const struct summary *summary)
{
    const struct report *report = summary->report;
    if (!query_has_waits(report->query))
        return;
    CLEANUP(wait_summary_deinit) struct wait_summary waits;
    query_wait_summary(report->query, &waits);
    buffer_append_char(report->out, '\n');
    size_t start = report->out->size;

    const char *title = "Waiting";
    write_totals(report, &title, &waits);
    write_sites(summary, &title, waits.active.items, waits.active.count);
    title = "Idle";
    write_sites(summary, &title, waits.idle.items, waits.idle.count);
    report->out->size -= report->out->size == start;
}
