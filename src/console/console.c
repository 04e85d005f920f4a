#include "console/console.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/file.h"

void console_append_text(struct buffer *out, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        bool is_c1 = byte == 0xc2 && i + 1 < text.size && ((unsigned char)text.data[i + 1] & 0xe0) == 0x80;
        buffer_append_char(out, byte == '\t' ? ' ' : byte < ' ' || byte == 0x7f || is_c1 ? '?' : (char)byte);
        i += is_c1;
    }
}

static void append_line(struct buffer *out, struct slice text)
{
    console_append_text(out, text);
    buffer_append_char(out, '\n');
}

static void print_message(const char *prefix, const char *message, const char *advice)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    buffer_append_string(&out, prefix);
    append_line(&out, slice_from_string(message));
    for (struct slice rest = slice_from_string(advice), line; slice_split(&rest, '\n', &line);) {
        buffer_append_string(&out, line.size ? "  " : "");
        append_line(&out, line);
    }
    error_destroy(console_write(STDERR_FILENO, buffer_slice(&out)));
}

void console_print_error(const struct error *error)
{
    print_message("sear: ", error->message, error->advice);
}

void console_warn(const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer message = {0};
    BUFFER_PRINT_ARGUMENTS(&message, format);
    print_message("sear: warning: ", buffer_string(&message), NULL);
}

void console_warn_error(struct error *error)
{
    if (error)
        print_message("sear: warning: ", error->message, error->advice);
    error_destroy(error);
}

struct error *console_write(int fd, struct slice text)
{
    int code = fd_write_all(fd, text.data, text.size);
    return code ? error_from_system(code, "cannot write to standard %s", fd == STDERR_FILENO ? "error" : "output")
                : NULL;
}

bool console_can_redraw(int fd)
{
    const char *terminal = getenv("TERM");
    return isatty(fd) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool console_has_color(int fd)
{
    return console_can_redraw(fd) && !environment_get("NO_COLOR");
}

unsigned console_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col)
        return size.ws_col;
    uint64_t columns;
    return slice_to_u64(slice_from_string(getenv("COLUMNS")), 10, &columns) && columns <= UINT16_MAX ? (unsigned)columns
                                                                                                     : 0;
}
