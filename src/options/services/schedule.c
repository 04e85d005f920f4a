#include "options/services/settings.h"

#define FIELD(name) offsetof(struct schedule_settings, name)

static const struct option_spec options[] = {
    {"agent", 0, "NAME", "the agent that records", option_store_string, FIELD(agent)},
    {"every", 0, "D", "from one run to the next, on average", option_store_duration, FIELD(every_ns)},
    {"for", 0, "D", "how long each run lasts", option_store_duration, FIELD(for_ns)},
    {"freq", 'F', "HZ", "samples for each second of CPU time (99)", option_store_integer, FIELD(rate_hz), .minimum = 1,
     .maximum = 10000},
    {"waits", 0, NULL, "record time off the CPU too", option_store_true, FIELD(waits)},
    {"service", 0, "NAME", "list its profiles under this service (the schedule's name)", option_store_string,
     FIELD(service)},
    {"label", 0, "KEY=VALUE", "label its profiles; may be repeated", option_store_strings, FIELD(labels)},
    {"json", 0, NULL, "print the server's answer", option_store_true, FIELD(json)},
    {0},
};

static const struct option_spec target_options[] = {
    {"pid", 'p', "PID", "this process, and after a restart the one with its program and arguments", option_store_string,
     FIELD(pid)},
    {"process", 0, "GLOB", "every process whose name or program matches", option_store_string, FIELD(process)},
    {"cgroup", 0, "PATH", "a cgroup, such as system.slice/nginx.service", option_store_string, FIELD(cgroup)},
    {"resolver", 0, "NAME", "whatever the agent's own resolver of this name prints", option_store_string,
     FIELD(resolver)},
    {"all", 'a', NULL, "the whole machine", option_store_true, FIELD(all)},
    {0},
};

const struct command schedule_command = {
    .name = "schedule",
    .rank = 75,
    .operands = "new NAME | list | delete NAME",
    .summary = "have an agent record something again and again",
    .description = "The server compares each of a schedule's profiles with the one before, and flags what changed.\n\n"
                   "  sear schedule new encoder --agent prod-encoder-1 --pid 1234 --every 30m --for 60s\n"
                   "  sear schedule list",
    .groups = (const struct option_group[]){{"Options", options},
                                            {"The target, found again at every run", target_options},
                                            CLIENT_OPTION_GROUP(struct schedule_settings),
                                            {0}},
    .settings_size = sizeof(struct schedule_settings),
};
