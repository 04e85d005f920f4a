#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/shell.h"
#include "linux/permissions/check.h"

static void append_settings(const struct remedy *remedy, struct buffer *out)
{
    for (size_t i = 0; i < MAX_REMEDY_PARTS && remedy->settings[i].name; i++)
        buffer_printf(out, " kernel.%s=%" PRId64, remedy->settings[i].name, remedy->settings[i].value);
}

static void append_capabilities(const struct remedy *remedy, const char *separator, struct buffer *out)
{
    for (size_t i = 0; i < MAX_REMEDY_PARTS && remedy->capabilities[i]; i++)
        buffer_printf(out, "%s%s", i ? separator : "", remedy->capabilities[i]);
}

/* These settings belong to the kernel, not to a container. */
static bool takes_settings(const struct remedy *remedy, enum place place, struct buffer *out)
{
    if (!remedy->settings[0].name || (place != PLACE_HOST && !remedy->needs_settings))
        return false;
    if (place != PLACE_HOST)
        buffer_printf(out, "on the %s: ", place == PLACE_DOCKER ? "host" : "node");
    return true;
}

static void append_own_path(struct buffer *out)
{
    char path[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", path, sizeof path);
    shell_append_word(out, size > 0 ? (struct slice){path, (size_t)size} : SLICE("sear"));
}

void remedy_append_temporary(const struct remedy *remedy, enum place place, struct buffer *out)
{
    if (remedy->other || remedy->needs_reboot)
        return;
    if (takes_settings(remedy, place, out)) {
        buffer_append_string(out, "sudo sysctl");
        append_settings(remedy, out);
    } else if (place == PLACE_HOST) {
        /* A filter is inherited, through sudo too. */
        buffer_append_string(out, remedy->lifts_seccomp ? "sudo systemd-run --pty --same-dir " : "sudo ");
        append_own_path(out);
        buffer_append_string(out, " ...");
    } else if (place == PLACE_DOCKER) {
        buffer_append_string(out, "docker run --user 0 --cap-add ");
        append_capabilities(remedy, " --cap-add ", out);
        buffer_append_string(out, " ...");
    } else {
        buffer_append_string(out, "kubectl debug -it POD --target CONTAINER --image IMAGE --profile sysadmin");
    }
}

/* All go to one file, in which the last line for a setting holds. */
static void append_lasting_settings(const struct remedy *remedy, struct buffer *out)
{
    buffer_append_string(out, remedy->settings[1].name ? "printf '%s\\n'" : "echo");
    append_settings(remedy, out);
    buffer_append_string(out, " | sudo tee -a /etc/sysctl.d/99-sear.conf");
    if (remedy->needs_reboot)
        buffer_append_string(out, " && sudo reboot");
}

static void append_setcap(const struct remedy *remedy, struct buffer *out)
{
    buffer_append_string(out, "sudo setcap CAP_");
    append_capabilities(remedy, ",CAP_", out);
    buffer_append_string(out, "=ep ");
    append_own_path(out);
    buffer_append_string(out, "  # for all who can run that file");
}

void remedy_append_permanent(const struct remedy *remedy, enum place place, struct buffer *out)
{
    if (remedy->other)
        return;
    if (takes_settings(remedy, place, out)) {
        append_lasting_settings(remedy, out);
    } else if (place == PLACE_HOST && remedy->lifts_seccomp) {
        buffer_append_string(out, "in the systemd unit: SystemCallFilter=perf_event_open bpf");
    } else if (place == PLACE_HOST) {
        append_setcap(remedy, out);
    } else {
        bool is_docker = place == PLACE_DOCKER;
        buffer_append_string(out, is_docker ? "in compose.yaml: {user: \"0\", cap_add: ["
                                            : "securityContext: {runAsUser: 0, capabilities: {add: [");
        append_capabilities(remedy, ", ", out);
        buffer_append_string(out, is_docker ? "]}" : "]}}");
    }
}
