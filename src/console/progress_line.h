/* Shows the progress of long work (base/progress.h) as one line on stderr, once it has lasted half a second. It does
 * nothing unless stderr is a terminal. Between show and hide, print nothing and do not fork. */
#pragma once

void progress_line_show(void);

/* Erases the line. */
void progress_line_hide(void);
