/* Random names and secrets, and their hashes. All are lower-case text, returned by value. */
#pragma once

#include "base/slice.h"

/* 96 bits in hex. */
struct id {
    char text[25];
};

struct id id_random(void);

/* Always the same for the same two texts. */
struct id id_derive(struct slice scope, struct slice key);

/* "sear_" and 256 random bits. */
struct secret {
    char text[70];
};

struct secret secret_create(void);

/* BLAKE2b. A secret is too long to guess, so it needs no salt and no slow hash. */
struct digest {
    char text[65];
};

struct digest secret_digest(const char *secret);

/* Takes the same time wherever the two differ. */
bool secret_equals(const char *expected, const char *offered);

/* From 0 to just below `bound`; 0 if that is not positive. */
int64_t random_below(int64_t bound);
