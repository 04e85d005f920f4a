#include "http/server/core/rate_limit.h"

#include <string.h>

#include "base/clock.h"

/* With more clients than this, all are forgotten. */
enum { CLIENT_LIMIT = 1 << 16 };

void rate_limit_deinit(struct rate_limit *limit)
{
    u64_map_deinit(&limit->paid_until_ns);
}

bool rate_limit_allows(struct rate_limit *limit, const char *client)
{
    if (!limit->per_second)
        return true;
    uint64_t now_ns = (uint64_t)clock_now_ns();
    pthread_mutex_lock(&limit->lock);
    if (limit->paid_until_ns.count == CLIENT_LIMIT)
        u64_map_clear(&limit->paid_until_ns);
    struct u64_entry *entry = u64_map_insert(&limit->paid_until_ns, hash_bytes(client, strlen(client)));
    uint64_t until_ns = MAX(entry->value, now_ns) + (uint64_t)(NS_PER_SECOND / limit->per_second);
    bool is_allowed = until_ns <= now_ns + 2 * NS_PER_SECOND;
    if (is_allowed)
        entry->value = until_ns;
    pthread_mutex_unlock(&limit->lock);
    return is_allowed;
}
