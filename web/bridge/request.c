#include "request.h"

struct request request_parse(struct slice bytes)
{
    return (struct request){bytes.data, slice_skip(bytes, strlen(bytes.data) + 1)};
}

static bool next_pair(struct slice *rest, const char **key, const char **value)
{
    struct slice first, second;
    if (!slice_split(rest, '\0', &first) || !slice_split(rest, '\0', &second))
        return false;
    *key = first.data;
    *value = second.data;
    return true;
}

const char *request_next(struct request *rest, const char *key)
{
    const char *name, *value;
    while (next_pair(&rest->pairs, &name, &value))
        if (strcmp(name, key) == 0)
            return value;
    return NULL;
}

const char *request_text(const struct request *request, const char *key)
{
    struct request rest = *request;
    return request_next(&rest, key) ?: "";
}

double request_number(const struct request *request, const char *key)
{
    return strtod(request_text(request, key), NULL);
}

bool request_flag(const struct request *request, const char *key)
{
    return strcmp(request_text(request, key), "true") == 0;
}

uint32_t request_count(const struct request *request, const char *key, uint32_t limit)
{
    double number = request_number(request, key);
    return number >= limit ? limit : number > 0 ? (uint32_t)number : 0;
}

struct error *request_selection(const struct request *request, struct selection *selection)
{
    const char *name, *value;
    for (struct slice rest = request->pairs; next_pair(&rest, &name, &value);)
        if (name[0] == '-' && name[1] == '-')
            TRY(selection_set(selection, name + 2, *value ? value : NULL));
    return NULL;
}
