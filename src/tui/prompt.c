#include "tui/prompt.h"

#include <limits.h>
#include <wchar.h>

#include "views/list.h"

static void split_words(struct slice text, struct arena *arena, string_vector *words)
{
    CLEANUP(buffer_deinit) struct buffer word = {0};
    char quote = 0;
    for (size_t at = 0; at <= text.size; at++) {
        if (at == text.size || (text.data[at] == ' ' && !quote)) {
            if (word.size)
                vector_push(words, arena_copy(arena, buffer_slice(&word)));
            word.size = 0;
        } else if (quote ? text.data[at] == quote : text.data[at] == '\'' || text.data[at] == '"') {
            quote ^= text.data[at];
        } else {
            at += !quote && text.data[at] == '\\' && at + 1 < text.size;
            buffer_append_char(&word, text.data[at]);
        }
    }
}

struct error *prompt_show_view(struct browser *browser, const char *view, const char *function)
{
    if (function && view && (strcmp(view, "lines") == 0 || strcmp(view, "annotate") == 0))
        return browser_open_pattern(browser, &annotation_screen, function);
    if (view && !function && strcmp(view, flame_screen.name) != 0)
        TRY(report_check_options(&(struct report_options){view}));
    if (view)
        browser_show_tab(browser, view);
    return function ? browser_open_pattern(browser, &calls_screen, function) : NULL;
}

struct typed_options {
    struct selection selection;
    const char *view, *function;
};

static struct error *read_options(const string_vector *words, size_t at, struct typed_options *typed)
{
    for (; at < words->count; at++) {
        const char *word = words->items[at], *equals = strchr(word, '=');
        /* A suggested command names the files that are open already. */
        if ((word[0] != '-' || strcmp(word, "--asm") == 0) && strcmp(words->items[0], "sear") == 0)
            continue;
        word += strspn(word, "-");
        AUTO_FREE char *option = memory_copy_text(word, strcspn(word, "="));
        struct error *as_flag = selection_set(&typed->selection, option, NULL);
        if (!as_flag)
            continue;
        if (!equals && at + 1 == words->count)
            return as_flag;
        error_destroy(as_flag);
        const char *value = equals ? equals + 1 : words->items[++at];
        if (strcmp(option, "view") == 0)
            typed->view = value;
        else if (strcmp(option, "function") == 0)
            typed->function = value;
        else if (strcmp(option, "sort") != 0 && strcmp(option, "limit") != 0)
            TRY(selection_set(&typed->selection, option, value));
    }
    return NULL;
}

static struct error *read_typed(const string_vector *words, struct typed_options *typed)
{
    if (words->count < 2 || strcmp(words->items[0], "sear") != 0)
        return read_options(words, 0, typed);
    if (strcmp(words->items[1], "report") == 0)
        return read_options(words, 2, typed);
    if (strcmp(words->items[1], "annotate") != 0 || words->count < 3)
        return error_create(ERROR_USAGE, "That command is one to run in a shell");
    typed->view = words->items[1];
    typed->function = words->items[2];
    return read_options(words, 3, typed);
}

static bool selections_differ(const struct selection *a, const struct selection *b)
{
    CLEANUP(buffer_deinit) struct buffer first = {0};
    CLEANUP(buffer_deinit) struct buffer second = {0};
    selection_append_options(a, &first);
    selection_append_options(b, &second);
    return !slice_equals(buffer_slice(&first), buffer_slice(&second));
}

void prompt_obey(struct browser *browser, struct slice text, struct selection selection)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(vector_deinit) string_vector words = {0};
    split_words(text, &arena, &words);
    struct typed_options typed = {selection};
    bool is_sound = !browser_complain(browser, read_typed(&words, &typed));
    if (is_sound && selections_differ(&typed.selection, &browser->query->selection))
        is_sound = browser_select(browser, typed.selection);
    else
        selection_deinit(&typed.selection);
    if (is_sound)
        browser_complain(browser, prompt_show_view(browser, typed.view, typed.function));
}

static void edit(struct buffer *typed, int key)
{
    if (key == PRESSED_BACKSPACE) {
        while (typed->size && (typed->data[--typed->size] & 0xc0) == 0x80)
            continue;
    } else if (key == PRESSED_CONTROL('U') || key == PRESSED_ESCAPE) {
        typed->size = 0;
    } else if (key < PRESSED_UP && text_is_printable(key)) {
        char bytes[MB_LEN_MAX];
        size_t size = wcrtomb(bytes, key, &(mbstate_t){0});
        buffer_append(typed, bytes, size <= sizeof bytes ? size : 0);
    }
}

void prompt_press(struct browser *browser, int key)
{
    enum prompt prompt = browser->prompt;
    struct buffer *typed = &browser->typed;
    if (key == PRESSED_ENTER || key == PRESSED_ESCAPE || (key == PRESSED_BACKSPACE && !typed->size))
        browser->prompt = PROMPT_NONE;
    edit(typed, key);
    if (prompt == PROMPT_OPTIONS && key == PRESSED_ENTER)
        prompt_obey(browser, buffer_slice(typed), browser_copy_selection(browser));
    if (prompt == PROMPT_SEARCH && !slice_equals(buffer_slice(typed), buffer_slice(&browser->search))) {
        browser->search.size = 0;
        buffer_append_slice(&browser->search, buffer_slice(typed));
        browser_update_search(browser);
    }
}
