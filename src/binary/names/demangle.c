#include "binary/names/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "profile/builder.h"

/* The demangler's own limit refuses names over 1 KiB, which templates often pass. It takes about 100 bytes of stack for
 * each byte of the name. Back-references can make its output grow exponentially. */
enum { MAX_MANGLED_SIZE = 16 << 10, MAX_DEMANGLED_SIZE = 256 << 10, RUST_HASH_DIGITS = 16 };

/* What compilers add to a copy or a part of a function, perhaps with a number after it. */
static const char *const clone_words[] = {".cold",   ".part",  ".constprop",  ".isra",        ".lto_priv", ".llvm",
                                          ".__uniq", ".clone", ".localalias", ".specialized", ".__part",   ".abi0"};

static bool is_identifier_char(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
}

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

/* Names that the demangler makes up. Their spaces do not end a return type. */
static const char *const special_prefixes[] = {
    "non-virtual thunk to ",     "virtual thunk to ",      "covariant return thunk to ", "TLS init function for ",
    "TLS wrapper function for ", "transaction clone for ", "non-transaction clone for ",
};

static const char *const qualifiers[] = {" const", " volatile", " restrict", " noexcept", " &&", " &"};

static const char *const plain_return_types[] = {"void ", "int ",    "bool ",  "char ",     "long ",
                                                 "auto ", "double ", "float ", "unsigned ", "short "};

/* Longest first. */
static const char *const operator_signs[] = {"->*", "<<=", ">>=", "<=>", "()", "[]", "->",
                                             "<<",  ">>",  "<=",  ">=",  "<",  ">"};

static size_t prefix_size(struct slice text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slice_starts_with(text, prefixes[i]))
            return strlen(prefixes[i]);
    return 0;
}

/* The size of "operator" and any brackets in its sign, if that is at `at`; else 0. */
static size_t operator_size(struct slice text, size_t at)
{
    const size_t word = strlen("operator");
    if (text.data[at] != 'o' || !slice_starts_with(slice_skip(text, at), "operator") ||
        (at && is_identifier_char(text.data[at - 1])) ||
        (at + word < text.size && is_identifier_char(text.data[at + word])))
        return 0;
    return word + prefix_size(slice_skip(text, at + word), operator_signs, ARRAY_COUNT(operator_signs));
}

/* The position after the bracket that closes the one at `at`, or 0. Inside other brackets, < and > may be operators,
 * so they are not counted there. */
static size_t group_end(struct slice text, size_t at)
{
    size_t round = 0, angle = 0;
    for (size_t start = at; at < text.size; at++) {
        char c = text.data[at];
        bool follows_value = at > start && text.data[at - 1] == ')', is_arrow = at > start && text.data[at - 1] == '-';
        size_t skipped = operator_size(text, at);
        if (skipped)
            at += skipped - 1;
        else if (c == '(' || c == '[' || c == '{')
            round++;
        else if ((c == ')' || c == ']' || c == '}') && !round--)
            return 0;
        else if (c == '<' && !round && !follows_value)
            angle++;
        else if (c == '>' && !round && !is_arrow)
            angle--;
        if (!round && !angle)
            return at + 1;
    }
    return 0;
}

static void append_without_abi_tags(struct slice text, struct buffer *out)
{
    for (const char *tag; (tag = slice_find(text, "[abi:"));) {
        const char *end = memchr(tag, ']', (size_t)(text.data + text.size - tag));
        if (!end)
            break;
        buffer_append_slice(out, slice_between(text.data, tag));
        text = slice_between(end + 1, text.data + text.size);
    }
    buffer_append_slice(out, text);
}

/* Tells "(int, a::b)" from "(app.py:12)". */
static bool could_be_parameters(struct slice group)
{
    for (size_t at = 1; at + 1 < group.size; at++)
        if (group.data[at] == ':' && group.data[at - 1] != ':' && group.data[at + 1] >= '0' &&
            group.data[at + 1] <= '9')
            return false;
    return true;
}

struct signature_scan {
    struct slice text;
    size_t at;
    struct buffer *out;
    size_t name_start; /* in `out`: after the last space that may end a return type */
    bool in_operator, has_parameters;
};

static bool skip_parameters(struct signature_scan *scan, size_t end)
{
    if (!could_be_parameters(slice_skip(slice_take(scan->text, end), scan->at)))
        return false;
    for (size_t size; (size = prefix_size(slice_skip(scan->text, end), qualifiers, ARRAY_COUNT(qualifiers)));)
        end += size;
    scan->at = end;
    scan->has_parameters = true;
    scan->in_operator = false;
    struct slice rest = slice_skip(scan->text, end);
    return !rest.size || slice_starts_with(rest, "::");
}

static bool scan_group(struct signature_scan *scan)
{
    size_t end = group_end(scan->text, scan->at);
    if (!end)
        return false;
    struct slice before = slice_take(scan->text, scan->at), group = slice_skip(slice_take(scan->text, end), scan->at);
    if (group.data[0] == '(' && before.size && !slice_is(group, "(anonymous namespace)") &&
        !slice_ends_with(before, ".") && !slice_ends_with(before, "decltype ") && !slice_ends_with(before, "decltype"))
        return !slice_ends_with(before, " ") && skip_parameters(scan, end);
    if (!slice_starts_with(group, "[abi:"))
        append_without_abi_tags(group, scan->out);
    scan->at = end;
    return true;
}

static bool scan_signature(struct signature_scan *scan)
{
    while (scan->at < scan->text.size) {
        char c = scan->text.data[scan->at];
        size_t size = operator_size(scan->text, scan->at);
        if (size) {
            buffer_append(scan->out, scan->text.data + scan->at, size);
            scan->at += size;
            scan->in_operator = true;
        } else if (c == '(' || c == '<' || c == '[' || c == '{') {
            if (!scan_group(scan))
                return false;
        } else {
            buffer_append_char(scan->out, c);
            scan->at++;
            if (c == ' ' && !scan->in_operator && !scan->has_parameters)
                scan->name_start = scan->out->size;
        }
    }
    return true;
}

/* Appends `signature` without return type, parameter lists, qualifiers and ABI tags. Text that does not read as a
 * signature is appended whole. */
static void signature_append_name(struct slice signature, struct buffer *out)
{
    size_t special = prefix_size(signature, special_prefixes, ARRAY_COUNT(special_prefixes));
    buffer_append_slice(out, slice_take(signature, special));
    signature = slice_skip(signature, special);

    size_t start = out->size;
    struct signature_scan scan = {.text = signature, .out = out, .name_start = start};
    if (!scan_signature(&scan)) {
        out->size = start;
        buffer_append_slice(out, signature);
        return;
    }
    if (!scan.has_parameters || scan.name_start == start)
        return;
    /* "Garbage collection(minor)" has no return type. */
    struct slice name = slice_skip(buffer_slice(out), scan.name_start);
    if (slice_find(name, "<") || slice_find(signature, "::") ||
        prefix_size(signature, plain_return_types, ARRAY_COUNT(plain_return_types))) {
        memmove(out->data + start, name.data, name.size);
        out->size = start + name.size;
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
