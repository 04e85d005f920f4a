#include "tui/ink.h"

#include <curses.h>

struct recipe {
    short text, back;             /* of 256 colours; -1 is the terminal's own */
    short basic_text, basic_back; /* of 8 */
    attr_t attributes, colorless;
};

#define TEXT(color, attributes) -1, -1, color, -1, attributes, attributes
#define BOX(back, basic) 16, back, COLOR_BLACK, basic, 0, 0

static const struct recipe recipes[INK_COUNT] = {
    [STYLE_PLAIN] = {TEXT(-1, 0)},
    [STYLE_STRONG] = {TEXT(-1, A_BOLD)},
    [STYLE_FAINT] = {TEXT(-1, A_DIM)},
    [STYLE_HOT] = {TEXT(COLOR_RED, A_BOLD)},
    [STYLE_WARM] = {TEXT(COLOR_YELLOW, 0)},
    [STYLE_LIBRARY] = {TEXT(COLOR_CYAN, 0)},
    [STYLE_KERNEL] = {TEXT(COLOR_MAGENTA, 0)},
    [STYLE_JIT] = {TEXT(COLOR_GREEN, 0)},
    [STYLE_COMMAND] = {TEXT(COLOR_GREEN, 0)},
    [INK_BAR] = {255, 238, COLOR_WHITE, COLOR_BLUE, 0, A_BOLD},
    [INK_CURSOR] = {TEXT(-1, A_REVERSE)},
    [INK_COLUMNS] = {TEXT(-1, A_BOLD)},
    [INK_BLUE] = {69, -1, COLOR_BLUE, -1},
    [INK_BOX_CURSOR] = {16, 231, COLOR_BLACK, COLOR_WHITE, A_BOLD, A_REVERSE},
    [INK_BOX_MATCH] = {231, 163, COLOR_WHITE, COLOR_RED, A_BOLD, A_BOLD | A_UNDERLINE},
    [INK_BOX_ABOVE] = {252, 240, COLOR_BLACK, COLOR_WHITE, 0, A_DIM},
    [INK_BOX_WAITING] = {16, 111, COLOR_WHITE, COLOR_BLUE, 0, A_DIM},
    {16, 75, COLOR_WHITE, COLOR_BLUE, 0, A_DIM},
    {16, 117, COLOR_WHITE, COLOR_BLUE, 0, A_DIM},
    [INK_BOX + BOX_SHADES * FRAME_KIND_USER] = {BOX(215, COLOR_YELLOW)},
    {BOX(209, COLOR_YELLOW)},
    {BOX(221, COLOR_YELLOW)},
    [INK_BOX + BOX_SHADES * FRAME_KIND_LIBRARY] = {BOX(109, COLOR_CYAN)},
    {BOX(115, COLOR_CYAN)},
    {BOX(152, COLOR_CYAN)},
    [INK_BOX + BOX_SHADES * FRAME_KIND_KERNEL] = {BOX(182, COLOR_MAGENTA)},
    {BOX(139, COLOR_MAGENTA)},
    {BOX(183, COLOR_MAGENTA)},
    [INK_BOX + BOX_SHADES * FRAME_KIND_JIT] = {BOX(149, COLOR_GREEN)},
    {BOX(113, COLOR_GREEN)},
    {BOX(150, COLOR_GREEN)},
    [INK_BOX + BOX_SHADES * FRAME_KIND_SYNTHETIC] = {BOX(246, COLOR_WHITE)},
    {BOX(244, COLOR_WHITE)},
    {BOX(247, COLOR_WHITE)},
};

static bool is_colored;

void inks_prepare(bool color)
{
    is_colored = color && has_colors() && start_color() == OK && use_default_colors() == OK && COLOR_PAIRS > INK_COUNT;
    for (int ink = 0; is_colored && ink < INK_COUNT; ink++) {
        const struct recipe *recipe = &recipes[ink];
        if (COLORS >= 256 && recipe->text >= 0)
            init_pair((short)(ink + 1), recipe->text, recipe->back);
        else
            init_pair((short)(ink + 1), recipe->basic_text, recipe->basic_back);
    }
}

void ink_use(int ink)
{
    attrset(is_colored ? recipes[ink].attributes | (attr_t)COLOR_PAIR(ink + 1) : recipes[ink].colorless);
}

void ink_recolor(int ink, int y, int x, int width)
{
    mvchgat(y, x, width, is_colored ? recipes[ink].attributes : recipes[ink].colorless,
            (short)(is_colored ? ink + 1 : 0), NULL);
}
