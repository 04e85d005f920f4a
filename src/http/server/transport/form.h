/* A body of multipart/form-data, as `curl -F file=@PATH` sends it. */
#pragma once

#include "http/server/transport/exchange.h"

#define FORM_TYPE "multipart/form-data"

/* For a request of that Content-Type: replaces the body with the content of its one part. False if it has more or
 * fewer, or is damaged; the body is then of no use. `*file_name` is as the client sent it, or NULL, and lasts as long
 * as the exchange. */
bool form_unwrap(struct exchange *exchange, const char **file_name) MUST_CHECK;
