/* Threads that stand still for a file, a pipe or a socket. */
#include "query/findings/rule.h"
#include "query/timeline/threads.h"

/* Of the elapsed time: one place's waits, a parked thread's one wait, and the others' work meanwhile. */
#define LEAST_OF_ELAPSED 0.15
#define PARKED_SHARE 0.8
#define LEAST_WORK_SHARE 0.05

enum { MOST_SITES = 2, MOST_PATH_BYTES = 40 };

/* A helper thread that sits in one read for the whole run, while others work, holds nothing up. */
static bool is_parked(const struct finding_context *context, const struct wait_site *site)
{
    double elapsed = (double)context->elapsed_ns;
    if (!context->cpu || !context->elapsed_ns || site->count > site->thread_count ||
        (double)site->longest_ns < PARKED_SHARE * elapsed || (double)context->cpu->total < LEAST_WORK_SHARE * elapsed)
        return false;
    CLEANUP(thread_table_deinit) struct thread_table table;
    query_thread_costs(context->cpu, &table);
    vector_for_each (pool, &table.pools)
        if (strcmp(pool->name, site->pool) != 0 || pool->thread_count > site->thread_count)
            return true;
    return false;
}

static const char *advice_for(const struct profile *profile, const struct wait_facts *facts)
{
    struct slice kind = profile_slice(profile, facts->file_kind);
    if (name_is_among(profile_slice(profile, facts->call), "fsync fdatasync sync* msync"))
        return "Sync once for many writes, or in a thread that nothing waits for";
    if (name_is_among(kind, "tcp udp unix socket"))
        return "Send several requests before waiting for an answer, or do other work meanwhile";
    if (name_is_among(kind, "pipe"))
        return "The other end sets the pace: profile that, or do other work meanwhile";
    return "Read ahead and write behind in larger blocks, or do other work meanwhile";
}

static void say_file(const struct profile *profile, const struct wait_facts *facts, struct buffer *out)
{
    struct slice kind = profile_slice(profile, facts->file_kind);
    struct slice path = profile_slice(profile, facts->file);
    if (path.size > MOST_PATH_BYTES)
        buffer_printf(out, " on …/%.*s", SLICE_ARGUMENTS(slice_basename(path)));
    else if (facts->file)
        buffer_printf(out, " on %s", profile_text(profile, facts->file));
    else if (name_is_among(kind, "tcp udp unix"))
        buffer_printf(out, " on a %s socket", slice_is(kind, "tcp") ? "TCP" : slice_is(kind, "udp") ? "UDP" : "Unix");
    else if (kind.size)
        buffer_printf(out, " on %s %s", slice_is(kind, "event") ? "an" : "a", kind.data);
}

static void report(const struct finding_context *context, const struct wait_site *site)
{
    const struct profile *profile = context->profile;
    struct draft draft = draft_for_wait(context, FINDING_IO, site->wait_ns, site->place);
    draft_say_threads(&draft.text, site->pool, site->thread_count);
    buffer_printf(&draft.text, " waited %s%s for %s", context->waits.is_estimated ? "about " : "",
                  format_duration(site->wait_ns).text,
                  site->facts.call ? profile_text(profile, site->facts.call) : "I/O");
    say_file(profile, &site->facts, &draft.text);
    draft_say_known_site(&draft, &draft.text, draft.finding.site, ", in ");
    if (site->count > 1 && !context->waits.is_estimated)
        buffer_printf(&draft.evidence, "%s waits of %s on average, the longest %s", format_count(site->count).text,
                      format_duration(site->wait_ns / (int64_t)site->count).text,
                      format_duration(site->longest_ns).text);
    draft_next_report(&draft, "--view tree --where wait=io", 0);
    draft_submit(&draft, advice_for(profile, &site->facts));
}

void find_blocking_io(const struct finding_context *context)
{
    size_t count = 0;
    vector_for_each (site, &context->waits.active)
        if (site->facts.class == WAIT_IO && finding_is_long(context, site->wait_ns, LEAST_OF_ELAPSED) &&
            !is_parked(context, site) && count++ < MOST_SITES)
            report(context, site);
}
