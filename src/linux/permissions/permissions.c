#include "linux/permissions/permissions.h"

#include "linux/permissions/check.h"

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
