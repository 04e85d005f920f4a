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

static struct permission_check check_here(enum permission_topic topic, enum place *place)
{
    struct machine machine;
    machine_read(&machine, "");
    machine_probe(&machine);
    *place = machine.place;
    return permission_check(&machine, topic);
}

struct error *permission_advise(struct error *error, enum permission_topic topic)
{
    if (!error)
        return NULL;
    enum place place;
    struct permission_check check = check_here(topic, &place);
    if (check.is_granted && topic == PERMISSION_LOCKED_MEMORY)
        return error_advise(error, "All of a user's recordings share one allowance: is another running?");
    if (check.is_granted)
        return error;

    error_advise(error, "Cause: %s.", check.finding);
    if (check.remedy.other)
        return error_advise(error, "%s", check.remedy.other);
    CLEANUP(buffer_deinit) struct buffer temporary = {0};
    CLEANUP(buffer_deinit) struct buffer permanent = {0};
    remedy_append_temporary(&check.remedy, place, &temporary);
    remedy_append_permanent(&check.remedy, place, &permanent);
    if (temporary.size)
        error_advise(error, "For now:  %s", buffer_string(&temporary));
    error_advise(error, "For good: %s", buffer_string(&permanent));
    return error_advise(error, "`sear doctor` checks the rest, with fixes for a host, Docker and Kubernetes.");
}

char *permission_quick_fix(enum permission_topic topic)
{
    enum place place;
    struct permission_check check = check_here(topic, &place);
    struct buffer fix = {0};
    if (!check.is_granted)
        remedy_append_temporary(&check.remedy, place, &fix);
    return fix.size ? buffer_take_string(&fix) : NULL;
}
