/* Adding to a profile. "Intern" returns the id of an equal entry where there is one. Adding to a table moves it, so
 * keep ids, not pointers. Spans, counters, markers and code are added with vector_push(). */
#pragma once

#include "profile/profile.h"

static inline string_id profile_intern(struct profile *profile, struct slice text)
{
    return string_table_intern(&profile->strings, text);
}

/* NULL gives 0. */
static inline string_id profile_intern_string(struct profile *profile, const char *text)
{
    return profile_intern(profile, slice_from_string(text));
}

/* By path and build ID. With MODULE_UNKNOWN, the kind is judged from the path. An empty path gives 0. */
module_id profile_intern_module(struct profile *profile, struct slice path, struct slice build_id,
                                enum module_kind kind);

/* See struct function for its identity; the first entry's other fields hold. A `linkage_name` of 0 means `name`. */
function_id profile_intern_function(struct profile *profile, struct function function);

/* The function MODULE+0xSTART; [unknown] without a module. */
function_id profile_intern_unnamed_function(struct profile *profile, module_id module, uint64_t start);

symbol_id profile_intern_symbol(struct profile *profile, struct symbol symbol);

/* With a `symbol` of 0, a location is its module and address, and can be named later. Otherwise the symbol counts too,
 * so that imported frames without addresses, and JIT code at a reused one, stay apart. */
location_id profile_intern_location(struct profile *profile, module_id module, uint64_t address, symbol_id symbol);

/* Replaces a location's symbol. */
void profile_name_location(struct profile *profile, location_id location, symbol_id symbol);

/* The location of a frame that has only a name, and perhaps a module. */
location_id profile_intern_frame(struct profile *profile, module_id module, struct slice name);

/* The location of a frame that stands for no code, such as FRAME_TRUNCATED. */
location_id profile_intern_synthetic_frame(struct profile *profile, const char *name);

stack_id profile_intern_stack(struct profile *profile, stack_id parent, location_id location);

/* `rest` with one more label. */
labels_id profile_intern_label(struct profile *profile, struct label label);
labels_id profile_intern_text_label(struct profile *profile, labels_id rest, struct slice key, struct slice value);

/* By pid, tid, names and labels. For sources whose threads never change. */
thread_id profile_intern_thread(struct profile *profile, struct thread thread);

/* Always a new thread, which profile_update_thread() may rename or end. */
thread_id profile_add_thread(struct profile *profile, struct thread thread);
void profile_update_thread(struct profile *profile, thread_id id, struct thread thread);

span_kind_id profile_intern_span_kind(struct profile *profile, struct span_kind kind);

/* The metric of this name and unit, added with `flags` if it is new. The pointer lasts as long as the profile. */
struct metric *profile_intern_metric(struct profile *profile, struct slice name, struct slice unit, uint32_t flags);

/* Adds the note unless it is there already. `advice` may be NULL. */
void profile_add_note(struct profile *profile, enum note_kind kind, const char *text, const char *advice);

/* Readies a profile for queries: names each location that has no symbol MODULE+0xADDRESS, counts unnamed samples, and
 * takes the run's start and end from the rows where they are unknown. It may be called again after more is added. */
void profile_finish(struct profile *profile);

/* Replaces the profile with a copy that has only the strings which are in use, so that no text travels unseen. The copy
 * is not finished. */
struct error *profile_compact(struct profile **profile) MUST_CHECK;

/* Takes the embedded source out, in such a copy if there is any. */
struct error *profile_remove_source(struct profile **profile) MUST_CHECK;

/* Adds all of `from` to `into`. Times keep their distance on the wall clock where both runs have one, and otherwise
 * both start together. Metrics of one name and unit become one. */
struct error *profile_merge(struct profile *into, const struct profile *from) MUST_CHECK;
