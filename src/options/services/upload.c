#include "options/input_options.h"
#include "options/services/settings.h"

#define FIELD(name) offsetof(struct upload_settings, name)

static const struct option_spec options[] = {
    {"service", 0, "NAME", "list it under this service (a recording's program, else 'uploads')", option_store_string,
     FIELD(service)},
    {"label", 0, "KEY=VALUE", "label it; may be repeated", option_store_strings, FIELD(labels)},
    {"time", 0, "TIME", "when it was taken, if the file does not say: 2030-01-31T12:00:00Z, -2h", option_store_string,
     FIELD(time)},
    {"source", 0, NULL, "send the source code that a recording holds, too", option_store_true, FIELD(with_source)},
    {"no-source", 0, NULL, "leave it out, as is the default", option_store_false, FIELD(with_source)},
    {"json", 0, NULL, "print the server's answers in place of the links", option_store_true, FIELD(json)},
    {0},
};

const struct command upload_command = {
    .name = "upload",
    .rank = 73,
    .operands = "[FILE...]",
    .summary = "send profiles to a server, and print their links",
    .description = "Each file, of any format, becomes one profile. It is read here, where its binaries are. Sending\n"
                   "the same file with the same options again gives the same link.\n\n"
                   "  sear upload\n"
                   "  sear upload perf.data --service encoder --label version=1.4",
    .groups = (const struct option_group[]){{"Options", options},
                                            {"Input", input_options, FIELD(input)},
                                            CLIENT_OPTION_GROUP(struct upload_settings),
                                            {0}},
    .settings_size = sizeof(struct upload_settings),
};
