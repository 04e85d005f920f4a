#include "profile/wait.h"

#include "profile/builder.h"

static const char *const class_names[WAIT_CLASS_COUNT] = {
    [WAIT_LOCK] = "lock",           [WAIT_CONDITION] = "condition", [WAIT_IO] = "io",
    [WAIT_SLEEP] = "sleep",         [WAIT_POLL] = "poll",           [WAIT_JOIN] = "join",
    [WAIT_PREEMPTED] = "preempted", [WAIT_OTHER] = "other",
};

const char *wait_class_name(enum wait_class class)
{
    return class_names[class];
}

static bool says(const struct profile *profile, labels_id labels, const char *key, const char *value)
{
    return slice_is(profile_slice(profile, profile_label_text(profile, labels, key)), value);
}

struct wait_facts wait_facts_read(const struct profile *profile, labels_id labels)
{
    struct slice class_name = profile_slice(profile, profile_label_text(profile, labels, LABEL_WAIT));
    enum wait_class class = 0;
    while (class < WAIT_OTHER && !slice_is(class_name, class_names[class]))
        class ++;
    return (struct wait_facts){
        .class = class,
        .is_idle = says(profile, labels, LABEL_IDLE, "yes"),
        .is_deadlocked = says(profile, labels, LABEL_DEADLOCK, "yes"),
        .call = profile_label_text(profile, labels, LABEL_WAIT_CALL),
        .file_kind = profile_label_text(profile, labels, LABEL_FILE_KIND),
        .file = profile_label_text(profile, labels, LABEL_FILE),
        .lock = profile_label_text(profile, labels, LABEL_LOCK),
        .lock_kind = profile_label_text(profile, labels, LABEL_LOCK_KIND),
        .lock_address = (uint64_t)profile_label_value(profile, labels, LABEL_LOCK_ADDRESS, LABEL_NUMBER),
        .holder = (thread_id)profile_label_value(profile, labels, LABEL_HOLDER, LABEL_THREAD),
        .waker = (thread_id)profile_label_value(profile, labels, LABEL_WAKER, LABEL_THREAD),
        .holder_stack = (stack_id)profile_label_value(profile, labels, LABEL_HOLDER_STACK, LABEL_STACK),
        .holder_state = profile_label_text(profile, labels, LABEL_HOLDER_STATE),
    };
}

labels_id wait_facts_intern(struct profile *profile, const struct wait_facts *facts)
{
    /* What varies most comes last, so that lists share their tails. */
    const struct {
        const char *key;
        enum label_kind kind;
        int64_t value;
    } links[] = {
        {LABEL_WAIT, LABEL_TEXT, profile_intern_string(profile, class_names[facts->class])},
        {LABEL_IDLE, LABEL_TEXT, profile_intern_string(profile, facts->is_idle ? "yes" : "no")},
        {LABEL_WAIT_CALL, LABEL_TEXT, facts->call},
        {LABEL_FILE_KIND, LABEL_TEXT, facts->file_kind},
        {LABEL_FILE, LABEL_TEXT, facts->file},
        {LABEL_LOCK_KIND, LABEL_TEXT, facts->lock_kind},
        {LABEL_LOCK, LABEL_TEXT, facts->lock},
        {LABEL_LOCK_ADDRESS, LABEL_NUMBER, (int64_t)facts->lock_address},
        {LABEL_HOLDER, LABEL_THREAD, facts->holder},
        {LABEL_HOLDER_STATE, LABEL_TEXT, facts->holder_state},
        {LABEL_HOLDER_STACK, LABEL_STACK, facts->holder_stack},
        {LABEL_DEADLOCK, LABEL_TEXT, facts->is_deadlocked ? profile_intern_string(profile, "yes") : 0},
        {LABEL_WAKER, LABEL_THREAD, facts->waker},
    };
    labels_id labels = 0;
    for (size_t i = 0; i < ARRAY_COUNT(links); i++) {
        if (!links[i].value)
            continue;
        string_id key = profile_intern_string(profile, links[i].key);
        labels = profile_intern_label(profile, (struct label){labels, key, links[i].kind, links[i].value});
    }
    return labels;
}
