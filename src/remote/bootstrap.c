#include "remote/bootstrap.h"

#include <stdio.h>

enum { MOST_LINE_BYTES = 4096, KEPT_NOISE_BYTES = 400 };

/* Bourne shells, csh and fish agree on single quotes as long as those hold no quote, backslash, exclamation mark or
 * newline. The variables have names that the user's environment will not, since the command inherits that.
 *
 * A copy that is damaged fails before it has said anything, and is sent again. One that has served ends with 0, or was
 * killed. The empty file is run first, to pass over a noexec folder before any transfer. The second cat reads what is
 * left of a transfer to a full disk.
 *
 * A copy that others could have written is not run. It is removed before the transfer, which may fail and would leave
 * it in a folder that now looks private. Some file systems ignore chmod. */
const char bootstrap_command[] =
    "exec sh -c '"
    "_say() { echo \"" BOOTSTRAP_MARK "\"\":$*\"; }; "
    "_owns() { [ -h \"$1\" ] && return 1; [ -O \"$1\" ]; }; "
    "_trusts() { _owns \"$1\" && case $(ls -ld \"$1\") in \"\"|?????w*|????????w*) return 1;; esac; }; "
    "_serve() { \"$1\" --" BOOTSTRAP_SERVE_OPTION "=$_name; case $? in 0|129|137|143) exit;; esac; }; "
    "_tidy() { rm -f \"$_part\"; rmdir \"$_folder\" \"$_made\"; } 2>/dev/null; "
    "read -r _x86 _arm || exit; _system=$(uname -sm); _user=$(id -u); "
    "case $_system in Linux?x86_64) _name=$_x86;; Linux?aarch64) _name=$_arm;; *) _name=-;; esac; "
    "[ $_name = - ] && { _say lacks \"$_system\"; exit; }; "
    "_cache=${XDG_CACHE_HOME:-${HOME:-/dev/null}/.cache}; "
    "set -- \"$_cache/sear\" \"${TMPDIR:-/tmp}/sear-$_user\" /var/tmp/sear-$_user /dev/shm/sear-$_user; "
    "for _folder do _trusts \"$_folder\" && _trusts \"$_folder/$_name\" && _serve \"$_folder/$_name\"; "
    "done 2>/dev/null; "
    "_unpack=cat; command -v gzip >/dev/null && _unpack=\"gzip -dc\"; "
    "trap _tidy EXIT; trap exit HUP PIPE TERM; "
    "mkdir -m 700 \"$_cache\" 2>/dev/null && _made=$_cache; "
    "for _folder do "
    "{ mkdir -m 700 \"$_folder\"; _owns \"$_folder\" && chmod 700 \"$_folder\" && _trusts \"$_folder\" && "
    "rm -f \"$_folder/$_name\" && _part=$(mktemp \"$_folder/$_name.XXXXXX\") && chmod 700 \"$_part\" && "
    "_trusts \"$_part\" && \"$_part\"; } 2>/dev/null </dev/null && { "
    "_say send ${_system#Linux} ${_unpack% *}; read -r _sent _size || exit; "
    "head -c $_sent | { $_unpack >\"$_part\"; cat >/dev/null; } 2>/dev/null; "
    "[ $(wc -c <\"$_part\") = $_size ] && _serve \"$_part\"; }; "
    "_tidy; done; _say nowhere \"$*\"'";

static struct bootstrap_line parse_line(struct slice text)
{
    static const char *const words[] = {[BOOTSTRAP_READY] = "ready",
                                        [BOOTSTRAP_SEND] = "send",
                                        [BOOTSTRAP_LACKS] = "lacks",
                                        [BOOTSTRAP_NO_FOLDER] = "nowhere"};
    struct bootstrap_line line = {BOOTSTRAP_NONE};
    struct slice word = SLICE("");
    slice_split(&text, ' ', &word);
    for (enum bootstrap_answer answer = BOOTSTRAP_READY; answer < ARRAY_COUNT(words); answer++)
        if (slice_is(word, words[answer]))
            line.answer = answer;
    if (line.answer == BOOTSTRAP_SEND && slice_split(&text, ' ', &word)) {
        line.takes_gzip = slice_is(text, "gzip");
        text = word;
    }
    snprintf(line.detail, sizeof line.detail, "%.*s", SLICE_ARGUMENTS(text));
    return line;
}

static void move_to_noise(struct buffer *arrived, size_t size, struct buffer *noise)
{
    buffer_append(noise, arrived->data, size);
    if (size)
        buffer_consume(arrived, size);
    if (noise->size > KEPT_NOISE_BYTES)
        buffer_consume(noise, noise->size - KEPT_NOISE_BYTES);
}

struct bootstrap_line bootstrap_take_line(struct buffer *arrived, struct buffer *noise)
{
    for (;;) {
        struct slice bytes = buffer_slice(arrived);
        const char *end = memchr(bytes.data, '\n', bytes.size);
        if (!end) {
            move_to_noise(arrived, bytes.size - MIN(bytes.size, (size_t)MOST_LINE_BYTES), noise);
            return (struct bootstrap_line){BOOTSTRAP_NONE};
        }
        const char *mark = slice_find(slice_between(bytes.data, end), BOOTSTRAP_MARK ":");
        struct bootstrap_line line = {BOOTSTRAP_NONE};
        if (mark)
            line = parse_line(slice_between(mark + strlen(BOOTSTRAP_MARK ":"), end));
        if (line.answer) {
            buffer_consume(arrived, (size_t)(end + 1 - bytes.data));
            return line;
        }
        move_to_noise(arrived, (size_t)(end + 1 - bytes.data), noise);
    }
}
