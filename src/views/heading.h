/* Phrases about a profile as a whole. */
#pragma once

#include "views/model/report.h"

/* Names a function of the user's own code; 0 stands for the stacks that have none. */
static inline struct view_cell function_cell(function_id function)
{
    return (struct view_cell){
        .style = STYLE_FAINT, .text = function ? NULL : "(outside your code)", .function = function};
}

/* "1 thread" or "2,048 threads". */
const char *report_counted(struct report *report, uint64_t count, const char *noun);

/* "CPU", or the metric's name. */
const char *report_metric_title(const struct report *report);

/* "3.30 s CPU", "1,024 samples" or "12.0 MiB alloc-bytes". */
const char *report_amount(struct report *report, int64_t value);

/* The program's name and then `text`. */
void report_add_title(struct report *report, const char *text);
void report_add_selection(struct report *report);

/* Both of those, with the metric's total. */
void report_add_total(struct report *report);

/* Says why, and returns true, if no sample is selected. `after_notes` tells that the profile's notes are shown. */
bool report_add_no_samples(struct report *report, bool after_notes);

/* report_add_total() and then that. Returns whether there is anything to show below. */
bool report_add_heading(struct report *report);

void report_add_note(struct report *report, enum note_kind kind, const char *text, const char *advice);
void report_add_profile_note(struct report *report, const struct note *note);

/* The profile's warnings and denials that have `word` in them. */
void report_add_notes_on(struct report *report, const char *word);

/* Warns if the profile is unfinished. */
void report_add_unfinished(struct report *report);

/* Appends ", exit 0" or the like, if it is known. */
void append_ending(const struct run *run, struct buffer *out);
