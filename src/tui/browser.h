/* The state of the TUI: a profile, the selection with its history, and the screens of it. `sear report` and `sear top`
 * both feed it keys and have it draw. */
#pragma once

#include "tui/menu.h"
#include "tui/screen.h"
#include "tui/tui.h"

/* What `sear top` adds. */
struct live_hooks {
    bool (*press)(void *context, int key); /* returns whether it has used the key */
    void (*describe)(void *context, struct buffer *out);
    void *context;
};

enum prompt { PROMPT_NONE, PROMPT_SEARCH, PROMPT_OPTIONS };

struct browser {
    const struct tui_options *options;
    struct profile *profile;
    size_t function_count; /* that the engine knows: annotation adds more */
    struct query_engine *engine;
    struct query *query;
    struct code_loader *loader;
    const struct live_hooks *live; /* or NULL */

    VECTOR(struct selection) history;
    size_t step; /* the one in force; later ones can be redone */

    VECTOR(struct screen *) tabs;
    size_t tab;
    VECTOR(struct screen *) pages; /* opened over the tab; the last one shows */

    struct buffer search;
    struct function_set matches;
    enum prompt prompt;
    struct buffer typed;
    struct menu menu;
    struct buffer message; /* shown until the next key */
    bool full_names, wants_repaint, has_quit;
    char *headline;     /* the first finding, shown above the first table until something is selected; or NULL */
    char *parting_text; /* to print once the terminal is given back */
};

/* Whether or not it fails, call browser_deinit(). The profile and the options must outlast the browser. */
struct error *browser_init(struct browser *browser, struct profile *profile, const struct tui_options *options)
    MUST_CHECK;
void browser_deinit(struct browser *browser);

/* Shows another profile in the same way. After a failure the earlier one is still shown. */
struct error *browser_replace_profile(struct browser *browser, struct profile *profile) MUST_CHECK;

/* By the name of its view. */
void browser_show_tab(struct browser *browser, const char *name);

/* It is loaded again when it next shows. */
void screen_unload(struct screen *screen);

/* The screen that shows, loaded. */
struct screen *browser_screen(struct browser *browser);
struct subject browser_subject(struct browser *browser);

/* Opens a page over the screen. The caller fills in its functions. */
struct screen *browser_open_page(struct browser *browser, const struct screen_type *kind);
void browser_open_function(struct browser *browser, const struct screen_type *kind, function_id function,
                           uint32_t line);
struct error *browser_open_pattern(struct browser *browser, const struct screen_type *kind, const char *pattern)
    MUST_CHECK;
void browser_close_page(struct browser *browser);

/* A copy of the selection in force, to change and give to browser_select(). */
struct selection browser_copy_selection(const struct browser *browser);

/* Takes the selection, and makes it a step that can be undone; or says what is wrong with it, and returns false. Every
 * view is unloaded. */
bool browser_select(struct browser *browser, struct selection selection);

/* The same, with one option replaced by `value`, or removed if that is NULL. */
bool browser_select_only(struct browser *browser, const char *option, const char *value);

/* Undoes a step (-1) or redoes one (1). */
void browser_travel(struct browser *browser, int direction);

/* Finds the functions that match `search`, and tells the screen. */
void browser_update_search(struct browser *browser);

void browser_say(struct browser *browser, const char *format, ...) PRINTF_LIKE(2, 3);

/* Says it, and destroys it. Returns whether there was one. */
bool browser_complain(struct browser *browser, struct error *error);

/* In frame.c and commands.c. */
void browser_draw(struct browser *browser);
void browser_press(struct browser *browser, int key);
