#include "binary/names/signature.h"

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

void signature_append_name(struct slice signature, struct buffer *out)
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
