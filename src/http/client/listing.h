/* The server's lists, as tables for a terminal. Each takes the answer to its GET. */
#pragma once

#include "base/buffer.h"
#include "http/common/json_text.h"

void listing_write_tokens(const struct json_value *answer, struct buffer *out);
void listing_write_agents(const struct json_value *answer, struct buffer *out);
void listing_write_schedules(const struct json_value *answer, struct buffer *out);
