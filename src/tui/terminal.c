#include "tui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/environment.h"
#include "tui/ink.h"

enum { ESCAPE_DELAY_MS = 40 };

static const int fatal_signals[] = {SIGHUP, SIGINT,  SIGQUIT, SIGTERM, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
                                    SIGFPE, SIGSEGV, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ, SIGSYS};

static struct {
    SCREEN *screen;
    FILE *input;
    struct termios modes;
    struct buffer farewell; /* what endwin() would send, for a signal handler, which may not call it */
    struct sigaction earlier[NSIG];
    volatile sig_atomic_t was_resized;
} tty;

/* Standard input may be a pipe that held the profile. */
static int open_input(void)
{
    return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

/* Has ncurses read the terminal's description, in the way that `read` does it. */
static bool read_description(bool (*read)(const char *name))
{
    if (read(NULL))
        return true;
#ifdef SEAR_PORTABLE
    /* The machine may have none. ncurses takes a compiled one from TERMINFO, which a command must not inherit. */
    extern const char embedded_terminfo_8[], embedded_terminfo_256[];
    const char *name = environment_get("TERM");
    if (!name || strcmp(name, "dumb") == 0 || strcmp(name, "unknown") == 0)
        return false;
    bool has_256 = strstr(name, "256") || environment_get("COLORTERM");
    AUTO_FREE char *earlier = getenv("TERMINFO") ? memory_copy_string(getenv("TERMINFO")) : NULL;
    setenv("TERMINFO", has_256 ? embedded_terminfo_256 : embedded_terminfo_8, true);
    bool is_read = read(has_256 ? "sear-ansi-256color" : "sear-ansi");
    earlier ? setenv("TERMINFO", earlier, true) : unsetenv("TERMINFO");
    return is_read;
#else
    return false;
#endif
}

static bool set_up_terminal(const char *name)
{
    return setupterm(name, STDOUT_FILENO, &(int){0}) == OK;
}

static bool set_up_screen(const char *name)
{
    return (tty.screen = newterm(name, stdout, tty.input));
}

bool terminal_is_usable(void)
{
    int input = isatty(STDOUT_FILENO) ? open_input() : -1;
    if (input < 0)
        return false;
    pid_t foreground = tcgetpgrp(input);
    close(input);
    if ((foreground > 0 && foreground != getpgrp()) || !read_description(set_up_terminal))
        return false;
    bool can_move = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can_move;
}

void terminal_adopt_locale(void)
{
    const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    if (setlocale(LC_CTYPE, ""))
        return;
    /* ssh passes on the name of a locale that the server may lack. */
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const char *name = getenv(names[i]);
        if (name && strcasestr(name, "UTF") && setlocale(LC_CTYPE, "C.UTF-8"))
            return;
    }
}

/* Safe in a signal handler. */
static void restore_in_haste(void)
{
    if (!tty.screen)
        return;
    UNUSED ssize_t written = write(STDOUT_FILENO, tty.farewell.data, tty.farewell.size);
    tcsetattr(STDOUT_FILENO, TCSANOW, &tty.modes);
}

static void restore_and_die(int number)
{
    restore_in_haste();
    sigaction(number, &tty.earlier[number], NULL);
    raise(number);
}

static void note_resize(UNUSED int number)
{
    tty.was_resized = true;
}

/* ncurses would keep to an exported COLUMNS, and miss that a window which shrank and grew back has lost its content. */
static bool follow_resize(void)
{
    struct winsize size;
    bool has_changed = tty.was_resized;
    tty.was_resized = false;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col && size.ws_row &&
        is_term_resized(size.ws_row, size.ws_col))
        has_changed |= resize_term(size.ws_row, size.ws_col) == OK;
    if (has_changed)
        clearok(curscr, true);
    return has_changed;
}

static int add_to_farewell(int byte)
{
    buffer_append_char(&tty.farewell, (char)byte);
    return byte;
}

static void catch_fatal_signals(void)
{
    const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    for (size_t i = 0; i < ARRAY_COUNT(capabilities); i++)
        if (tigetstr(capabilities[i]))
            tputs(tigetstr(capabilities[i]), 1, add_to_farewell);
    for (size_t i = 0; i < ARRAY_COUNT(fatal_signals); i++)
        if (tty.earlier[fatal_signals[i]].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = SA_ONSTACK},
                      NULL);
}

struct error *terminal_open(bool color)
{
    int input = open_input();
    if (input < 0 || tcgetattr(STDOUT_FILENO, &tty.modes) != 0 || !(tty.input = fdopen(input, "r")))
        return error_from_system(errno, "cannot open the terminal");
    for (size_t i = 0; i < ARRAY_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], NULL, &tty.earlier[fatal_signals[i]]);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = note_resize, .sa_flags = SA_RESTART}, NULL);
    if (!read_description(set_up_screen)) {
        fclose(tty.input);
        return error_advise(error_create(ERROR_FAILED, "cannot draw on this terminal"), "Set TERM, or use --stdio.");
    }
    catch_fatal_signals();
    at_quick_exit(restore_in_haste);
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    follow_resize();
    inks_prepare(color);
    return NULL;
}

void terminal_close(void)
{
    if (!tty.screen)
        return;
    endwin();
    for (size_t i = 0; i < ARRAY_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &tty.earlier[fatal_signals[i]], NULL);
    delscreen(tty.screen);
    tty.screen = NULL;
    fclose(tty.input);
    buffer_deinit(&tty.farewell);
}

int terminal_input_fd(void)
{
    return fileno(tty.input);
}

static int next_key(void)
{
    static const int keys[][2] = {
        {KEY_UP, PRESSED_UP},
        {KEY_DOWN, PRESSED_DOWN},
        {KEY_LEFT, PRESSED_LEFT},
        {KEY_RIGHT, PRESSED_RIGHT},
        {KEY_PPAGE, PRESSED_PAGE_UP},
        {KEY_NPAGE, PRESSED_PAGE_DOWN},
        {KEY_HOME, PRESSED_HOME},
        {KEY_END, PRESSED_END},
        {KEY_ENTER, PRESSED_ENTER},
        {KEY_BTAB, PRESSED_BACK_TAB},
        {KEY_BACKSPACE, PRESSED_BACKSPACE},
        {KEY_F(1), '?'},
    };
    wint_t key;
    int status = get_wch(&key);
    if (status == ERR)
        return PRESSED_NOTHING;
    if (status == OK)
        return key == '\r' ? PRESSED_ENTER : key == '\b' ? PRESSED_BACKSPACE : key ? (int)key : PRESSED_OTHER;
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (keys[i][0] == (int)key)
            return keys[i][1];
    return PRESSED_OTHER;
}

int terminal_read_key(bool wait)
{
    /* A resize between the look for a key and the wait must still end the wait. */
    sigset_t resize, earlier;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    pthread_sigmask(SIG_BLOCK, &resize, &earlier);
    int key = follow_resize() ? PRESSED_OTHER : next_key();
    struct pollfd input = {terminal_input_fd(), POLLIN};
    if (!key && ppoll(&input, 1, wait ? NULL : &(struct timespec){0}, &earlier) != 0)
        key = input.revents & (POLLHUP | POLLERR | POLLNVAL) ? PRESSED_HANGUP : next_key();
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return key || !wait ? key : PRESSED_OTHER;
}

int terminal_width(void)
{
    return COLS;
}

int terminal_height(void)
{
    return LINES;
}

void terminal_begin_frame(void)
{
    erase();
}

void terminal_end_frame(bool from_scratch)
{
    if (from_scratch)
        clearok(stdscr, true);
    refresh();
}
