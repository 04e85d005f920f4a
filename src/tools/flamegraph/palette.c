#include "tools/flamegraph/palette.h"

#include <math.h>

#include "base/hash.h"

const char *const palette_names[] = {"hot", "mem",   "io",   "wakeup", "chain",  "java",   "js",     "perl",
                                     "red", "green", "blue", "aqua",   "yellow", "purple", "orange", NULL};

/* Each channel is `low`, plus `span` times one of three shares that come from the name. */
static const struct hue {
    const char *name;
    struct {
        uint8_t low, span, share;
    } channels[3];
} hues[] = {
    {"hot", {{205, 50, 2}, {0, 230, 0}, {0, 55, 1}}}, {"mem", {{0}, {190, 50, 1}, {0, 210, 0}}},
    {"io", {{80, 60, 0}, {80, 60, 0}, {190, 55, 1}}}, {"red", {{200, 55}, {50, 80}, {50, 80}}},
    {"green", {{50, 60}, {200, 55}, {50, 60}}},       {"blue", {{80, 60}, {80, 60}, {205, 50}}},
    {"yellow", {{175, 55}, {175, 55}, {50, 20}}},     {"purple", {{190, 65}, {80, 60}, {190, 65}}},
    {"aqua", {{50, 60}, {165, 55}, {165, 55}}},       {"orange", {{190, 65}, {90, 65}, {0}}},
};

/* The first rule of the palette that fits a name gives its hue. */
static const struct rule {
    const char *palette, *hue;
    const char *suffix, *part; /* the name must have both, where given */
    bool java_package;
} rules[] = {
    {"java", "green", .suffix = "_[j]"},
    {"java", "aqua", .suffix = "_[i]"},
    {"java", "green", .java_package = true},
    {"java", "green", .part = ":::"},
    {"java", "yellow", .part = "::"},
    {"java", "orange", .suffix = "_[k]"},
    {"java", "red"},

    {"js", "green", .suffix = "_[j]", .part = "/"},
    {"js", "aqua", .suffix = "_[j]"},
    {"js", "yellow", .part = "::"},
    {"js", "green", .part = ".js"},
    {"js", "aqua", .part = ":"},
    {"js", "orange", .suffix = "_[k]"},
    {"js", "red"},

    {"perl", "yellow", .part = "::"},
    {"perl", "green", .part = "Perl"},
    {"perl", "green", .part = ".pl"},
    {"perl", "orange", .suffix = "_[k]"},
    {"perl", "red"},

    {"chain", "aqua", .suffix = "_[w]"},
    {"chain", "blue"},
    {"wakeup", "aqua"},
};

void palette_init(struct palette *palette)
{
    string_table_init(&palette->names);
}

void palette_deinit(struct palette *palette)
{
    string_table_deinit(&palette->names);
    vector_deinit(&palette->colors);
}

static bool in_java_package(struct slice name)
{
    static const char *const packages[] = {"java/", "javax/", "jdk/", "net/", "org/", "com/", "io/", "sun/"};
    name = slice_skip(name, slice_starts_with(name, "L"));
    for (size_t i = 0; i < ARRAY_COUNT(packages); i++)
        if (slice_starts_with(name, packages[i]))
            return true;
    return false;
}

static const struct hue *hue_for(const char *palette, struct slice name)
{
    for (const struct rule *rule = rules; rule < rules + ARRAY_COUNT(rules); rule++) {
        if (strcmp(rule->palette, palette) == 0 && (!rule->suffix || slice_ends_with(name, rule->suffix)) &&
            (!rule->part || slice_find(name, rule->part)) && (!rule->java_package || in_java_package(name))) {
            palette = rule->hue;
            break;
        }
    }
    const struct hue *hue = hues + ARRAY_COUNT(hues) - 1;
    while (hue > hues && strcmp(hue->name, palette) != 0)
        hue--;
    return hue;
}

static double share_of_hash(uint64_t hash)
{
    return (double)(hash >> 11) / (double)(UINT64_C(1) << 53);
}

/* Each of the first three letters, past a module's name, moves the share less than the one before. */
static double share_of_prefix(struct slice name, unsigned variant)
{
    const char *module_end = slice_find(name, "`");
    if (module_end)
        name = slice_between(module_end + 1, name.data + name.size);
    static const double weights[] = {0.6, 0.28, 0.12};
    double share = 0;
    for (size_t i = 0; i < MIN(name.size, ARRAY_COUNT(weights)); i++)
        share += weights[i] * share_of_hash(hash_combine(variant + 1, (unsigned char)name.data[i]));
    return share;
}

static uint32_t new_color(struct palette *palette, struct slice name)
{
    const struct hue *hue = hue_for(palette->name, name);
    uint64_t hash = palette->shading == SHADING_RANDOM ? hash_u64(++palette->seed) : hash_bytes(name.data, name.size);
    uint32_t color = 0;
    for (size_t i = 0; i < 3; i++) {
        unsigned variant = hue->channels[i].share;
        double share = palette->shading == SHADING_BY_PREFIX ? share_of_prefix(name, variant)
                                                             : share_of_hash(hash_combine(hash, variant));
        color = color << 8 | (hue->channels[i].low + (uint32_t)(hue->channels[i].span * share));
    }
    return color;
}

enum { COLOR_IS_SET = 1 << 24 };

static uint32_t *remembered(struct palette *palette, struct slice name)
{
    string_id id = string_table_intern(&palette->names, name);
    vector_resize(&palette->colors, palette->names.entries.count);
    return &palette->colors.items[id];
}

uint32_t palette_color(struct palette *palette, struct slice name)
{
    if (!palette->remembers)
        return new_color(palette, name);
    uint32_t *color = remembered(palette, name);
    if (!*color)
        *color = new_color(palette, name) | COLOR_IS_SET;
    return *color & 0xffffff;
}

uint32_t palette_change_color(double change)
{
    uint32_t faded = (uint32_t)(210 * (1 - MIN(fabs(change), 1)));
    return change > 0 ? 0xff0000 | faded * 0x000101 : change < 0 ? 0x0000ff | faded * 0x010100 : 0xffffff;
}

struct error *palette_background(const char *palette, const char *name, uint32_t *top, uint32_t *bottom)
{
    static const struct {
        const char *name, *suits;
        uint32_t top, bottom;
    } backgrounds[] = {
        {"yellow", "hot java js perl", 0xeeeeee, 0xeeeeb0},
        {"blue", "io wakeup chain", 0xeeeeee, 0xe0e0ff},
        {"green", "mem", 0xeef2ee, 0xe0ffe0},
        {"grey", "red green blue aqua yellow purple orange", 0xf8f8f8, 0xe8e8e8},
    };
    for (size_t i = 0; i < ARRAY_COUNT(backgrounds); i++) {
        if (name ? strcmp(backgrounds[i].name, name) == 0 : strstr(backgrounds[i].suits, palette) != NULL) {
            *top = backgrounds[i].top;
            *bottom = backgrounds[i].bottom;
            return NULL;
        }
    }
    struct slice text = slice_from_string(name);
    uint64_t color;
    if (text.size != 7 || text.data[0] != '#' || !slice_to_u64(slice_skip(text, 1), 16, &color))
        return error_create(ERROR_USAGE, "'%s' is not yellow, blue, green, grey or #rrggbb", text.data);
    *top = *bottom = (uint32_t)color;
    return NULL;
}

/* A name may hold "->" itself, so the line is read from its end. */
static bool load_line(struct palette *palette, struct slice line)
{
    const char *open = slice_find_last(line, '(');
    if (!open || !slice_ends_with(line, ")") || !slice_ends_with(slice_between(line.data, open), "->rgb"))
        return false;
    struct slice channels = slice_between(open + 1, line.data + line.size - 1), channel;
    uint32_t color = 0;
    for (size_t i = 0; i < 3; i++) {
        uint64_t value;
        if (!slice_split(&channels, ',', &channel) || !slice_to_u64(slice_trim(channel), 10, &value) || value > 255)
            return false;
        color = color << 8 | (uint32_t)value;
    }
    *remembered(palette, slice_between(line.data, open - strlen("->rgb"))) = color | COLOR_IS_SET;
    return !channels.size;
}

struct error *palette_load(struct palette *palette, struct slice text)
{
    palette->remembers = true;
    size_t number = 0;
    for (struct slice line; slice_split(&text, '\n', &line);) {
        number++;
        line.size -= slice_ends_with(line, "\r");
        if (line.size && !load_line(palette, line))
            return error_create(ERROR_BAD_INPUT, "line %zu is not NAME->rgb(R,G,B)", number);
    }
    return NULL;
}

void palette_save(const struct palette *palette, struct buffer *out)
{
    for (string_id id = 0; id < palette->colors.count; id++) {
        unsigned color = palette->colors.items[id];
        if (!color)
            continue;
        buffer_append_slice(out, string_table_get(&palette->names, id));
        buffer_printf(out, "->rgb(%u,%u,%u)\n", color >> 16 & 0xff, color >> 8 & 0xff, color & 0xff);
    }
}
