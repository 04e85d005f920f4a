/* One screen of the TUI. Each view of `sear report` gets the screen of a table or of a document, unless browser.c lists
 * one of its own. */
#pragma once

#include "query/trees/call_tree.h"
#include "tui/list.h"
#include "tui/terminal.h"
#include "views/model/browse.h"

struct browser;

/* What the cursor is on. Fields that do not apply are 0. */
struct subject {
    function_id function;
    string_id file;
    uint32_t line;
    const struct call_tree *tree; /* with `node`: one call of the function, which a transform can pick out */
    uint32_t node;
};

struct screen {
    const struct screen_type *type;
    const struct view_type *view; /* the one of `sear report` that it shows, or NULL */
    struct browser *browser;
    struct list list;
    void *state; /* `state_size` bytes, zeroed at first */
    bool is_loaded, is_offered;

    /* What a screen of some functions is about: their function_key()s, and the line to start on. */
    u64_vector functions;
    uint32_t line;

    struct report report; /* while it is loaded */
    const char *sort;     /* a key of --sort, or NULL */
};

/* Only `draw` is required. */
struct screen_type {
    const char *name;  /* as --view has it; NULL if it is a page, or serves any view */
    const char *title; /* of its tab, if `sear report` has no such view */
    const char *hints; /* "KEY action" pairs, separated by two spaces, the most useful first */
    size_t state_size;
    bool needs_whole_run; /* what it says would be untrue of the decayed average that `sear top` shows */

    /* Between these two, the browser's query stays the same. Ids may differ in the next, so whatever outlasts an unload
     * is kept by key. */
    void (*load)(struct screen *screen);
    void (*unload)(struct screen *screen);
    void (*release)(struct screen *screen);

    void (*draw)(struct screen *screen, struct area area);

    /* Returns whether it has used the key. Otherwise the key moves the list's cursor, or is a command. */
    bool (*press)(struct screen *screen, int key);

    struct subject (*subject)(const struct screen *screen);

    /* The search has changed (`direction` is 0), or the next match (1) or the previous (-1) is wanted. */
    void (*search)(struct screen *screen, int direction);

    /* In place of that, where a search only moves the cursor to a row of the list. */
    bool (*is_match)(const struct screen *screen, size_t row);
};

extern const struct screen_type table_screen, document_screen, functions_screen, tree_screen, flame_screen,
    threads_screen, zones_screen, calls_screen, annotation_screen, help_screen;

static inline const char *screen_name(const struct screen *screen)
{
    return screen->view ? screen->view->name : screen->type->name;
}

static inline const char *screen_title(const struct screen *screen)
{
    return screen->view ? screen->view->title : screen->type->title;
}

/* Identifies a node's function or thread across queries, at the end of the path that has `parent_key`. */
uint64_t node_key(const struct call_tree *tree, uint32_t id, uint64_t parent_key);

struct subject subject_of_node(const struct call_tree *tree, uint32_t id);
struct subject subject_of_row(struct row_ref row);

/* Selects what a row of such a table stands for, if anything, and shows its functions. */
void screen_narrow(struct screen *screen, const struct table_type *type, struct row_ref row);

/* Adds the screen's functions, as the current query knows them. */
void screen_find_functions(const struct screen *screen, struct function_set *set);

/* A function's name in the colour of its kind, with its marks, in at most `width` columns. */
void screen_draw_function(const struct screen *screen, struct pen *pen, function_id function, bool inlined, int width);

/* By its type's `search` or `is_match`, if it has one. */
void screen_search(struct screen *screen, int direction);

/* The call of `tree` to go to from the node `from`, as `search` should; 0 if there is none. */
uint32_t screen_find_call(const struct screen *screen, struct call_tree *tree, uint32_t from, int direction);

/* Whether there is a search, and `text` has it. */
bool screen_text_matches(const struct screen *screen, const char *text);

/* Says why the list has no rows, if it has none. */
void screen_explain_emptiness(struct screen *screen, struct area area);

/* The selection's tree, with a level of threads if it is top-down and `like` is small and has several pools. */
struct call_tree *screen_create_tree(const struct query *query, const struct query *like, bool by_name);

/* The first line of a page about some functions. */
void screen_draw_heading(const struct screen *screen, struct pen pen, const struct function_set *functions,
                         int64_t total, int64_t self);
