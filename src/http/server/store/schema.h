/* The catalog's tables, as a list of migrations. */
#pragma once

#include "http/server/sql/database.h"

/* Brings the catalog to this sear's version, in one transaction. A newer one is an error, and is left as it is. */
struct error *schema_migrate(struct database *database) MUST_CHECK;

/* The same for any list. A migration is statements with a semicolon after each. */
struct error *schema_apply(struct database *database, const char *const *migrations, size_t count) MUST_CHECK;
