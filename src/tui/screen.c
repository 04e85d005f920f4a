#include "tui/screen.h"

#include "base/hash.h"
#include "query/timeline/threads.h"
#include "tui/browser.h"
#include "views/tree_search.h"

/* A level of threads needs a second pass over the rows, which takes seconds for ten million. */
enum { MOST_ROWS_BY_THREAD = 500000 };

uint64_t node_key(const struct call_tree *tree, uint32_t id, uint64_t parent_key)
{
    const struct call_node *node = &tree->nodes.items[id];
    const char *thread = node->thread ? call_tree_name(tree, id, true) : NULL;
    return hash_combine(parent_key, thread ? hash_bytes(thread, strlen(thread))
                                           : function_key(tree->query->profile, node->function));
}

struct subject subject_of_node(const struct call_tree *tree, uint32_t id)
{
    return (struct subject){tree->nodes.items[id].function, .tree = tree, .node = id};
}

struct subject subject_of_row(struct row_ref row)
{
    struct row_subject subject = row_subject(row);
    return (struct subject){subject.function, subject.file, subject.line};
}

void screen_narrow(struct screen *screen, const struct table_type *type, struct row_ref row)
{
    struct narrowing narrowing = {0};
    if (type->narrow)
        narrowing = type->narrow(row.table, view_row(row.table, row.index));
    /* Selecting unloads the report that has the value. */
    AUTO_FREE char *value = narrowing.option ? memory_copy_string(narrowing.value) : NULL;
    if (value && browser_select_only(screen->browser, narrowing.option, value))
        browser_show_tab(screen->browser, "functions");
}

void screen_find_functions(const struct screen *screen, struct function_set *set)
{
    const struct browser *browser = screen->browser;
    CLEANUP(u64_map_deinit) struct u64_map wanted = {0};
    vector_for_each (key, &screen->functions)
        u64_map_insert(&wanted, *key);
    for (function_id id = 1; id < browser->function_count; id++)
        if (u64_map_find(&wanted, function_key(browser->profile, id)))
            function_set_add(set, browser->query, query_function_id(browser->query, id));
}

void screen_draw_function(const struct screen *screen, struct pen *pen, function_id function, bool inlined, int width)
{
    const struct browser *browser = screen->browser;
    enum frame_kind kind = query_function_kind(browser->query, function);
    const char *mark = kind == FRAME_KIND_KERNEL ? " [k]" : inlined ? " [i]" : "";
    int ink = function_set_has(&browser->matches, function) ? INK_BOX_MATCH : (int)style_for_kind(kind);
    width = MIN(width, pen_room(pen));
    const char *name = report_function_name(&screen->report, function);
    /* Of a qualified name, the outer scopes tell least. */
    bool is_qualified = !browser->full_names && strstr(name, "::");
    pen_fit(pen, ink, slice_from_string(name), width - string_width(mark),
            is_qualified ? TEXT_CUT_START : TEXT_CUT_MIDDLE);
    pen_text(pen, STYLE_FAINT, mark);
}

void screen_search(struct screen *screen, int direction)
{
    struct list *list = &screen->list;
    if (screen->type->search)
        screen->type->search(screen, direction);
    for (size_t distance = direction != 0; screen->type->is_match && distance < list->count; distance++) {
        size_t row = (list->cursor + (direction < 0 ? list->count - distance : distance)) % list->count;
        if (screen->type->is_match(screen, row)) {
            list->cursor = row;
            return;
        }
    }
}

uint32_t screen_find_call(const struct screen *screen, struct call_tree *tree, uint32_t from, int direction)
{
    const struct function_set *matches = &screen->browser->matches;
    if (!matches->ids.count)
        return 0;
    return direction ? tree_next_match(tree, matches, 0, from, direction < 0) : tree_heaviest_match(tree, matches);
}

bool screen_text_matches(const struct screen *screen, const char *text)
{
    struct buffer *search = &screen->browser->search;
    return search->size && strcasestr(text, buffer_string(search));
}

void screen_explain_emptiness(struct screen *screen, struct area area)
{
    const struct browser *browser = screen->browser;
    if (screen->list.count)
        return;
    const char *reason = "Nothing to show in this selection.";
    if (browser->search.size)
        reason = "Nothing matches the search. Esc clears it.";
    else if (screen->view && screen->view->is_offered)
        reason = report_table(&screen->report, screen->view->main)->remark ?: screen->view->main->empty ?: reason;
    else if (!browser->query->total && !browser->query->samples)
        reason = browser->live ? "No samples yet." : "No samples.";
    area_take_line(&area);
    struct pen pen = area_take_line(&area);
    pen_printf(&pen, STYLE_WARM, "  %s", reason);
}

struct call_tree *screen_create_tree(const struct query *query, const struct query *like, bool by_name)
{
    CLEANUP(thread_table_deinit) struct thread_table threads = {0};
    size_t rows = 0;
    for (size_t part = 0; part < like->metric->part_count; part++)
        rows += like->metric->parts[part]->row_count;
    if (rows <= MOST_ROWS_BY_THREAD)
        query_thread_costs(like, &threads);
    return call_tree_create(
        query, &(struct call_tree_options){.by_thread = threads.pools.count > 1 && !query->selection.invert,
                                           .by_name = by_name});
}

void screen_draw_heading(const struct screen *screen, struct pen pen, const struct function_set *functions,
                         int64_t total, int64_t self)
{
    const struct query *query = screen->browser->query;
    if (!functions->ids.count)
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (functions->ids.count > 1)
        buffer_printf(&text, " and %zu more", functions->ids.count - 1);
    buffer_printf(&text, "  total %s (%s), self %s (%s)", format_metric(query->metric, total).text,
                  format_share(total, query->total, 1).text, format_metric(query->metric, self).text,
                  format_share(self, query->total, 1).text);
    pen.x++;
    pen_fit(&pen, STYLE_STRONG, slice_from_string(report_function_name(&screen->report, functions->ids.items[0])),
            MAX(pen_room(&pen) - (int)text.size, pen.end / 3), TEXT_CUT_MIDDLE);
    pen_text(&pen, STYLE_PLAIN, buffer_string(&text));
}
