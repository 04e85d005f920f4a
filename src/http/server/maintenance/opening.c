#include <errno.h>
#include <unistd.h>

#include "http/server/maintenance/maintenance.h"
#include "http/server/store/facts.h"

static const char *given(const char *option, const char *variable)
{
    const char *value = option ?: getenv(variable);
    return value && *value ? value : NULL;
}

struct error *maintenance_complete_settings(struct server_settings *settings)
{
    settings->webhook = given(settings->webhook, "SEAR_WEBHOOK");
    settings->catalog = given(settings->catalog, "SEAR_CATALOG");
    settings->blobs = given(settings->blobs, "SEAR_BLOBS");
    if (!settings->catalog != !settings->blobs)
        return error_create(ERROR_USAGE, "--catalog and --blobs go together");
    if (settings->s3_endpoint && !settings->blobs)
        return error_create(ERROR_USAGE, "--s3-endpoint needs --catalog and --blobs");
    return NULL;
}

struct error *maintenance_open_store(const struct server_settings *settings, struct store *store)
{
    if (!settings->catalog)
        return store_open_embedded(store, settings->data);
    TRY(store_open_shared(store, (struct store_address){settings->catalog, settings->blobs, settings->s3_endpoint}));
    CLEANUP(buffer_deinit) struct buffer source = {0};
    TRY(fact_read(store->catalog, FACT_MOVING, &source));
    if (source.size)
        return error_advise(error_create(ERROR_FAILED, "a migration into this catalog is unfinished"),
                            "Run the same `sear server migrate` again.");
    return NULL;
}

struct error *maintenance_open_existing(const char *folder, struct store *store)
{
    AUTO_FREE char *path = string_printf("%s/catalog.sqlite", folder);
    if (access(path, F_OK) != 0)
        return error_advise(error_from_system(errno, "cannot open %s", path), "--data names the server's folder.");
    return store_open_embedded(store, folder);
}
