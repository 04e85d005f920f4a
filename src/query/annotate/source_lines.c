#include "query/annotate/source_lines.h"

enum { MAX_LINES_TO_CLOSING_BRACE = 300 };

void source_lines_init(struct source_lines *source, struct slice text, uint32_t first_line)
{
    *source = (struct source_lines){.first = MAX(first_line, 1)};
    struct slice line;
    while (source->lines.count < UINT32_MAX - source->first && slice_split(&text, '\n', &line))
        vector_push(&source->lines, slice_ends_with(line, "\r") ? slice_take(line, line.size - 1) : line);
}

void source_lines_deinit(struct source_lines *source)
{
    vector_deinit(&source->lines);
}

struct slice source_lines_get(const struct source_lines *source, uint32_t line)
{
    bool held = line >= source->first && line - source->first < source->lines.count;
    return held ? source->lines.items[line - source->first] : (struct slice){0};
}

static size_t indentation(struct slice line)
{
    size_t count = 0;
    while (count < line.size && (line.data[count] == ' ' || line.data[count] == '\t'))
        count++;
    return count;
}

struct line_range source_lines_function(const struct source_lines *source, struct line_range known)
{
    size_t outer = indentation(source_lines_get(source, known.first));
    for (uint32_t line = known.last; line - known.last < MAX_LINES_TO_CLOSING_BRACE; line++) {
        struct slice text = source_lines_get(source, line);
        if (!text.data)
            break;
        struct slice code = slice_trim(text);
        if (!code.size || indentation(text) > outer)
            continue;
        if (code.data[0] == '}' || (line == known.first && slice_find(code, "}")))
            return (struct line_range){known.first, line};
        bool is_inside = line == known.last || code.data[0] == '{' || code.data[0] == '#' || slice_ends_with(code, ":");
        if (!is_inside)
            break;
    }
    return known;
}
