#include "query/names/candidates.h"

#include "base/edit_distance.h"

enum { MAX_LISTED = 10, MAX_LISTED_BYTES = 200, MAX_COMPARED_BYTES = 64 };

void candidates_init(struct candidates *candidates, struct slice typed)
{
    *candidates = (struct candidates){.typed = typed};
    string_table_init(&candidates->seen);
}

void candidates_deinit(struct candidates *candidates)
{
    string_table_deinit(&candidates->seen);
    vector_deinit(&candidates->list);
}

static struct slice last_bytes(struct slice text, size_t count)
{
    return slice_skip(text, text.size - MIN(count, text.size));
}

/* Holding the typed text is as good as one slip, and a qualified name is as near as its last part. */
static unsigned distance_to(struct slice typed, struct slice name)
{
    if (!typed.size)
        return 0;
    AUTO_FREE char *word = memory_copy_text(typed.data, typed.size);
    if (typed.size > 2 && slice_find(name, word))
        return 1;
    typed = last_bytes(typed, MAX_COMPARED_BYTES);
    if (slice_ends_with(name, "<>"))
        name.size -= 2;
    const char *colon = slice_find_last(name, ':');
    unsigned whole = edit_distance(typed, last_bytes(name, MAX_COMPARED_BYTES));
    if (!colon)
        return whole;
    struct slice last_part = slice_between(colon + 1, name.data + name.size);
    unsigned part = edit_distance(typed, last_bytes(last_part, MAX_COMPARED_BYTES));
    return MIN(whole, part);
}

void candidates_offer(struct candidates *candidates, struct slice name)
{
    size_t known = candidates->seen.entries.count;
    string_id id = string_table_intern(&candidates->seen, name);
    if (id >= known)
        vector_push(&candidates->list, (struct candidate){string_table_get(&candidates->seen, id).data,
                                                          distance_to(candidates->typed, name)});
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->distance != b->distance)
        return COMPARE(a->distance, b->distance);
    size_t a_size = strlen(a->name), b_size = strlen(b->name);
    return a->distance && a_size != b_size ? COMPARE(a_size, b_size) : strcmp(a->name, b->name);
}

/* A name with a line break in it must not pass for two. */
static void advise_name(struct error *error, const char *name)
{
    size_t size = MIN(strcspn(name, "\n"), MAX_LISTED_BYTES);
    error_advise(error, "  %.*s%s", (int)size, name, name[size] ? "..." : "");
}

struct error *candidates_advise(struct candidates *candidates, struct error *error, const char *all_heading,
                                const char *nearest_heading)
{
    vector_sort(&candidates->list, compare_candidates);
    const struct candidate *list = candidates->list.items;
    size_t count = candidates->list.count, listed = MIN(count, MAX_LISTED);
    if (!count)
        return error;
    while (count > MAX_LISTED && listed > 1 && list[listed - 1].distance > list[0].distance + 1)
        listed--;
    error_advise(error, "%s", listed == count ? all_heading : nearest_heading);
    for (size_t i = 0; i < listed; i++)
        advise_name(error, list[i].name);
    if (listed < count && !candidates->typed.size)
        error_advise(error, "  and %zu more", count - listed);
    return error;
}
