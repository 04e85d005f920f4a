/* Rules and registers for a walker's current frame, where the tables have none or cannot be trusted. */
#pragma once

#include "unwind/walker.h"

/* What kind of place `address` is to return to; SITE_NONE if it is not even code. */
enum return_site infer_return_site(const struct walker *walker, uint64_t address);

/* A rule for code that has none, or NULL. It may point into `storage`. */
const struct cfi_rule *infer_rule(struct walker *walker, union rule_storage *storage) __attribute__((nonnull));

/* What infer_rule() has read from the code alone for this return address, or NULL. It may be RULE_BROKEN. */
const struct cfi_rule *infer_kept_rule(const struct code_region *region, uint64_t return_address);

/* Whether the code has to confirm the table's `rule`. If so, infer_checked_rule() gives the one that holds. */
static inline bool infer_doubts_rule(const struct walker *walker, const struct cfi_rule *rule)
{
    return rule->flags ? rule->flags & RULE_THROWS : walker->interrupted && walker->cpu->corrects_rule;
}

const struct cfi_rule *infer_checked_rule(const struct walker *walker, const struct cfi_rule *rule);

/* Sets an unknown frame pointer from the function's prologue. */
bool infer_frame_pointer(struct walker *walker);

/* The rule of a function that keeps a frame pointer, outside its prologue and epilogue. */
const struct cfi_rule *infer_frame_pointer_rule(const struct unwind_cpu *cpu, union rule_storage *storage);

/* The rule for a signal trampoline without tables, such as musl's and Go's, or without usable ones, such as Arm's. */
const struct cfi_rule *infer_signal_return_rule(const struct unwind_cpu *cpu, union rule_storage *storage);
