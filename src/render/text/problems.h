/* Findings as a compiler's warnings, which editors take to their lines. */
#pragma once

#include "base/buffer.h"
#include "query/findings/findings.h"

/* Matches a line, and no warning of another tool. Its groups are the file, the line, the message and the kind. */
#define PROBLEM_PATTERN "^(.+?):(\\d+): warning: (.*) \\[sear-([a-z-]+)\\]$"

/* One line for each finding that has a file and a line. */
void problems_write(const struct query *query, struct file_names files, struct buffer *out);
