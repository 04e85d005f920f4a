/* Messages to the user, and what the terminal can show. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* "sear: MESSAGE" and the advice, on stderr. Control characters are replaced. */
void console_print_error(const struct error *error);

/* "sear: warning: ...", on stderr. */
void console_warn(const char *format, ...) PRINTF_LIKE(1, 2);

/* Prints the error as a warning, and destroys it. Does nothing for NULL. */
void console_warn_error(struct error *error);

/* Replaces the C0 controls, DEL, and the C1 controls as UTF-8 spells them. */
void console_append_text(struct buffer *out, struct slice text);

/* Writes to stdout or stderr. A closed pipe gives EPIPE, with which a command ends quietly. */
struct error *console_write(int fd, struct slice text) MUST_CHECK;

/* True on a terminal, unless TERM is "dumb". */
bool console_can_redraw(int fd);

/* True on a terminal, unless NO_COLOR is set or TERM is "dumb". */
bool console_has_color(int fd);

/* The terminal's columns, else $COLUMNS, else 0. */
unsigned console_width(int fd);
