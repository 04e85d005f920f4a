/* What a host sends to `sear --ssh`. */
#include "fuzz/targets.h"
#include "profile/builder.h"
#include "profile/encoding.h"
#include "remote/advice.h"
#include "remote/bootstrap.h"
#include "remote/link.h"
#include "remote/messages.h"
#include "remote/mirror.h"

static void take_news(struct link *link)
{
    struct slice arrived = link_peek(link, STREAM_NEWS), rest = arrived;
    for (struct remote_news news = {NEWS_BEGAN}; news.kind;) {
        error_destroy(remote_news_read(&rest, &news));
        CLEANUP(buffer_deinit) struct buffer advice = {0};
        advice_append_for_host(&advice, slice_from_string(news.error ? news.error->advice : NULL), "host");
        error_destroy(news.error);
    }
    link_take(link, STREAM_NEWS, arrived.size - rest.size);
}

/* Pieces of the connection: the shell's lines, and then frames. */
void fuzz_ssh_link(struct slice bytes)
{
    struct cursor pieces = cursor_over(bytes.data, bytes.size);
    CLEANUP(buffer_deinit) struct buffer arrived = {0};
    CLEANUP(buffer_deinit) struct buffer noise = {0};
    while (bootstrap_take_line(&arrived, &noise).answer != BOOTSTRAP_READY && cursor_remaining(&pieces))
        buffer_append_slice(&arrived, fuzz_take_piece(&pieces));

    struct link *link = link_create(-1, -1, false);
    link_send(link, STREAM_REQUEST, bytes);
    error_destroy(link_feed(link, buffer_slice(&arrived)));
    while (cursor_remaining(&pieces)) {
        error_destroy(link_feed(link, fuzz_take_piece(&pieces)));
        take_news(link);
        for (enum link_stream stream = STREAM_OUTPUT; stream < STREAM_COUNT; stream++)
            REQUIRE(link_peek(link, stream).size <= LINK_WINDOW);
    }
    struct remote_request request = {0};
    error_destroy(remote_request_read(link_peek(link, STREAM_OUTPUT), &request));
    vector_deinit(&request.words);
    link_destroy(link);
}

/* Chunks as for fuzz_frame_chunks(). Between them the profile gains entries of our own, and what is written of it must
 * read. */
void fuzz_ssh_mirror(struct slice bytes)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};
    fuzz_frame_chunks(bytes, &file);
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    struct profile_mirror *mirror = profile_mirror_create(profile, (struct label_editor){0});
    struct profile_encoder *encoder = profile_encoder_create(NULL);
    CLEANUP(buffer_deinit) struct buffer written = {0};
    CLEANUP(vector_deinit) u32_vector named = {0};
    profile_encoder_write(encoder, profile, &written);
    struct error *error = NULL;
    for (struct slice rest = buffer_slice(&file); rest.size && !error; rest = slice_skip(rest, 61)) {
        error = profile_mirror_feed(mirror, slice_take(rest, 61), &named);
        profile_intern_symbol(profile,
                              (struct symbol){.function = profile_intern_unnamed_function(profile, 0, rest.size)});
        profile_encoder_write(encoder, profile, &written);
    }
    error_destroy(error);
    profile_encoder_destroy(encoder);
    profile_mirror_destroy(mirror);

    CLEANUP(profile_destroy_at) struct profile *reread = profile_create();
    REQUIRE(!profile_decode(reread, NULL, buffer_slice(&written)));
    REQUIRE(reread->stacks.count == profile->stacks.count);
    profile_finish(profile);
    fuzz_use_profile(profile);
}
