#include "http/common/secret.h"

#include <sodium.h>

struct id id_random(void)
{
    struct id id;
    uint8_t bytes[sizeof id.text / 2];
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(id.text, sizeof id.text, bytes, sizeof bytes);
    return id;
}

struct id id_derive(struct slice scope, struct slice key)
{
    uint8_t scope_hash[32], hash[32];
    crypto_generichash(scope_hash, sizeof scope_hash, (const uint8_t *)scope.data, scope.size, NULL, 0);
    crypto_generichash(hash, sizeof hash, (const uint8_t *)key.data, key.size, scope_hash, sizeof scope_hash);
    struct id id;
    sodium_bin2hex(id.text, sizeof id.text, hash, sizeof id.text / 2);
    return id;
}

struct secret secret_create(void)
{
    struct secret secret = {"sear_"};
    size_t prefix = strlen(secret.text);
    uint8_t bytes[32];
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(secret.text + prefix, sizeof secret.text - prefix, bytes, sizeof bytes);
    return secret;
}

struct digest secret_digest(const char *secret)
{
    struct digest digest;
    uint8_t hash[sizeof digest.text / 2];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)secret, strlen(secret), NULL, 0);
    sodium_bin2hex(digest.text, sizeof digest.text, hash, sizeof hash);
    return digest;
}

bool secret_equals(const char *expected, const char *offered)
{
    size_t size = strlen(expected);
    return offered && strlen(offered) == size && sodium_memcmp(expected, offered, size) == 0;
}

int64_t random_below(int64_t bound)
{
    uint64_t bits;
    randombytes_buf(&bits, sizeof bits);
    return bound > 0 ? (int64_t)(bits % (uint64_t)bound) : 0;
}
