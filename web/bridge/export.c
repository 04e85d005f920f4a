/* Files to save, from the writers that `sear convert` uses. */
#include "methods.h"
#include "render/svg/svg.h"
#include "render/text/folded.h"

struct error *answer_folded(struct result *result, const struct request *request UNUSED, struct json *json)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    folded_write(result->query, &text);
    json_slice(json, "text", buffer_slice(&text));
    return NULL;
}

struct error *answer_svg(struct result *result, const struct request *request, struct json *json)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct svg_options options = {
        .full_names = request_flag(request, "fullNames"),
        .icicle = request_flag(request, "icicle"),
    };
    svg_write(result->query, &options, &text);
    json_slice(json, "text", buffer_slice(&text));
    return NULL;
}
