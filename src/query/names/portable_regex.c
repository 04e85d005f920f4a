#include "query/names/portable_regex.h"

#include "base/memory.h"

/* The least that POSIX allows a library, and what wasi-libc has. */
enum { MAX_REPEAT = 255 };

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* From after the '[' to after its ']', or to the end. */
static const char *skip_bracket(const char *at, const char **problem)
{
    at += *at == '^';
    at += *at == ']';
    while (*at && *at != ']') {
        if (at[0] == '[' && is_one_of(at[1], ".="))
            *problem = "collating elements and equivalence classes are not supported";
        if ((unsigned char)*at >= 0x80)
            *problem = "a bracket expression can hold only ASCII";
        const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at + 2, ":]") : NULL;
        at = class_end ? class_end + 2 : at + 1;
    }
    return at + (*at == ']');
}

/* From after the '{' to after its '}'. Multiplies `repeats`, since libraries make a copy for each. */
static const char *skip_bound(const char *at, uint64_t *repeats, const char **problem)
{
    struct slice rest = {at, strcspn(at, "}")}, low = {0};
    const char *end = at + rest.size;
    uint64_t least = 0, most = 0;
    if (!*end || !slice_split(&rest, ',', &low) || !slice_to_u64(low, 10, &least) ||
        (rest.size && !slice_to_u64(rest, 10, &most)))
        *problem = "a bound must be {N}, {N,} or {N,M}; write \\{ for a brace";
    else if (MAX(least, most) > MAX_REPEAT || (*repeats *= MAX(MAX(least, most), 1)) > MAX_REPEAT * 16)
        *problem = "a bound is too large";
    return end + (*end == '}');
}

/* Why the expression is not portable, or NULL. */
static const char *find_problem(const char *at)
{
    enum { AT_START, AFTER_ATOM, AFTER_OTHER } place = AT_START;
    const char *problem = NULL;
    size_t depth = 0;
    uint64_t repeats = 1;
    while (*at && !problem) {
        char c = *at++;
        if (c == '\\' && !is_one_of(*at++, "^.[]$()|*+?{}\\/-"))
            return "a backslash can only make a special character plain; for \\d or \\w, write [0-9] or [[:alnum:]_]";
        if (is_one_of(c, "*+?{") && place != AFTER_ATOM)
            return "a repetition must follow something to repeat";
        if (is_one_of(c, "|)") && place == AT_START)
            return "an alternative or a group is empty; write \\(\\) for parentheses";
        if (c == ')' && !depth--)
            return "a ) has no (";
        depth += c == '(';
        if (c == '[')
            at = skip_bracket(at, &problem);
        if (c == '{')
            at = skip_bound(at, &repeats, &problem);
        place = is_one_of(c, "(|") ? AT_START : is_one_of(c, "*+?{^$") ? AFTER_OTHER : AFTER_ATOM;
    }
    return !problem && place == AT_START ? "it, or an alternative or a group, is empty" : problem;
}

struct error *portable_regex_compile(regex_t *regex, struct slice source)
{
    AUTO_FREE char *text = memory_copy_text(source.data, source.size);
    const char *problem = find_problem(text);
    char reason[128];
    int code = problem ? 0 : regcomp(regex, text, REG_EXTENDED | REG_NOSUB);
    if (code) {
        regerror(code, regex, reason, sizeof reason);
        problem = reason;
    }
    return problem ? error_create(ERROR_USAGE, "/%s/ is not a POSIX extended regex: %s", text, problem) : NULL;
}
