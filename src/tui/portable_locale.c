/* The portable file's two locales, C and C.UTF-8, which the linker puts in place of libc's for ncurses and for us.
 * A static glibc would need the machine's locale files, in its own version's format, and would load that machine's code
 * for any other character set. cmake/Portable.cmake reads the names from the lines below. */
#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <wchar.h>

#include "base/environment.h"
#include "render/text/text.h"

#ifdef SEAR_PORTABLE

#define REPLACES(result, name, ...)                                                                                    \
    result own_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                                           \
    result own_##name(__VA_ARGS__)

#define INVALID ((size_t)-1)
#define INCOMPLETE ((size_t)-2)

static bool is_utf8;

static bool exists(wchar_t character)
{
    return (uint32_t)character < (is_utf8 ? 0x110000U : 0x80U);
}

static size_t refuse(void)
{
    errno = EILSEQ;
    return INVALID;
}

REPLACES(const char *, setlocale, int category, const char *name)
{
    if (name && !*name)
        name = environment_get("LC_ALL") ?: environment_get("LC_CTYPE") ?: environment_get("LANG") ?: "C";
    if (name && category == LC_CTYPE)
        is_utf8 = strcasestr(name, "UTF");
    return is_utf8 && category == LC_CTYPE ? "C.UTF-8" : "C";
}

const char *libc_nl_langinfo(nl_item item) __asm__("__real_nl_langinfo");

REPLACES(const char *, nl_langinfo, nl_item item)
{
    return item == CODESET && is_utf8 ? "UTF-8" : libc_nl_langinfo(item);
}

REPLACES(int, iswprint, wchar_t character)
{
    return exists(character) && text_is_printable((int32_t)character);
}

REPLACES(int, wcwidth, wchar_t character)
{
    char bytes[TEXT_LONGEST_CHARACTER];
    if (!own_iswprint(character))
        return character ? -1 : 0;
    return (int)text_width((struct slice){bytes, text_put_character((int32_t)character, bytes)});
}

REPLACES(size_t, wcrtomb, char *out, wchar_t character, UNUSED mbstate_t *state)
{
    return !out ? 1 : exists(character) ? text_put_character((int32_t)character, out) : refuse();
}

REPLACES(size_t, wcsrtombs, char *out, const wchar_t **text, size_t room, UNUSED mbstate_t *state)
{
    size_t used = 0;
    for (const wchar_t *rest = *text;; rest++) {
        char bytes[TEXT_LONGEST_CHARACTER];
        size_t size = own_wcrtomb(bytes, *rest, NULL);
        if (size == INVALID || (out && size > room - used))
            return size == INVALID ? INVALID : used;
        if (out) {
            memcpy(out + used, bytes, size);
            *text = *rest ? rest + 1 : NULL;
        }
        if (!*rest)
            return used;
        used += size;
    }
}

REPLACES(size_t, wcstombs, char *out, const wchar_t *text, size_t room)
{
    return own_wcsrtombs(out, &text, room, NULL);
}

/* It keeps no state: ncurses offers all of a character's bytes again. */
REPLACES(size_t, mbrtowc, wchar_t *out, const char *bytes, size_t size, UNUSED mbstate_t *state)
{
    if (!bytes)
        return 0;
    struct slice rest = {bytes, size};
    int32_t character = size ? text_next_character(&rest) : TEXT_INVALID;
    if (character == TEXT_INVALID && (!size || (is_utf8 && size < (size_t)__builtin_clz(~((uint32_t)*bytes << 24)))))
        return INCOMPLETE;
    if (!exists((wchar_t)character))
        return refuse();
    if (out)
        *out = (wchar_t)character;
    return character ? size - rest.size : 0;
}

REPLACES(int, mbtowc, wchar_t *out, const char *bytes, size_t size)
{
    size_t used = own_mbrtowc(out, bytes, size, NULL);
    return used >= INCOMPLETE ? -1 : (int)used;
}

REPLACES(int, mblen, const char *bytes, size_t size)
{
    return own_mbtowc(NULL, bytes, size);
}

REPLACES(size_t, mbstowcs, wchar_t *out, const char *text, size_t room)
{
    size_t count = 0;
    for (size_t size; !out || count < room; count++, text += size) {
        size = own_mbrtowc(out ? out + count : NULL, text, strnlen(text, MB_LEN_MAX) + !*text, NULL);
        if (!size || size >= INCOMPLETE)
            return size ? refuse() : count;
    }
    return count;
}

#endif
