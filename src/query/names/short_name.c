#include "query/names/short_name.h"

static bool is_word_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
           (unsigned char)c >= 0x80;
}

/* The length of `operator<<` or its like at `at`, whose signs are no brackets; else 0. */
static size_t operator_length(struct slice name, size_t at)
{
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"};
    const size_t word = strlen("operator");
    if (name.data[at] != 'o' || (at && is_word_character(name.data[at - 1])) ||
        !slice_starts_with(slice_skip(name, at), "operator"))
        return 0;
    struct slice rest = slice_skip(name, at + word);
    /* In LLVM's `operator<<int>`, the second sign opens the arguments. */
    if (slice_starts_with(rest, "<<") && rest.size > 2 && is_word_character(rest.data[2]))
        return word + 1;
    for (size_t i = 0; i < ARRAY_COUNT(signs); i++)
        if (slice_starts_with(rest, signs[i]))
            return word + strlen(signs[i]);
    size_t length = 0;
    while (length < rest.size && rest.data[length] && strchr("+-*/%^&|~!=,", rest.data[length]))
        length++;
    return length ? word + length : 0;
}

/* Just past the bracket that closes the one at `at`, or 0. In parentheses, < and > may be comparisons. */
static size_t skip_brackets(struct slice name, size_t at)
{
    size_t angles = 0, parentheses = 0;
    while (at < name.size) {
        size_t length = operator_length(name, at);
        if (length) {
            at += length;
            continue;
        }
        char c = name.data[at++];
        if (c == '(')
            parentheses++;
        else if (c == ')' && parentheses)
            parentheses--;
        else if (c == '<' && !parentheses)
            angles++;
        else if (c == '>' && !parentheses && name.data[at - 2] != '-')
            angles--;
        if (!angles && !parentheses)
            return at;
    }
    return 0;
}

/* Past the qualifiers that follow a parameter list, or the return type of a JVM descriptor. */
static size_t skip_qualifiers(struct slice name, size_t at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    if (at < name.size && name.data[at] && strchr("BCDFIJSZVL[", name.data[at]))
        return name.size;
    for (size_t i = 0; i < ARRAY_COUNT(qualifiers); i++)
        if (slice_starts_with(slice_skip(name, at), qualifiers[i]))
            at += strlen(qualifiers[i]);
    return at;
}

/* Past the noise at `at`, or `at` if there is none. */
static size_t skip_noise(struct slice name, size_t at)
{
    struct slice rest = slice_skip(name, at);
    static const char *const scopes[] = {"(anonymous namespace)::", "__cxx11::", "__1::", "__ndk1::"};
    for (size_t i = 0; i < ARRAY_COUNT(scopes); i++)
        if (slice_starts_with(rest, scopes[i]) && (!at || !is_word_character(name.data[at - 1])))
            return at + strlen(scopes[i]);
    const char *end = slice_starts_with(rest, "[abi:") ? memchr(rest.data, ']', rest.size) : NULL;
    return end ? (size_t)(end + 1 - name.data) : at;
}

void short_name_append(struct buffer *out, struct slice name)
{
    const size_t start = out->size;
    bool after_name = false; /* so a bracket opens arguments; Rust's `<T as Trait>` and Go's `.(*T)` do not */
    for (size_t at = 0, next; at < name.size; at = next) {
        char c = name.data[at];
        if ((c == '(' || c == '[' || c == '_') && (next = skip_noise(name, at)) > at)
            continue;
        if ((next = at + operator_length(name, at)) > at) {
            buffer_append(out, name.data + at, next - at);
            next += slice_starts_with(slice_skip(name, next), " <");
            after_name = true;
        } else if ((c == '<' || c == '(') && after_name) {
            if (!(next = skip_brackets(name, at))) {
                buffer_append_slice(out, c == '<' ? slice_skip(name, at) : SLICE(""));
                break;
            }
            if (c == '<')
                buffer_append_string(out, "<>");
            else
                next = skip_qualifiers(name, next);
        } else {
            buffer_append_char(out, c);
            next = at + 1;
            bool turbofish = c == ':' && at && name.data[at - 1] == ':' && next < name.size && name.data[next] == '<' &&
                             !slice_starts_with(slice_skip(name, next), "<impl ") &&
                             !slice_starts_with(slice_skip(name, next), "<lambda");
            after_name = is_word_character(c) || c == '\'' || turbofish;
        }
    }
    if (out->size == start)
        buffer_append_slice(out, name);
}
