/* What the two ends say to each other, beside the command's streams and the profile. The status is one byte, which the
 * host sends when the profile, the log and the news have ended. Output may follow it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

/* The last number goes up with any change here or to the link's frames. */
#define REMOTE_DIALECT SEAR_VERSION "/2"

/* A signal is one byte: its number, and this if a terminal sent it to a whole group. */
enum { REMOTE_SIGNAL_FROM_TERMINAL = 0x80 };

struct remote_request {
    bool joins_output_to_errors; /* they are one file here, so their order matters */
    bool ignores_hangup;         /* under nohup */
    string_vector words;         /* the name of sear's command, its arguments, and NULL */
};

void remote_request_write(const struct remote_request *request, struct buffer *out);

/* The words point into `bytes`. The caller frees the vector. */
struct error *remote_request_read(struct slice bytes, struct remote_request *request) MUST_CHECK;

enum remote_news_kind {
    NEWS_NONE,
    NEWS_BEGAN,      /* `number` is the target's pid */
    NEWS_ENDED,      /* `number` is 1 if the command runs on. So it is for NEWS_FAILED */
    NEWS_FAILED,     /* with `error` */
    NEWS_CANNOT_RUN, /* with `error`: the command could not be run */
    NEWS_KIND_COUNT
};

struct remote_news {
    enum remote_news_kind kind;
    uint32_t number;
    struct error *error;
};

void remote_news_write(struct remote_news news, struct buffer *out);

/* Takes the first from `bytes`; its kind is NEWS_NONE if none is whole yet. The caller owns its error. */
struct error *remote_news_read(struct slice *bytes, struct remote_news *news) MUST_CHECK;
