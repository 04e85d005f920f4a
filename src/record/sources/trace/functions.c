#include "record/sources/trace/functions.h"

#include <ctype.h>
#include <elf.h>
#include <regex.h>

#include "base/clock.h"
#include "binary/names/demangle.h"
#include "query/names/candidates.h"
#include "query/names/short_name.h"

#define INLINE_SEARCH_NS (3 * NS_PER_SECOND)
enum { INLINE_SEARCH_STRIDE = 3, MOST_MATCHES = 1000 };

enum closeness { MATCH_NONE, MATCH_SUFFIX, MATCH_SHORT, MATCH_EXACT };

struct name_search {
    const char *name;
    char *word;    /* a part that every symbol of this name has as it is, mangled or not */
    bool is_regex; /* once it is compiled */
    regex_t regex;
    struct buffer display, brief;
};

static void name_search_deinit(struct name_search *search)
{
    if (search->is_regex)
        regfree(&search->regex);
    memory_free(search->word);
    buffer_deinit(&search->display);
    buffer_deinit(&search->brief);
}

/* Operators, and much of the standard library, are abbreviated in a mangled name. */
static char *plain_word_of(const char *name)
{
    size_t end = strcspn(name, "<"), start = end;
    while (start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
        start--;
    return memory_copy_text(name + start, strstr(name, "operator") || strstr(name, "std::") ? 0 : end - start);
}

static struct error *name_search_init(struct name_search *search, const char *name)
{
    size_t size = strlen(name);
    bool is_regex = size > 2 && name[0] == '/' && name[size - 1] == '/';
    *search = (struct name_search){name, plain_word_of(is_regex ? "" : name)};
    if (!is_regex)
        return NULL;
    AUTO_FREE char *expression = memory_copy_text(name + 1, size - 2);
    search->is_regex = regcomp(&search->regex, expression, REG_EXTENDED | REG_NOSUB) == 0;
    return search->is_regex ? NULL : error_create(ERROR_USAGE, "%s is not a regular expression", name);
}

static bool ends_in_name(struct slice full, const char *name)
{
    return slice_ends_with(full, name) && slice_ends_with(slice_take(full, full.size - strlen(name)), "::");
}

/* Leaves the symbol's names in `search`. */
static enum closeness judge(struct name_search *search, struct slice symbol)
{
    search->display.size = search->brief.size = 0;
    symbol_display_name(symbol, &search->display);
    struct slice display = buffer_slice(&search->display);
    short_name_append(&search->brief, display);
    if (search->is_regex)
        return regexec(&search->regex, buffer_string(&search->display), 0, NULL, 0) == 0 ? MATCH_EXACT : MATCH_NONE;
    if (slice_is(display, search->name) || slice_is(symbol_linkage_name(symbol), search->name))
        return MATCH_EXACT;
    struct slice brief = buffer_slice(&search->brief);
    struct slice bare = slice_take(brief, brief.size - (slice_ends_with(brief, "<>") ? 2 : 0));
    if (slice_is(brief, search->name) || slice_is(bare, search->name))
        return MATCH_SHORT;
    return ends_in_name(display, search->name) || ends_in_name(brief, search->name) || ends_in_name(bare, search->name)
               ? MATCH_SUFFIX
               : MATCH_NONE;
}

static void add_entry(function_list *list, struct traced_binary *binary, const char *name,
                      const struct range_entry *entry)
{
    struct traced_function *function = NULL;
    vector_for_each (known, list) {
        vector_for_each (range, &known->entries)
            if (range->start == entry->start)
                return;
        function = strcmp(known->name, name) == 0 ? known : function;
    }
    if (!function) {
        vector_push(list, (struct traced_function){memory_copy_string(name), binary});
        function = vector_last(list);
    }
    vector_push(&function->entries, (struct address_range){entry->start, entry->end});
}

void traced_function_deinit(struct traced_function *function)
{
    memory_free(function->name);
    vector_deinit(&function->entries);
}

static void function_list_deinit(function_list *list)
{
    vector_for_each (function, list)
        traced_function_deinit(function);
    vector_deinit(list);
}

/* Replaces `list` if this file has a closer match than `*best`. */
static void search_binary(struct name_search *search, struct traced_binary *binary, function_list *list,
                          enum closeness *best)
{
    const struct symbol_table *symbols = symbolizer_symbols(binary->symbolizer);
    vector_for_each (entry, &symbols->sized) {
        struct slice symbol = symbol_table_get(symbols, entry->id).name;
        if ((search->word[0] && !slice_find(symbol, search->word)) || list->count > MOST_MATCHES)
            continue;
        /* A part is entered from the middle of its function, and so is traced only by its own name. */
        bool is_part = slice_find(symbol, ".cold") || slice_find(symbol, ".part.");
        enum closeness closeness = judge(search, symbol);
        if (slice_is(symbol, search->name) && !slice_find(symbol, ".cold"))
            closeness = MATCH_EXACT;
        else if (is_part)
            continue;
        if (closeness > *best) {
            function_list_deinit(list);
            *best = closeness;
        }
        if (closeness && closeness == *best && (!list->count || list->items[0].binary == binary))
            add_entry(list, binary, buffer_string(&search->display), entry);
    }
}

/* Its C functions have no package. */
static bool is_go_function(const struct traced_binary *binary, const char *name)
{
    return elf_image_is_go(binary->image) && strchr(name, '.');
}

static struct error *refuse_go(const char *name)
{
    return error_advise(error_create(ERROR_UNSUPPORTED,
                                     "cannot trace %s: Go moves a call's stack, and resumes it on other threads, so "
                                     "its return cannot be matched to its entry",
                                     name),
                        "System calls of Go programs can be traced, and `sear COMMAND` profiles them.");
}

/* Offers the functions that hold an inlined copy. */
static void find_inliners(struct name_search *search, const struct traced_binary *binary, struct candidates *holders)
{
    int64_t deadline_ns = clock_now_ns() + INLINE_SEARCH_NS;
    struct u64_map judged = {0};
    vector_for_each (entry, &symbolizer_symbols(binary->symbolizer)->sized) {
        for (uint64_t at = entry->start; at < entry->end && clock_now_ns() < deadline_ns; at += INLINE_SEARCH_STRIDE) {
            const struct named_frame *frame = symbolizer_resolve(binary->symbolizer, at);
            for (; frame->inlined_into; frame = frame->inlined_into) {
                struct u64_entry *verdict = u64_map_insert(&judged, (uintptr_t)frame->function);
                if (!verdict->value)
                    verdict->value = 1 + judge(search, slice_from_string(frame->function->name));
                if (verdict->value > 1 + MATCH_NONE)
                    candidates_offer(holders, slice_from_string(named_frame_outermost(frame)->function->name));
            }
        }
    }
    u64_map_deinit(&judged);
}

static struct error *refuse_unknown(struct name_search *search, struct traced_binary *const *binaries, size_t count)
{
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, slice_from_string(search->name));
    for (size_t i = 0; i < count && !candidates.list.count; i++)
        if (!binaries[i]->is_system && symbolizer_sources(binaries[i]->symbolizer).dwarf_path)
            find_inliners(search, binaries[i], &candidates);
    if (candidates.list.count) {
        struct error *error =
            error_create(ERROR_FAILED, "cannot trace %s: it is inlined wherever it is called", search->name);
        candidates_advise(&candidates, error, "These functions hold it, and can be traced:",
                          "Among those that hold it, and can be traced:");
        return error_advise(error, "Or mark it __attribute__((noinline)).");
    }
    for (size_t i = 0; i < count; i++) {
        const struct symbol_table *symbols = symbolizer_symbols(binaries[i]->symbolizer);
        vector_for_each (entry, &symbols->sized) {
            judge(search, symbol_table_get(symbols, entry->id).name);
            candidates_offer(&candidates, buffer_slice(&search->brief));
        }
    }
    struct error *error = error_create(ERROR_FAILED, "there is no function %s in %s%s", search->name, binaries[0]->path,
                                       count > 1 ? " or its libraries" : "");
    candidates_advise(&candidates, error, "The functions are:", "The nearest are:");
    if (!symbolizer_sources(binaries[0]->symbolizer).symbols_path)
        error_advise(error, "That file is stripped: install its debug package, or give --debug-dir.");
    return error_advise(error,
                        "For a function of a plug-in, or of a program that the command starts, write FILE:FUNCTION.");
}

/* Instances of one template are meant together. */
static struct error *check_unique(struct name_search *search, const function_list *list)
{
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, slice_from_string(search->name));
    vector_for_each (function, list) {
        judge(search, slice_from_string(function->name));
        candidates_offer(&candidates, buffer_slice(&search->brief));
    }
    if (candidates.list.count <= 1)
        return NULL;
    return candidates_advise(&candidates, error_create(ERROR_FAILED, "the name %s is ambiguous", search->name),
                             "It may mean:", "Among others, it may mean:");
}

static bool is_indirect(const struct traced_function *function)
{
    vector_for_each (source, &symbolizer_symbols(function->binary->symbolizer)->sources) {
        for (size_t at = 0; at + sizeof(Elf64_Sym) <= source->symbols.size; at += sizeof(Elf64_Sym)) {
            Elf64_Sym symbol;
            memcpy(&symbol, source->symbols.data + at, sizeof symbol);
            if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC && symbol.st_value == function->entries.items[0].start)
                return true;
        }
    }
    return false;
}

static struct error *check_traceable(const struct traced_function *function)
{
    if (is_go_function(function->binary, function->name))
        return refuse_go(function->name);
    if (is_indirect(function))
        return error_advise(error_create(ERROR_UNSUPPORTED,
                                         "cannot trace %s: it only chooses a version for this CPU, once",
                                         function->name),
                            "Trace that version, by the name that `sear COMMAND` shows for it.");
    return NULL;
}

/* The colon of FILE:F, which is not half of a "::"; or NULL. */
static const char *find_file_end(const char *typed)
{
    const char *colon = strchr(typed, ':');
    return colon && colon > typed && colon[1] != ':' && colon[-1] != '[' ? colon : NULL;
}

struct error *functions_find(binary_list *binaries, const struct debug_search *debug_search, const char *typed,
                             function_list *found)
{
    const char *colon = find_file_end(typed);
    struct traced_binary *named = NULL;
    if (colon) {
        AUTO_FREE char *file = memory_copy_text(typed, (size_t)(colon - typed));
        TRY(binaries_find(binaries, file, debug_search, &named));
    } else if (!binaries->count) {
        return error_advise(error_create(ERROR_USAGE, "cannot tell which file has the function %s", typed),
                            "With -a, or a command that is a script, name it: --function /path/to/program:%s", typed);
    }
    struct traced_binary *const *files = named ? &named : binaries->items;
    size_t count = named ? 1 : binaries->count;
    CLEANUP(name_search_deinit) struct name_search search;
    TRY(name_search_init(&search, colon ? colon + 1 : typed));
    CLEANUP(function_list_deinit) function_list list = {0};
    enum closeness best = MATCH_NONE;
    for (size_t i = 0; i < count && best != MATCH_EXACT; i++)
        search_binary(&search, files[i], &list, &best);
    if (!list.count)
        return is_go_function(files[0], search.name) ? refuse_go(search.name) : refuse_unknown(&search, files, count);
    if (best == MATCH_SUFFIX)
        TRY(check_unique(&search, &list));
    vector_for_each (function, &list)
        TRY(check_traceable(function));
    vector_for_each (function, &list)
        vector_push(found, *function);
    list.count = 0;
    return NULL;
}
