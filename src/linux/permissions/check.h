/* A verdict on one topic, and the commands that mend it. */
#pragma once

#include "linux/permissions/machine.h"
#include "linux/permissions/permissions.h"

enum { MAX_REMEDY_PARTS = 2 };

/* What would mend a lack. A host takes the settings; a container takes the capabilities, where they are enough. */
struct remedy {
    struct setting {
        const char *name; /* after "kernel." */
        int64_t value;
    } settings[MAX_REMEDY_PARTS];
    const char *capabilities[MAX_REMEDY_PARTS]; /* after "CAP_" */
    bool needs_settings;                        /* no capability is enough */
    bool needs_reboot;                          /* the settings cannot be lowered while the kernel runs */
    bool lifts_seccomp;
    const char *other; /* advice for every place, where no command of ours helps */
};

struct permission_check {
    const char *title;
    bool is_granted;
    char finding[160];       /* what was seen */
    const char *consequence; /* of the lack */
    struct remedy remedy;
};

struct permission_check permission_check(const struct machine *machine, enum permission_topic topic);

/* "bpf", "perf" or "timer": what `--engine auto` may use. */
const char *permission_best_engine(const struct machine *machine);

/* Each appends one line, without its end; or nothing, if there is no such fix. */
void remedy_append_temporary(const struct remedy *remedy, enum place place, struct buffer *out);
void remedy_append_permanent(const struct remedy *remedy, enum place place, struct buffer *out);
