/* One view of `sear report`, and what views share. A new view is a file here and a row in render/report.c. */
#pragma once

#include "query/select/command_line.h"
#include "query/select/metric_format.h"
#include "query/trees/costs.h"
#include "render/report.h"
#include "render/table.h"

struct report {
    const struct query *query;
    const struct report_options *options;
    struct function_set functions; /* those that --function names */
    size_t sort;                   /* an index into the view's keys */
    size_t limit;                  /* SIZE_MAX for all */
    struct buffer *out;
};

enum function_use { FUNCTION_REFUSED, FUNCTION_OPTIONAL, FUNCTION_REQUIRED };

struct report_view {
    const char *name;
    const char *const *sort_keys; /* NULL-terminated, the default first; or NULL */
    enum function_use function_use;
    size_t text_limit; /* without --limit */
    bool own_heading;  /* else the text starts with report_write_heading(), and a view of no rows stops there */
    void (*write_text)(const struct report *report);
    void (*write_json)(const struct report *report, struct json *json); /* adds the key named after the view */
};

extern const struct report_view summary_view, functions_view, lines_view, tree_view, callers_view, callees_view,
    threads_view, processes_view, modules_view, zones_view;
extern const struct report_view syscalls_view, ranks_view, findings_view, locks_view;

/* The keys that every JSON report has. */
void report_json_functions(const struct report *report, bool is_the_view, struct json *json);
void report_json_threads(const struct report *report, struct json *json);
void report_json_profile(const struct report *report, struct json *json);

/* "name", "linkage_name", "module" and "kind". */
void report_json_function(const struct report *report, function_id function, struct json *json);
void report_json_value(const struct report *report, const char *key, int64_t value, struct json *json);

/* The program and the metric's total, and what is selected. */
void report_write_heading(const struct report *report);
void report_write_selection(const struct report *report);

/* Says why, and returns true, if no sample is selected. `after_notes` tells that the profile's notes are shown. */
bool report_write_no_samples(const struct report *report, bool after_notes);

/* A line of foreign text, wrapped to the terminal. The caller has written `indent` columns. */
void report_write_line(const struct report *report, enum style style, size_t indent, const char *text);

/* Writes the table, then says so if `left_out` rows did not fit the limit. */
void report_write_table(const struct report *report, const struct table *table, size_t left_out);

static inline struct file_names report_files(const struct report *report)
{
    return (struct file_names){report->options->files, report->options->file_count};
}

/* False if the profile came through a pipe, so that no command is worth suggesting. */
bool report_can_read_again(const struct report *report);

/* Appends "sear WORDS", with the report's files and selection. */
void report_append_command(const struct report *report, const char *words, struct buffer *out);

/* A line with "> COMMAND". It is never broken, so that it can be copied. */
void report_write_command(const struct report *report, size_t indent, const char *command);

/* The same for what report_append_command() makes of `words`, if the profile can be read again. */
void report_suggest(const struct report *report, size_t indent, const char *words);

/* "CPU", or the metric's name. */
const char *report_metric_title(const struct report *report);

/* Short or full, as asked. */
const char *report_function_name(const struct report *report, function_id function);

/* Two cells: the share of the total, and the value. */
void report_add_value(const struct report *report, struct table *table, int64_t value);

/* A bar for `value` out of `largest`, on a terminal only. */
void report_add_bar(const struct report *report, struct table *table, int64_t value, int64_t largest);

/* Empty where the value is the count of samples itself. */
void report_add_samples(const struct report *report, struct table *table, uint64_t samples);

/* "FILE:LINE", or empty. */
void report_add_place(const struct report *report, struct table *table, string_id file, uint32_t line);

/* A function's name in its colour, marked if it is the kernel's or inlined. */
struct table_cell report_function_cell(const struct report *report, function_id function, bool inlined);

#define COLUMN_NUMBER(name, rank)                                                                                      \
    {                                                                                                                  \
        .title = (name), .right = true, .drop_rank = (rank)                                                            \
    }
#define COLUMN_BAR                                                                                                     \
    {                                                                                                                  \
        .title = "", .drop_rank = 9                                                                                    \
    }
