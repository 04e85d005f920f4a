#include "remote/advice.h"

#include "base/shell.h"

void advice_append_for_host(struct buffer *out, struct slice advice, const char *host)
{
    static const char *const commands[] = {"sear doctor", "sear --"};
    bool has_said_where = false;
    for (struct slice line; slice_split(&advice, '\n', &line);) {
        if (out->size)
            buffer_append_char(out, '\n');
        if (!has_said_where && slice_starts_with(slice_trim(line), "sudo ")) {
            buffer_printf(out, "On %s:\n", host);
            has_said_where = true;
        }
        for (size_t i = 0; i < ARRAY_COUNT(commands); i++) {
            const char *found = slice_find(line, commands[i]);
            if (!found)
                continue;
            size_t size = (size_t)(found - line.data) + (i ? strlen("sear") : strlen(commands[i]));
            buffer_append_slice(out, slice_take(line, size));
            buffer_append_string(out, " --ssh ");
            shell_append_word(out, slice_from_string(host));
            line = slice_skip(line, size);
        }
        buffer_append_slice(out, line);
    }
}
