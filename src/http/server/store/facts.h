/* What a catalog knows of itself, as named texts. */
#pragma once

#include "base/buffer.h"
#include "http/server/sql/database.h"

#define FACT_ID "id"              /* random; a bucket holds the same text in the blob "catalog.id" */
#define FACT_MARKED "marked"      /* set once that blob has been written */
#define FACT_MOVING "moving-from" /* the id of the store that is being migrated into this one */
#define FACT_MOVED "moved-from"   /* the same, once that is finished */

/* In place of `value`'s content, which is left empty if there is no such fact. */
struct error *fact_read(struct database *catalog, const char *name, struct buffer *value) MUST_CHECK;

/* Does nothing if that fact is set already. */
struct error *fact_set(struct database *catalog, const char *name, const char *value) MUST_CHECK;

/* FACT_ID, which is made when it is first needed. */
struct error *fact_read_id(struct database *catalog, struct buffer *id) MUST_CHECK;
