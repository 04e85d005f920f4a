#include "options/services/settings.h"

#define FIELD(name) offsetof(struct client_settings, name)

/* A token is never an option: other users can read a command line. */
const struct option_spec client_options[] = {
    {"server", 0, "URL", "the server ($SEAR_SERVER, else http://127.0.0.1:" SERVER_DEFAULT_PORT ")",
     option_store_string, FIELD(server)},
    {"token-file", 0, "FILE", "read the token from FILE, in place of $SEAR_TOKEN", option_store_string,
     FIELD(token_file)},
    {"ca", 0, "FILE", "trust the certificates in FILE, and no others ($SEAR_CA)", option_store_string, FIELD(ca)},
    {0},
};
