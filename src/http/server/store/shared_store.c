/* Opening a store on PostgreSQL and S3. */
#include <errno.h>

#include "http/server/store/facts.h"
#include "http/server/store/schema.h"
#include "http/server/store/store.h"

#define MARKER_KEY "catalog.id"

/* A server with another bucket or prefix than its fellows would store what they cannot read, and two catalogs on one
 * prefix would each take the other's blobs for strays. Writing the marker also shows that the key may write. */
static struct error *pair_catalog_with_blobs(struct store *store)
{
    CLEANUP(buffer_deinit) struct buffer id = {0};
    CLEANUP(buffer_deinit) struct buffer marked = {0};
    CLEANUP(buffer_deinit) struct buffer marker = {0};
    TRY(fact_read_id(store->catalog, &id));
    TRY(fact_read(store->catalog, FACT_MARKED, &marked));
    struct error *missing = store->blobs->get(store->blobs, MARKER_KEY, &marker);
    if (missing && missing->system_code != ENOENT)
        return missing;
    error_destroy(missing);
    if (marker.size && !slice_equals(buffer_slice(&marker), buffer_slice(&id)))
        return error_advise(error_create(ERROR_FAILED, "the blobs at that bucket and prefix belong to another catalog"),
                            "Check --catalog and --blobs. A new catalog needs a prefix of its own.");
    if (!marker.size && marked.size)
        return error_advise(error_create(ERROR_FAILED, "this catalog's blobs are not at that bucket and prefix"),
                            "Check --blobs. A copy of the blobs must include the object " MARKER_KEY ".");
    TRY(store->blobs->put(store->blobs, MARKER_KEY, buffer_slice(&id)));
    return fact_set(store->catalog, FACT_MARKED, "yes");
}

struct error *store_open_shared(struct store *store, struct store_address address)
{
    *store = (struct store){.lock_fd = -1};
    TRY(database_create_postgres(address.catalog, &store->catalog));
    TRY(blob_store_open_s3(address.blobs, address.endpoint, &store->blobs));
    /* S3 tells a missing bucket from a missing object most surely in a listing. */
    CLEANUP(record_list_deinit) blob_list nothing = {0};
    TRY(store->blobs->list(store->blobs, MARKER_KEY, &nothing));
    TRY(schema_migrate(store->catalog));
    return pair_catalog_with_blobs(store);
}
