/* The line at the bottom on which a search or options are typed. */
#pragma once

#include "tui/browser.h"

void prompt_press(struct browser *browser, int key);

/* Acts on words as a shell would split them: options that select, which are added to `selection`, and --view and
 * --function. They may follow "sear report" or "sear annotate FUNCTION". Takes the selection. */
void prompt_obey(struct browser *browser, struct slice text, struct selection selection);

/* Shows a view of `sear report`. Either may be NULL. */
struct error *prompt_show_view(struct browser *browser, const char *view, const char *function) MUST_CHECK;
