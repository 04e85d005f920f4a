#include "binary/names/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "binary/names/signature.h"
#include "profile/builder.h"

/* The demangler's own limit refuses names over 1 KiB, which templates often pass. It takes about 100 bytes of stack for
 * each byte of the name. Back-references can make its output grow exponentially. */
enum { MAX_MANGLED_SIZE = 16 << 10, MAX_DEMANGLED_SIZE = 256 << 10, RUST_HASH_DIGITS = 16 };

/* What compilers add to a copy or a part of a function, perhaps with a number after it. */
static const char *const clone_words[] = {".cold",   ".part",  ".constprop",  ".isra",        ".lto_priv", ".llvm",
                                          ".__uniq", ".clone", ".localalias", ".specialized", ".__part",   ".abi0"};

static bool consists_of(struct slice text, const char *allowed)
{
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(allowed, text.data[i]))
            return false;
    return text.size > 0;
}

static struct slice without_last(struct slice text, size_t count)
{
    return slice_take(text, text.size - count);
}

bool symbol_is_mangled(struct slice symbol)
{
    if (slice_starts_with(symbol, "_R"))
        return consists_of(slice_take(slice_skip(symbol, 2), 1), "NCIMXY") && !slice_find(symbol, " ");
    return slice_starts_with(symbol, "_Z") || slice_starts_with(symbol, "__Z");
}

static struct slice without_version(struct slice symbol)
{
    const char *at = slice_find_last(symbol, '@');
    if (!at || at == symbol.data)
        return symbol;
    struct slice version = slice_between(at + 1, symbol.data + symbol.size);
    for (size_t i = 0; i < version.size; i++)
        if (!is_identifier_char(version.data[i]) && version.data[i] != '.')
            return symbol;
    if (at[-1] == '@')
        return slice_between(symbol.data, at - 1);
    return version.size && version.data[0] >= 'A' && version.data[0] <= 'Z' ? slice_between(symbol.data, at) : symbol;
}

/* The size of the clone suffix that ends `symbol`, or 0. A bare number is one only after a mangled name: Go has
 * functions called init.0. */
static size_t clone_suffix_size(struct slice symbol, bool is_mangled)
{
    const char *dot = slice_find_last(symbol, '.');
    if (!dot)
        return 0;
    struct slice last = slice_between(dot + 1, symbol.data + symbol.size), rest = slice_between(symbol.data, dot);
    bool numbered = consists_of(last, slice_ends_with(rest, ".llvm") ? "0123456789ABCDEF" : "0123456789");
    struct slice stem = numbered ? rest : symbol;
    for (size_t i = 0; i < ARRAY_COUNT(clone_words); i++)
        if (slice_ends_with(stem, clone_words[i]))
            return symbol.size - stem.size + strlen(clone_words[i]);
    return numbered && is_mangled && slice_ends_with(rest, "E") ? last.size + 1 : 0;
}

/* The same, in a demangler's spelling: " [clone .cold]" or " (.cold)". */
static size_t clone_note_size(struct slice symbol)
{
    bool is_round = slice_ends_with(symbol, ")");
    const char *open = is_round || slice_ends_with(symbol, "]") ? slice_find_last(symbol, is_round ? '(' : '[') : NULL;
    if (!open || open == symbol.data)
        return 0;
    const char *opening = is_round ? " (" : " [clone ";
    struct slice note = slice_between(open - 1, symbol.data + symbol.size);
    if (!slice_starts_with(note, opening))
        return 0;
    struct slice suffix = slice_skip(without_last(note, 1), strlen(opening));
    for (size_t size; (size = clone_suffix_size(suffix, false));)
        suffix = without_last(suffix, size);
    return suffix.size || note.size == strlen(opening) + 1 ? 0 : note.size;
}

struct slice symbol_linkage_name(struct slice symbol)
{
    symbol = without_version(symbol);
    bool is_mangled = symbol_is_mangled(symbol);
    for (;;) {
        size_t size = clone_note_size(symbol);
        if (!size)
            size = clone_suffix_size(symbol, is_mangled);
        if (!size || size >= symbol.size)
            return symbol;
        symbol = without_last(symbol, size);
    }
}

struct demangling {
    struct buffer *text;
    jmp_buf too_long;
};

static void collect(const char *piece, size_t size, void *context)
{
    struct demangling *demangling = context;
    if (demangling->text->size > MAX_DEMANGLED_SIZE)
        longjmp(demangling->too_long, 1);
    buffer_append(demangling->text, piece, size);
}

typedef int demangler(const char *mangled, int options, demangle_callbackref callback, void *context);

static bool run_demangler(demangler *demangle, int options, const char *mangled, struct buffer *text)
{
    struct demangling demangling = {.text = text};
    text->size = 0;
    if (setjmp(demangling.too_long))
        return false;
    return demangle(mangled, options, collect, &demangling) && text->size;
}

static bool append_demangled(struct slice symbol, struct buffer *out)
{
    if (!symbol_is_mangled(symbol) || symbol.size > MAX_MANGLED_SIZE)
        return false;
    if (slice_starts_with(symbol, "__"))
        symbol = slice_skip(symbol, 1);
    AUTO_FREE char *mangled = memory_copy_text(symbol.data, symbol.size);
    CLEANUP(buffer_deinit) struct buffer text = {0};

    /* Rust's legacy names are valid C++ names too, so it goes first. */
    if ((mangled[1] == 'R' || strstr(mangled, "17h")) && run_demangler(rust_demangle_callback, 0, mangled, &text)) {
        buffer_append_slice(out, buffer_slice(&text));
        return true;
    }
    /* A suffix that is left marks other code than the function's, such as the body of an OpenMP loop. */
    size_t stem = strcspn(mangled, ".");
    mangled[stem] = 0;
    if (!run_demangler(cplus_demangle_v3_callback, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, mangled, &text))
        return false;
    signature_append_name(buffer_slice(&text), out);
    buffer_append_slice(out, slice_skip(symbol, stem));
    return true;
}

/* "a::_$LT$T$GT$::f::h0123456789abcdef" is what a C++ demangler makes of a legacy Rust name. */
static bool append_half_demangled_rust(struct slice symbol, struct buffer *out)
{
    size_t hash_size = strlen("::h") + RUST_HASH_DIGITS;
    struct slice hash = slice_skip(symbol, symbol.size - MIN(symbol.size, hash_size));
    if (symbol.size <= hash_size || !slice_starts_with(hash, "::h") ||
        !consists_of(slice_skip(hash, strlen("::h")), "0123456789abcdef"))
        return false;
    if (slice_find(symbol, "$")) {
        CLEANUP(buffer_deinit) struct buffer mangled = {0};
        buffer_append_string(&mangled, "_ZN");
        for (struct slice rest = symbol, part; slice_split(&rest, ':', &part);)
            if (part.size)
                buffer_printf(&mangled, "%zu%.*s", part.size, SLICE_ARGUMENTS(part));
        buffer_append_char(&mangled, 'E');
        if (append_demangled(buffer_slice(&mangled), out))
            return true;
    }
    buffer_append_slice(out, without_last(symbol, hash_size));
    return true;
}

static void append_signature(struct slice symbol, struct buffer *out)
{
    const char *note = slice_ends_with(symbol, "]") ? slice_find(symbol, " [clone .") : NULL;
    signature_append_name(note ? slice_between(symbol.data, note) : symbol, out);
    if (note)
        buffer_append_slice(out, slice_between(note + strlen(" [clone "), symbol.data + symbol.size - 1));
}

void symbol_display_name(struct slice symbol, struct buffer *out)
{
    bool is_stub = slice_ends_with(symbol, "@plt");
    symbol = symbol_linkage_name(is_stub ? without_last(symbol, strlen("@plt")) : symbol);
    if (!append_demangled(symbol, out) && !append_half_demangled_rust(symbol, out))
        append_signature(symbol, out);
    if (is_stub)
        buffer_append_string(out, "@plt");
}

function_id profile_intern_symbol_function(struct profile *profile, struct slice symbol, struct function details)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    symbol_display_name(symbol, &name);
    details.name = profile_intern(profile, buffer_slice(&name));
    details.linkage_name = profile_intern(profile, symbol_linkage_name(symbol));
    return profile_intern_function(profile, details);
}
