#include "query/select/row_filter.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "profile/wait.h"
#include "query/names/candidates.h"

enum { MAX_LABEL_KEYS = 64 };

/* Names such as [vdso] are meant as they stand. */
static bool glob_matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool is_number(const char *text, uint64_t number)
{
    uint64_t typed;
    return slice_to_u64(slice_from_string(text), 10, &typed) && typed == number;
}

/* A table whose entries an option picks by name. */
struct pickable {
    const char *noun, *plural;
    bool (*matches)(const struct profile *profile, uint32_t id, const char *glob);
    string_id (*name)(const struct profile *profile, uint32_t id);
};

static string_id thread_name(const struct profile *profile, uint32_t id)
{
    return profile->threads.items[id].name;
}

/* Where the input does not name processes, the main thread does. */
static string_id process_name(const struct profile *profile, uint32_t id)
{
    const struct thread *thread = &profile->threads.items[id];
    return thread->process_name || (thread->pid && thread->pid != thread->tid) ? thread->process_name : thread->name;
}

static string_id module_name(const struct profile *profile, uint32_t id)
{
    return profile->modules.items[id].name;
}

static bool thread_matches(const struct profile *profile, uint32_t id, const char *glob)
{
    const struct thread *thread = &profile->threads.items[id];
    return (glob[0] == '#' && is_number(glob + 1, id)) || (thread->tid && is_number(glob, thread->tid)) ||
           (id && glob_matches(glob, profile_text(profile, thread->name)));
}

static bool process_matches(const struct profile *profile, uint32_t id, const char *glob)
{
    const struct thread *thread = &profile->threads.items[id];
    return (thread->pid && is_number(glob, thread->pid)) ||
           (id && glob_matches(glob, profile_text(profile, process_name(profile, id))));
}

static bool module_matches(const struct profile *profile, uint32_t id, const char *glob)
{
    const struct module *module = &profile->modules.items[id];
    return id && (glob_matches(glob, profile_text(profile, module->name)) ||
                  (strchr(glob, '/') && glob_matches(glob, profile_text(profile, module->path))));
}

static struct error *refuse_glob(const struct profile *profile, const struct pickable *table, size_t count,
                                 const char *glob)
{
    struct error *error = error_create(ERROR_FAILED, "no %s matches '%s'", table->noun, glob);
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, slice_from_string(glob));
    for (uint32_t id = 1; id < count; id++)
        candidates_offer(&candidates, profile_slice(profile, table->name(profile, id)));
    if (!candidates.list.count)
        return error_advise(error, "This profile names no %s.", table->plural);
    AUTO_FREE char *heading = string_printf("The %s are:", table->plural);
    return candidates_advise(&candidates, error, heading, "The nearest are:");
}

static struct error *pick(const struct profile *profile, const struct pickable *table, size_t count,
                          const owned_strings *globs, bool *picked)
{
    vector_for_each (glob, globs) {
        bool found = false;
        for (uint32_t id = 0; id < count; id++)
            if (table->matches(profile, id, *glob))
                picked[id] = found = true;
        if (!found)
            return refuse_glob(profile, table, count, *glob);
    }
    return NULL;
}

struct error *select_modules(const struct profile *profile, const struct selection *selection, bool *wanted)
{
    static const struct pickable modules = {"module", "modules", module_matches, module_name};
    return pick(profile, &modules, profile->modules.count, &selection->modules, wanted);
}

static struct error *select_threads(struct row_filter *filter, const struct profile *profile,
                                    const struct selection *selection)
{
    static const struct pickable threads = {"thread", "threads", thread_matches, thread_name};
    static const struct pickable processes = {"process", "processes", process_matches, process_name};
    if (!selection->threads.count && !selection->processes.count)
        return NULL;
    size_t count = profile->threads.count;
    filter->threads = memory_new_array(bool, count);
    AUTO_FREE bool *in_process = memory_new_array(bool, count);
    TRY(pick(profile, &threads, count, &selection->threads, filter->threads));
    TRY(pick(profile, &processes, count, &selection->processes, in_process));
    for (size_t id = 0; id < count; id++)
        filter->threads[id] =
            (filter->threads[id] || !selection->threads.count) && (in_process[id] || !selection->processes.count);
    return NULL;
}

/* As the user would type it. A stack has no text. */
static const char *label_text(const struct profile *profile, const struct label *label, char digits[static 24])
{
    if (label->kind == LABEL_TEXT)
        return profile_text(profile, (string_id)label->value);
    if (label->kind == LABEL_THREAD)
        return profile_text(profile, profile->threads.items[label->value].name);
    snprintf(digits, 24, "%" PRId64, label->value);
    return label->kind == LABEL_NUMBER ? digits : "";
}

static struct error *refuse_label(const struct profile *profile, const char *condition)
{
    struct error *error = error_create(ERROR_FAILED, "no label matches '%s'", condition);
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, slice_from_string(condition));
    for (size_t id = 1; id < profile->labels.count; id++) {
        const struct label *label = &profile->labels.items[id];
        char digits[24];
        AUTO_FREE char *text =
            string_printf("%s=%s", profile_text(profile, label->key), label_text(profile, label, digits));
        if (label->kind != LABEL_STACK)
            candidates_offer(&candidates, slice_from_string(text));
    }
    if (!candidates.list.count)
        return error_advise(error, "This profile has no labels.");
    return candidates_advise(&candidates, error, "The labels are:", "The nearest are:");
}

static struct slice condition_key(const char *condition)
{
    return (struct slice){condition, strcspn(condition, "=")};
}

/* Gives a verdict on each link by itself. Conditions with one key share a bit. A value that never occurs is no error:
 * that nothing waited for a lock is an answer. */
static struct error *judge_links(struct row_filter *filter, const struct profile *profile,
                                 const struct selection *selection, size_t index)
{
    char *const *conditions = selection->labels.items;
    struct slice key = condition_key(conditions[index]);
    const char *glob = slice_skip(slice_from_string(conditions[index]), key.size + 1).data;
    size_t first = 0;
    while (!slice_equals(condition_key(conditions[first]), key))
        first++;
    if (first >= MAX_LABEL_KEYS)
        return error_create(ERROR_USAGE, "too many conditions for --where: at most %d", MAX_LABEL_KEYS);
    uint64_t bit = UINT64_C(1) << first;
    /* A selected part of a recording may have no wait left to carry that label. */
    bool known = slice_is(key, LABEL_IDLE) && profile_find_metric(profile, METRIC_NAME_WAIT);
    for (size_t id = 1; id < profile->labels.count; id++) {
        const struct label *label = &profile->labels.items[id];
        if (!slice_equals(profile_slice(profile, label->key), key))
            continue;
        char digits[24];
        known = true;
        filter->label_lists[id].present = bit;
        if (glob_matches(glob, label_text(profile, label, digits)))
            filter->label_lists[id].wanted = bit;
    }
    /* Time on the CPU has no such label, and is not idle either. */
    if (slice_is(key, LABEL_IDLE) && glob_matches(glob, "no"))
        filter->label_lists[0].wanted |= bit;
    filter->all_keys |= bit;
    return known ? NULL : refuse_label(profile, conditions[index]);
}

static struct label_verdict verdict_over(struct label_verdict near, struct label_verdict far)
{
    return (struct label_verdict){near.present | far.present, near.wanted | (far.wanted & ~near.present)};
}

static struct error *select_labels(struct row_filter *filter, const struct profile *profile,
                                   const struct selection *selection)
{
    if (!selection->labels.count)
        return NULL;
    struct label_verdict *lists = filter->label_lists = memory_new_array(struct label_verdict, profile->labels.count);
    for (size_t index = 0; index < selection->labels.count; index++)
        TRY(judge_links(filter, profile, selection, index));
    for (size_t id = 1; id < profile->labels.count; id++)
        lists[id] = verdict_over(lists[id], lists[profile->labels.items[id].rest]);
    filter->thread_labels = memory_new_array(uint64_t, profile->threads.count);
    for (size_t id = 0; id < profile->threads.count; id++)
        filter->thread_labels[id] =
            verdict_over(lists[profile->threads.items[id].labels], lists[profile->run.labels]).wanted;
    return NULL;
}

struct error *row_filter_init(struct row_filter *filter, const struct profile *profile,
                              const struct selection *selection, const struct query_metric *metric)
{
    *filter = (struct row_filter){0};
    TRY(select_threads(filter, profile, selection));
    filter->by_time = selection->has_from || selection->has_to;
    filter->from_ns = selection->has_from ? saturating_add(profile->run.start_ns, selection->from_ns) : INT64_MIN;
    filter->to_ns = selection->has_to ? saturating_add(profile->run.start_ns, selection->to_ns) : INT64_MAX;
    if (filter->by_time && !(metric->flags & METRIC_TIMED))
        return error_create(ERROR_FAILED, "cannot select by --time: the rows of '%s' have no times", metric->name);
    return select_labels(filter, profile, selection);
}

void row_filter_deinit(struct row_filter *filter)
{
    memory_free(filter->threads);
    memory_free(filter->label_lists);
    memory_free(filter->thread_labels);
}
