/* `sear server verify` */
#include <unistd.h>

#include "base/number_format.h"
#include "console/console.h"
#include "http/server/maintenance/maintenance.h"
#include "http/server/store/audit.h"

/* A stray's name is anyone's. */
static void append_keys(struct buffer *out, const char *heading, const blob_list *blobs)
{
    vector_for_each (blob, blobs) {
        buffer_append_string(out, heading);
        for (const char *at = blob->blob_key; *at; at++)
            buffer_append_char(out, *at >= ' ' && *at <= '~' ? *at : (char)'?');
        buffer_append_char(out, '\n');
    }
}

struct error *maintenance_verify(const struct server_settings *settings)
{
    CLEANUP(store_deinit) struct store store = {.lock_fd = -1};
    TRY(settings->catalog ? maintenance_open_store(settings, &store)
                          : maintenance_open_existing(settings->data, &store));
    CLEANUP(audit_deinit) struct audit audit = {0};
    TRY(audit_run(&store, &audit));
    if (settings->repair)
        TRY(audit_repair(&store, &audit));

    bool is_sound = !audit.lost.count && !audit.strays.count;
    CLEANUP(buffer_deinit) struct buffer out = {0};
    append_keys(&out, "lost   ", &audit.lost);
    append_keys(&out, "stray  ", &audit.strays);
    buffer_printf(&out, "%s blob%s checked: %s lost, %s stray%s\n", format_count(audit.checked).text,
                  audit.checked == 1 ? "" : "s", format_count(audit.lost.count).text,
                  format_count(audit.strays.count).text, settings->repair && !is_sound ? "; repaired" : "");
    TRY(console_write(STDOUT_FILENO, buffer_slice(&out)));
    if (is_sound || settings->repair)
        return NULL;
    return error_advise(
        error_create(ERROR_FAILED, "the catalog and the blobs differ"),
        "Restore what is lost from a backup. --repair removes the strays, and the profiles that are lost.");
}
