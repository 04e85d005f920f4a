/* Holding the catalog against the blobs. Servers may be running meanwhile. */
#pragma once

#include "http/server/store/store.h"

/* These append, and then sort by key: the blobs that rows refer to, and those that are there. */
struct error *audit_list_wanted(struct store *store, blob_list *blobs) MUST_CHECK;
struct error *audit_list_present(struct store *store, blob_list *blobs) MUST_CHECK;

/* In such a list; NULL if it is not there. */
const struct blob_entry *blob_list_find(const blob_list *blobs, const char *key);

struct audit {
    size_t checked;
    blob_list lost;   /* a row refers to it, and it is missing or of another size */
    blob_list strays; /* nothing refers to it, and nothing will discard it */
};

/* Start with all zeros. */
struct error *audit_run(struct store *store, struct audit *audit) MUST_CHECK;
void audit_deinit(struct audit *audit);

/* Removes the strays and the profiles whose blobs are lost, and has lost roll-ups built again. */
struct error *audit_repair(struct store *store, const struct audit *audit) MUST_CHECK;
