/* Findings as `sear report --json` has them. */
#pragma once

#include "query/findings/findings.h"
#include "render/json.h"

/* An array, with the keys that docs/findings.md lists. */
void findings_write_json(const struct query *query, const struct findings *findings, const char *key,
                         struct json *json);
