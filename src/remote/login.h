/* The way from a host's name to a sear that runs there, over one connection. */
#pragma once

#include "base/buffer.h"
#include "linux/launch/signals.h"
#include "remote/ssh_process.h"

struct remote_login {
    const char *host; /* as ssh takes it */
    struct signal_watch *signals;

    struct ssh_process ssh; /* the caller ends it, also after a failure */
    struct buffer arrived;  /* what has come after sear's first line. The caller frees it */
    bool toggles_pause;     /* SIGUSR1 came meanwhile */
    int interruption;       /* the signal by which the user gave up, or 0 */
};

/* Starts ssh, and sends the portable sear unless the host has it. Returns once that runs and has said so. */
struct error *remote_login_run(struct remote_login *login) MUST_CHECK;
