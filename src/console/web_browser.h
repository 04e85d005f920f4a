/* Opening a page in the user's browser. */
#pragma once

#include "base/error.h"

/* True on a terminal with a display. */
bool web_browser_can_open(void);

/* Starts $BROWSER, else xdg-open, on a file or a URL, apart from this process, and does not wait for it. Under
 * sudo the browser is the caller's. Every user can read its command line, so a URL must hold no secret. */
struct error *web_browser_open(const char *path_or_url) MUST_CHECK;
