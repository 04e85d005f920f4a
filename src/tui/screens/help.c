/* The keys, in as many columns as fit. */
#include "tui/commands.h"

enum { ENTRY_COLUMNS = 40, KEY_COLUMNS = 6 };

struct entry {
    char key[8]; /* empty for a section's title */
    const char *text;
};

typedef VECTOR(struct entry) entry_list;

static const struct entry moves[] = {
    {"", "Moving"},
    {"↑↓", "Move; also PgUp PgDn Home End"},
    {"Enter", "Open callers, zoom or follow"},
    {"→", "Open; on a function, its menu"},
    {"←", "Close, or go back; also Esc"},
    {"E C", "Open all, close all"},
    {"0-9", "Choose a view; also Tab"},
    {"V", "Choose among all views"},
    {"s", "Sort; or switch source and asm"},
};

static const struct entry live_keys[] = {
    {"", "While recording"},
    {"w", "Save the whole recording"},
    {"p", "Pause the display, or go on"},
    {"Z", "Zero the table"},
};

static void list_entries(const struct browser *browser, entry_list *entries)
{
    for (size_t i = 0; browser->live && i < ARRAY_COUNT(live_keys); i++)
        vector_push(entries, live_keys[i]);
    for (size_t i = 0; i < ARRAY_COUNT(moves); i++)
        vector_push(entries, moves[i]);
    for (const struct key_command *command = key_commands; command->help; command++) {
        if (command->section)
            vector_push(entries, (struct entry){"", command->section});
        vector_push(entries, (struct entry){{(char)command->key}, command->help});
    }
}

static void draw(struct screen *screen, struct area area)
{
    CLEANUP(vector_deinit) entry_list entries = {0};
    list_entries(screen->browser, &entries);
    size_t columns = terminal_width() >= 2 * ENTRY_COLUMNS ? 2 : 1, height = (entries.count + columns - 1) / columns;
    /* The second column starts with a section. */
    while (columns > 1 && entries.items[height].key[0])
        height--;
    size_t split = height;
    height = MAX(split, entries.count - split);
    int width = MIN(terminal_width() / (int)columns, ENTRY_COLUMNS + 10);
    /* The cursor is the first line shown. */
    size_t hidden = height - MIN(height, (size_t)MAX(area.height, 0));
    list_set_count(&screen->list, hidden + 1);
    screen->list.area = area;
    screen->list.end = 1;
    for (size_t i = 0; i < entries.count; i++) {
        int line = (int)(i < split ? i : i - split) - (int)screen->list.cursor, left = i < split ? 0 : width;
        if (line < 0 || line >= area.height)
            continue;
        const struct entry *entry = &entries.items[i];
        struct pen pen = {area.top + line, left + 1, left + width};
        if (entry->key[0])
            pen_cell(&pen, STYLE_COMMAND, entry->key, KEY_COLUMNS, TEXT_CUT_END);
        pen_text(&pen, entry->key[0] ? STYLE_PLAIN : STYLE_STRONG, entry->text);
    }
}

const struct screen_type help_screen = {.draw = draw};
