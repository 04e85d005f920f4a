#include "http/agent/target.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum { RESOLVER_SECONDS = 10, RESOLVER_OUTPUT_LIMIT = 1 << 20 };

struct error *target_check_resolvers(const string_vector *resolvers)
{
    vector_for_each (resolver, resolvers) {
        const char *equals = strchr(*resolver, '=');
        if (!equals || equals == *resolver)
            return error_create(ERROR_USAGE, "--resolver: '%s' is not NAME=PATH", *resolver);
        if (access(equals + 1, X_OK) != 0)
            return error_from_system(errno, "--resolver: cannot run %s", equals + 1);
    }
    return NULL;
}

static struct error *run_resolver(const char *path, struct buffer *output)
{
    CLEANUP(fd_close) int fd = memfd_create("resolver", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_system(errno, "cannot run %s", path);
    CLEANUP(child_deinit) struct child child = CHILD_NONE;
    TRY(child_start(&child, (const char *const[]){path, NULL}, fd, RESOLVER_OUTPUT_LIMIT));
    if (!child_wait(&child, RESOLVER_SECONDS * NS_PER_SECOND))
        return error_create(ERROR_FAILED, "it ran past its limit of %d s", RESOLVER_SECONDS);
    TRY(child_result(&child, "it"));
    int code = lseek(fd, 0, SEEK_SET) < 0 ? errno : fd_read_all(fd, RESOLVER_OUTPUT_LIMIT, output);
    return code ? error_from_system(code, "cannot read its output") : NULL;
}

/* What it printed is not quoted in an error, which goes to the server. */
static struct error *read_resolution(struct slice text, struct buffer *option)
{
    if (slice_starts_with(text, "/") && !slice_find(text, "\n")) {
        buffer_printf(option, "--cgroup=%.*s", SLICE_ARGUMENTS(text));
        return NULL;
    }
    size_t count = 0;
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (!isdigit(byte) && !isspace(byte) && byte != ',')
            return error_create(ERROR_FAILED, "it printed neither process ids nor a cgroup's path");
        if (isdigit(byte) && (!at || !isdigit((unsigned char)text.data[at - 1])))
            buffer_append_string(option, count++ ? "," : "--pid=");
        if (isdigit(byte))
            buffer_append_char(option, (char)byte);
    }
    return count ? NULL : error_create(ERROR_FAILED, "it found no process");
}

static struct error *ask_resolver(const char *name, const string_vector *resolvers, struct buffer *option)
{
    vector_for_each (resolver, resolvers) {
        const char *equals = strchr(*resolver, '=');
        if (!slice_is(slice_between(*resolver, equals), name))
            continue;
        CLEANUP(buffer_deinit) struct buffer output = {0};
        struct error *error = run_resolver(equals + 1, &output);
        return error_wrap(error ?: read_resolution(slice_trim(buffer_slice(&output)), option), "the resolver '%s'",
                          name);
    }
    return error_create(ERROR_FAILED, "this agent has no resolver '%s'; start it with --resolver NAME=PATH", name);
}

struct error *target_resolve(struct assignment *assignment, const string_vector *resolvers, struct buffer *option)
{
    struct slice kind = slice_from_string(assignment->target_kind);
    uint64_t pid;
    if (slice_is(kind, "resolver"))
        return ask_resolver(assignment->target, resolvers, option);
    if (slice_is(kind, "pid") && slice_to_u64(slice_from_string(assignment->target), 10, &pid) && pid <= INT32_MAX) {
        TRY(process_identity_follow(&assignment->identity, (uint32_t)pid));
        buffer_printf(option, "--pid=%" PRId64, assignment->identity.pid);
    } else if (slice_is(kind, "process")) {
        CLEANUP(vector_deinit) u32_vector pids = {0};
        TRY(processes_match(assignment->target, &pids));
        vector_for_each (each, &pids)
            buffer_printf(option, "%s%u", each == pids.items ? "--pid=" : ",", *each);
    } else if (slice_is(kind, "cgroup")) {
        buffer_printf(option, "--cgroup=%s", assignment->target);
    } else if (slice_is(kind, "all")) {
        buffer_append_string(option, "--all");
    } else {
        return error_create(ERROR_UNSUPPORTED, "this agent cannot record a target of the kind '%s'", kind.data);
    }
    return NULL;
}
