/* The server's routes, as the HTTP layer takes them. */
#pragma once

#include "http/server/core/server.h"
#include "http/server/transport/http_server.h"

struct http_application application_for(struct server *server);
