/* The store as the options of `sear server` name it, and the actions that work on it directly. */
#pragma once

#include "options/service_settings.h"
#include "server/store/store.h"

/* Fills in --catalog and --blobs from the environment, and checks that both or neither are given. */
struct error *upkeep_complete_settings(struct server_settings *settings) MUST_CHECK;

/* The shared store if the settings name one, else the embedded one. Whether or not it fails, call store_deinit(). */
struct error *upkeep_open_store(const struct server_settings *settings, struct store *store) MUST_CHECK;

/* store_open_embedded(), but it creates nothing. */
struct error *upkeep_open_existing(const char *folder, struct store *store) MUST_CHECK;

/* `sear server migrate` and `sear server verify` */
struct error *upkeep_migrate(const struct server_settings *settings) MUST_CHECK;
struct error *upkeep_verify(const struct server_settings *settings) MUST_CHECK;
