#include "render/page/html_page.h"

#include "profile/encoding.h"
#include "query/select/selection.h"
#include "render/json/json.h"
#include "render/page/gzip.h"

/* From web/tools/bundle.js: the page up to its data. web/src/engine/load.ts reads what is added here. */
extern const char viewer_page[];
extern const size_t viewer_page_size;
#define SETUP_PLACE "@SETUP@"
#define NO_CONNECTIONS "connect-src 'none'"

const bool html_page_has_viewer = true;

/* The data is in several elements, so that it inflates while the browser reads on. A multiple of 3 needs no padding. */
enum { PIECE_BYTES = 3 << 19 };

static void append_base64(struct buffer *out, struct slice bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = (bytes.size + 2) / 3 * 4;
    char *to = buffer_reserve(out, size);
    const uint8_t *from = (const uint8_t *)bytes.data;
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t left = bytes.size - at;
        uint32_t group = from[at] << 16 | (left > 1 ? from[at + 1] << 8 : 0) | (left > 2 ? from[at + 2] : 0);
        *to++ = digits[group >> 18];
        *to++ = digits[group >> 12 & 63];
        *to++ = left > 1 ? digits[group >> 6 & 63] : '=';
        *to++ = left > 2 ? digits[group & 63] : '=';
    }
    out->size += size;
}

static void write_option(void *json, const char *option, const char *value)
{
    json_begin_array(json, NULL);
    json_string(json, NULL, option);
    json_string(json, NULL, value);
    json_end_array(json);
}

static void write_setup(const struct profile *profile, const struct html_page_options *options, size_t raw_size,
                        size_t pieces, struct buffer *out)
{
    struct json json = {.out = out, .for_html = true};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "options");
    if (options->selection)
        selection_visit(options->selection, write_option, &json);
    json_end_array(&json);
    json_begin_array(&json, "files");
    for (const char *const *file = options->files; file && *file; file++)
        json_string(&json, NULL, *file);
    json_end_array(&json);
    json_begin_array(&json, "rowCounts");
    vector_for_each (metric, &profile->metrics)
        if (!((*metric)->flags & METRIC_DERIVED))
            json_unsigned(&json, NULL, (*metric)->row_count);
    json_end_array(&json);
    if (options->home)
        json_string(&json, "home", options->home);
    json_unsigned(&json, "spanCount", profile->spans.count);
    json_bool(&json, "follow", !pieces);
    json_begin_array(&json, "runs");
    for (size_t i = 0; i < options->run_count; i++) {
        json_begin_object(&json, NULL);
        json_bool(&json, "isNew", options->runs[i].is_new);
        json_string(&json, "file", options->runs[i].file);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_unsigned(&json, "size", raw_size);
    json_unsigned(&json, "pieces", pieces);
    json_end_object(&json);
}

/* Returns the size before compression. */
static size_t compress_profile(struct profile *profile, struct buffer *compressed)
{
    CLEANUP(buffer_deinit) struct buffer raw = {0};
    profile_encode(profile, NULL, &raw);
    gzip_compress_quickly(buffer_slice(&raw), compressed);
    return raw.size;
}

static void append_data(struct buffer *out, const char *class, struct slice bytes)
{
    buffer_printf(out, "<script class=\"%s\" type=\"text/plain\">", class);
    append_base64(out, bytes);
    buffer_append_string(out, "</script>\n");
}

void html_page_write(struct profile *profile, const struct html_page_options *options, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer compressed = {0};
    size_t raw_size = compress_profile(profile, &compressed);

    const char *place = strstr(viewer_page, SETUP_PLACE);
    buffer_append_slice(out, slice_between(viewer_page, place));
    write_setup(profile, options, raw_size, (compressed.size + PIECE_BYTES - 1) / PIECE_BYTES, out);
    buffer_append_slice(out, slice_between(place + strlen(SETUP_PLACE), viewer_page + viewer_page_size));
    for (struct slice rest = buffer_slice(&compressed); rest.size; rest = slice_skip(rest, PIECE_BYTES))
        append_data(out, "profile-data", slice_take(rest, PIECE_BYTES));
    for (size_t i = 0; i + 1 < options->run_count; i++) {
        compressed.size = 0;
        compress_profile(options->runs[i].profile, &compressed);
        append_data(out, "run-data", buffer_slice(&compressed));
    }
}

void html_page_write_follower(const struct html_page_options *options, struct buffer *out)
{
    const char *policy = strstr(viewer_page, NO_CONNECTIONS), *place = strstr(viewer_page, SETUP_PLACE);
    buffer_append_slice(out, slice_between(viewer_page, policy));
    buffer_append_string(out, "connect-src 'self'");
    buffer_append_slice(out, slice_between(policy + strlen(NO_CONNECTIONS), place));
    write_setup(&(struct profile){0}, options, 0, 0, out);
    buffer_append_slice(out, slice_between(place + strlen(SETUP_PLACE), viewer_page + viewer_page_size));
}
