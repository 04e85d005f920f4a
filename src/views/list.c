#include "views/list.h"

#include "base/edit_distance.h"
#include "views/costs.h"
#include "views/findings.h"
#include "views/heading.h"
#include "views/run.h"
#include "views/threads.h"

extern const struct view_type summary_view, functions_view, tree_view, lines_view, threads_view, modules_view,
    locks_view, zones_view, syscalls_view, processes_view, heap_view, ranks_view, findings_view, callers_view,
    callees_view;

const struct view_type *const view_types[] = {
    &summary_view,  &functions_view, &tree_view, &lines_view, &threads_view,  &modules_view, &locks_view,   &zones_view,
    &syscalls_view, &processes_view, &heap_view, &ranks_view, &findings_view, &callers_view, &callees_view, NULL,
};

const struct table_type *const common_tables[] = {
    &metrics_table, &quality_table, &run_table, &notes_table, &threads_table, &functions_table, &findings_table, NULL,
};

const char *report_view_name(size_t index)
{
    return view_types[index] ? view_types[index]->name : NULL;
}

const struct view_type *view_type_find(const char *name)
{
    const struct view_type *const *view = view_types;
    while (*view && strcmp((*view)->name, name) != 0)
        view++;
    return *view;
}

static const struct table_type *count_down(const struct table_type *const *types, size_t *index)
{
    for (; types && *types; types++)
        if (!(*index)--)
            return *types;
    return NULL;
}

const struct table_type *table_type_at(size_t index)
{
    const struct table_type *type = count_down(common_tables, &index);
    for (const struct view_type *const *view = view_types; !type && *view; view++)
        type = count_down(TABLES((*view)->main), &index) ?: count_down((*view)->data, &index)
                                                         ?: count_down((*view)->extra, &index);
    return type;
}

const struct table_type *table_type_find(const char *name)
{
    const struct table_type *type;
    for (size_t i = 0; (type = table_type_at(i)) && strcmp(type->name, name) != 0;)
        i++;
    return type;
}

/* `names` ends with NULL. */
static struct error *check_name(const char *const *names, const char *wanted, const char *noun)
{
    struct suggestion suggestion = {.typed = slice_from_string(wanted)};
    CLEANUP(buffer_deinit) struct buffer list = {0};
    for (; *names; names++) {
        if (strcmp(*names, wanted) == 0)
            return NULL;
        suggestion_offer(&suggestion, *names);
        buffer_printf(&list, "%s%s", list.size ? ", " : "", *names);
    }
    struct error *error = error_create(ERROR_USAGE, "there is no %s '%s'", noun, wanted);
    if (suggestion.best)
        error_advise(error, "Did you mean '%s'?", suggestion.best);
    return error_advise(error, "The choices are: %s.", buffer_string(&list));
}

/* With no view named, --function and --sort ask for the table of functions, and --hist for that of system calls. */
struct error *report_init(struct report *report, const struct query *query, const struct report_options *options)
{
    *report = (struct report){query, *options};
    const char *names[ARRAY_COUNT(view_types)] = {0};
    for (size_t i = 0; view_types[i]; i++)
        names[i] = view_types[i]->name;
    if (options->view)
        TRY(check_name(names, options->view, "view"));
    const struct view_type *view = options->view                        ? view_type_find(options->view)
                                   : options->histogram                 ? &syscalls_view
                                   : options->function || options->sort ? &functions_view
                                                                        : &summary_view;
    report->view = view;
    if (options->histogram && view != &syscalls_view)
        return error_create(ERROR_USAGE, "the view '%s' takes no --hist", view->name);
    if (options->sort && !view->main->sort_keys)
        return error_create(ERROR_USAGE, "the view '%s' takes no --sort", view->name);
    if (options->sort)
        TRY(error_wrap(check_name(view->main->sort_keys, options->sort, "sort key"), "--view %s", view->name));
    if (options->function && view->function_use == FUNCTION_REFUSED)
        return error_advise(error_create(ERROR_USAGE, "the view '%s' takes no --function", view->name),
                            "--focus-subtree F and --focus-call F narrow any view to a function.");
    if (!options->function && view->function_use == FUNCTION_REQUIRED)
        return error_create(ERROR_USAGE, "the view '%s' needs --function F", view->name);
    return options->function && query ? query_find_functions(query, options->function, &report->functions) : NULL;
}

struct error *report_check_options(const struct report_options *options)
{
    CLEANUP(report_deinit) struct report report;
    return report_init(&report, NULL, options);
}

void report_describe(struct report *report)
{
    if (report->view->describe)
        report->view->describe(report);
    else if (report_add_heading(report))
        report_add_table(report, report->view->main);
}
