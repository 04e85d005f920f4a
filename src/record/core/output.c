#include "record/core/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "process/mpi_rank.h"

static struct error *expand_pattern(const char *pattern, uint32_t pid, const char *host, struct buffer *path)
{
    const char *rank = mpi_own_rank();
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%')
            buffer_append_char(path, *at);
        else if (*at == 'p')
            buffer_append_u64(path, pid);
        else if (*at == 'h')
            buffer_append_string(path, host);
        else if (*at == 'r')
            buffer_append_string(path, rank ? rank : "0");
        else
            return error_advise(error_create(ERROR_USAGE, "unknown field '%%%.1s' in the output name %s", at, pattern),
                                "%%p is the target's pid, %%h the host, %%r the MPI rank, and %%%% a percent sign.");
    }
    return NULL;
}

struct error *record_output_open(struct record_output *output, const char *pattern, uint32_t pid)
{
    struct utsname system = {0};
    uname(&system);
    return record_output_open_for_host(output, pattern, pid, system.nodename);
}

struct error *record_output_open_for_host(struct record_output *output, const char *pattern, uint32_t pid,
                                          const char *host)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    TRY(expand_pattern(pattern, pid, host, &path));
    if (output->path && slice_is(buffer_slice(&path), output->path))
        return NULL;
    record_output_deinit(output);
    if (!path.size)
        return error_create(ERROR_USAGE, "the output name is empty");
    output->path = buffer_take_string(&path);
    TRY(output_file_open(&output->file, output->path));
    if (isatty(output->file.fd))
        return error_create(ERROR_USAGE, "cannot write a profile to a terminal");
    return NULL;
}

struct error *record_output_begin(struct record_output *output)
{
    TRY(output_file_keep_earlier(&output->file));
    int fd = fcntl(output->file.fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_from_system(errno, "cannot write %s", output->file.name);
    output->writer = sear_writer_create(fd, output->file.name);
    return output_file_commit(&output->file);
}

void record_output_deinit(struct record_output *output)
{
    if (output->writer)
        sear_writer_destroy(output->writer);
    output_file_deinit(&output->file);
    memory_free(output->path);
    *output = (struct record_output){0};
}
