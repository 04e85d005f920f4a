#include "options/services/settings.h"

#define FIELD(name) offsetof(struct agent_settings, name)

static const struct option_spec run_options[] = {
    {"data", 0, "DIR", "for its spool and state ($STATE_DIRECTORY, else below ~/.local/state/sear)",
     option_store_string, FIELD(data)},
    {"spool-size", 0, "SIZE", "beyond this, the oldest waiting profiles are dropped (256M)", option_store_size,
     FIELD(spool_bytes)},
    {"resolver", 0, "NAME=PATH", "a program that prints pids or a cgroup, for schedules; may be repeated",
     option_store_strings, FIELD(resolvers)},
    {"label", 0, "KEY=VALUE", "label every profile; may be repeated", option_store_strings, FIELD(labels)},
    {"host", 0, "NAME", "report this in place of the machine's name", option_store_string, FIELD(host)},
    {"poll", 0, "D", "how often it asks for its schedules (10s)", option_store_duration, FIELD(poll_ns)},
    {"debug-dir", 0, "DIR", "look here for debug files too; may be repeated", option_store_strings, FIELD(debug_dirs)},
    {0},
};

static const struct option_spec other_options[] = {
    {"json", 0, NULL, "print the server's answer", option_store_true, FIELD(json)},
    {0},
};

const struct command agent_command = {
    .name = "agent",
    .rank = 74,
    .operands = "new NAME | list | revoke NAME | run",
    .summary = "record on a server's schedules, and manage the agents that do",
    .description = "`new` prints an agent's token, once. `run` takes that token, connects out to the server, records\n"
                   "what its schedules ask for, and uploads it. The other actions take an admin's token.\n\n"
                   "  sear agent new prod-encoder-1 > agent.token\n"
                   "  sear agent run --token-file agent.token",
    .groups = (const struct option_group[]){{"For run", run_options},
                                            {"For new and list", other_options},
                                            CLIENT_OPTION_GROUP(struct agent_settings),
                                            {0}},
    .settings_size = sizeof(struct agent_settings),
    .defaults = &(const struct agent_settings){.poll_ns = 10 * NS_PER_SECOND, .spool_bytes = 256 << 20},
};
