/* What kind of wait a thread is in. The system call tells for most; a futex may be anything, and the names on the stack
 * tell what. */
#pragma once

#include "base/u64_map.h"
#include "record/sources/waits/calls.h"

struct wait_kind {
    enum wait_class class;
    bool is_idle;
    const char *lock_kind; /* see LABEL_LOCK_KIND; NULL if it is no lock */
    bool is_held;          /* so whoever wakes a waiter had held it */
    bool has_owner;        /* it is a pthread mutex, so what was read as its owner is one */
    bool has_word_pair;    /* threads wait on either of two words in it */
};

/* Start with the profile set. */
struct classifier {
    const struct profile *profile;
    struct u64_map rule_by_stack;
};

void classifier_deinit(struct classifier *classifier);

/* Whether the names that it needs have arrived. */
bool classifier_is_ready(const struct classifier *classifier, const struct blocked_call *call, stack_id stack);

struct wait_kind classify_wait(struct classifier *classifier, const struct blocked_call *call, stack_id stack);
