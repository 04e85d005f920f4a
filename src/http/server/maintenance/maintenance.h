/* The store as the options of `sear server` name it, and the actions that work on it directly. */
#pragma once

#include "http/server/store/store.h"
#include "options/services/settings.h"

/* Fills in --webhook, --catalog and --blobs from the environment, and checks that the last two go together. */
struct error *maintenance_complete_settings(struct server_settings *settings) MUST_CHECK;

/* The shared store if the settings name one, else the embedded one. Whether or not it fails, call store_deinit(). */
struct error *maintenance_open_store(const struct server_settings *settings, struct store *store) MUST_CHECK;

/* store_open_embedded(), but it creates nothing. */
struct error *maintenance_open_existing(const char *folder, struct store *store) MUST_CHECK;

/* `sear server migrate` and `sear server verify` */
struct error *maintenance_migrate(const struct server_settings *settings) MUST_CHECK;
struct error *maintenance_verify(const struct server_settings *settings) MUST_CHECK;
