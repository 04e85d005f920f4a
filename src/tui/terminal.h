/* The terminal: taking it over, reading keys, and giving it back. There is one, so its state is static.
 *
 * It is given back at terminal_close(), at quick_exit(), on a stop, and on any signal that ends the process and can be
 * caught. */
#pragma once

#include "base/error.h"

/* A key is a character, or one of these. */
enum key {
    PRESSED_NOTHING = 0,
    PRESSED_TAB = '\t',
    PRESSED_ENTER = '\n',
    PRESSED_ESCAPE = 27,
    PRESSED_BACKSPACE = 127,
    PRESSED_UP = 0x110000,
    PRESSED_DOWN,
    PRESSED_LEFT,
    PRESSED_RIGHT,
    PRESSED_PAGE_UP,
    PRESSED_PAGE_DOWN,
    PRESSED_HOME,
    PRESSED_END,
    PRESSED_BACK_TAB,
    PRESSED_OTHER,  /* a resize too: draw again */
    PRESSED_HANGUP, /* the terminal is gone */
};

#define PRESSED_CONTROL(letter) ((letter)&0x1f)

/* Whether standard output is a terminal that can be drawn on, and keys can be read. Standard input may be a pipe. */
bool terminal_is_usable(void);

/* Takes the character set from the environment. Call it before any thread starts. */
void terminal_adopt_locale(void);

struct error *terminal_open(bool color) MUST_CHECK;
void terminal_close(void);

/* Readable when a key may have been pressed. */
int terminal_input_fd(void);

/* Without `wait`, PRESSED_NOTHING if there is none. */
int terminal_read_key(bool wait);

int terminal_width(void);
int terminal_height(void);

/* A frame is drawn between these two. With `from_scratch`, it also covers what others have written to the terminal. */
void terminal_begin_frame(void);
void terminal_end_frame(bool from_scratch);
