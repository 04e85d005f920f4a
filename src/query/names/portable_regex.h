/* POSIX extended regular expressions that mean the same natively and in a browser. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "base/slice.h"

/* Refuses the forms that POSIX leaves open and C libraries read differently. On success the caller calls regfree(). */
struct error *portable_regex_compile(regex_t *regex, struct slice source) MUST_CHECK;
