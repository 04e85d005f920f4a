#include "record/core/retention.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/number_format.h"
#include "base/thread.h"
#include "profile/builder.h"
#include "profile/chunk_frame.h"

enum { COPY_SIZE = 1 << 18 };

/* The end of one flush, where the file can be cut. */
struct cut_point {
    int64_t time_ns;
    uint64_t offset;
    struct quality quality;
};

struct file_retention {
    struct record_output *output;
    int64_t kept_ns;
    VECTOR(struct cut_point) points;
    bool has_cut;

    /* A copy in the making. Until `is_done`, the rest is its thread's. */
    bool is_copying, is_done;
    pthread_t thread;
    size_t cut; /* an index into `points` */
    uint64_t cut_offset, end_offset;
    int source_fd, failure;
    struct output_file copy;
};

struct error *retention_create(struct record_output *output, int64_t kept_ns, struct file_retention **retention)
{
    if (!output->file.replaces)
        return error_create(ERROR_USAGE, "--keep-last needs a regular file, which %s is not", output->file.name);
    *retention = memory_new(struct file_retention);
    **retention = (struct file_retention){output, kept_ns, .source_fd = -1};
    return NULL;
}

void retention_destroy(struct file_retention *retention)
{
    if (!retention)
        return;
    if (retention->is_copying)
        pthread_join(retention->thread, NULL);
    output_file_deinit(&retention->copy);
    fd_close(&retention->source_fd);
    vector_deinit(&retention->points);
    memory_free(retention);
}

/* These return 0 or an errno. */
static int copy_range(const struct file_retention *retention, uint64_t from, uint64_t to)
{
    AUTO_FREE char *bytes = memory_alloc(COPY_SIZE);
    int code = 0;
    for (ssize_t count; from < to && !code; from += (uint64_t)count) {
        count = pread(retention->source_fd, bytes, MIN(to - from, COPY_SIZE), (off_t)from);
        if (count <= 0)
            return count ? errno : EIO;
        code = fd_write_all(retention->copy.fd, bytes, (size_t)count);
    }
    return code;
}

/* A later chunk replaces those of the run and its quality. */
static bool ages(uint16_t type)
{
    return type == CHUNK_ROWS || type == CHUNK_SPANS || type == CHUNK_CALL_SUMS || type == CHUNK_COUNTERS ||
           type == CHUNK_MARKERS || type == CHUNK_RUN || type == CHUNK_QUALITY;
}

static int copy_without_aged(const struct file_retention *retention)
{
    uint64_t kept_from = 0, offset = FILE_HEADER_SIZE;
    int code = 0;
    while (offset < retention->cut_offset && !code) {
        char bytes[CHUNK_HEADER_SIZE];
        struct chunk_header header;
        if (pread(retention->source_fd, bytes, sizeof bytes, (off_t)offset) != sizeof bytes ||
            !chunk_header_read(bytes, &header))
            return EIO;
        uint64_t end = offset + CHUNK_HEADER_SIZE + header.stored_size;
        if (ages(header.type)) {
            code = kept_from < offset ? copy_range(retention, kept_from, offset) : 0;
            kept_from = end;
        }
        offset = end;
    }
    return code ?: copy_range(retention, kept_from, retention->end_offset);
}

static void *make_copy(void *argument)
{
    struct file_retention *retention = argument;
    retention->failure = copy_without_aged(retention);
    __atomic_store_n(&retention->is_done, true, __ATOMIC_RELEASE);
    return NULL;
}

/* Starts a copy if the file holds more than `held_ns`. */
static struct error *start_copy(struct file_retention *retention, const struct profile *profile, int64_t held_ns)
{
    const struct cut_point *points = retention->points.items, *last = vector_last(&retention->points);
    size_t cut = 0;
    while (last->time_ns - points[cut].time_ns > 0 && last->time_ns - points[cut + 1].time_ns >= retention->kept_ns)
        cut++;
    if (!cut || last->time_ns - profile->run.start_ns <= held_ns)
        return NULL;
    retention->cut = cut;
    retention->cut_offset = points[cut].offset;
    retention->end_offset = last->offset;
    retention->is_done = false;
    AUTO_FREE char *source = string_printf("/proc/self/fd/%d", sear_writer_fd(retention->output->writer));
    if ((retention->source_fd = open(source, O_RDONLY | O_CLOEXEC)) < 0)
        return error_from_system(errno, "cannot read %s", retention->output->path);
    TRY(output_file_open_next(&retention->copy, &retention->output->file));
    int code = thread_start(&retention->thread, "sear-keep-last", make_copy, retention);
    retention->is_copying = !code;
    return code ? error_from_system(code, "cannot start a thread to shorten %s", retention->output->path) : NULL;
}

static void subtract_counts(struct quality *quality, const struct quality *gone)
{
    quality->complete -= MIN(gone->complete, quality->complete);
    quality->inferred -= MIN(gone->inferred, quality->inferred);
    quality->lost -= MIN(gone->lost, quality->lost);
    quality->throttled -= MIN(gone->throttled, quality->throttled);
    for (size_t reason = 0; reason < TRUNCATION_COUNT; reason++)
        quality->truncated[reason] -= MIN(gone->truncated[reason], quality->truncated[reason]);
}

static void move_start(struct file_retention *retention, struct profile *profile, uint64_t removed_size)
{
    struct cut_point cut = retention->points.items[retention->cut];
    profile->run.start_unix_ns += cut.time_ns - profile->run.start_ns;
    profile->run.start_ns = cut.time_ns;
    subtract_counts(&profile->quality, &cut.quality);
    vector_remove(&retention->points, 0, retention->cut);
    vector_for_each (point, &retention->points) {
        point->offset -= removed_size;
        subtract_counts(&point->quality, &cut.quality);
    }
    AUTO_FREE char *text =
        string_printf("Only about the last %s were kept (--keep-last).", format_duration(retention->kept_ns).text);
    profile_add_note(profile, NOTE_INFO, text, NULL);
    retention->has_cut = true;
}

/* The kernel's account of CPU time is of the whole run, and so no longer fits. */
static struct error *write_news(const struct file_retention *retention, struct profile *profile)
{
    if (retention->has_cut)
        profile->run.user_ns = profile->run.system_ns = 0;
    return sear_writer_flush(retention->output->writer, profile, true);
}

/* The copy gets what was written meanwhile, and the new start, before anyone can see it. */
static struct error *adopt_copy(struct file_retention *retention, struct profile *profile)
{
    pthread_join(retention->thread, NULL);
    retention->is_copying = false;
    struct sear_writer *writer = retention->output->writer;
    uint64_t size = (uint64_t)lseek(sear_writer_fd(writer), 0, SEEK_CUR);
    int code = retention->failure ?: copy_range(retention, retention->end_offset, size);
    fd_close(&retention->source_fd);
    code = code ?: sear_writer_move(writer, retention->copy.fd);
    if (code)
        return error_from_system(code, "cannot shorten %s", retention->output->path);
    move_start(retention, profile, size - (uint64_t)lseek(retention->copy.fd, 0, SEEK_CUR));
    TRY(write_news(retention, profile));
    TRY(output_file_commit(&retention->copy));
    output_file_deinit(&retention->copy);
    retention->copy = (struct output_file){0};
    return NULL;
}

struct error *retention_flush(struct file_retention *retention, struct profile *profile, bool is_last)
{
    if (retention->is_copying && (is_last || __atomic_load_n(&retention->is_done, __ATOMIC_ACQUIRE)))
        TRY(adopt_copy(retention, profile));
    TRY(write_news(retention, profile));
    uint64_t size = (uint64_t)lseek(sear_writer_fd(retention->output->writer), 0, SEEK_CUR);
    vector_push(&retention->points, (struct cut_point){profile->run.end_ns, size, profile->quality});
    if (!retention->is_copying)
        TRY(start_copy(retention, profile, is_last ? 0 : 2 * MIN(retention->kept_ns, PROFILE_MAX_TIME_NS)));
    return is_last && retention->is_copying ? adopt_copy(retention, profile) : NULL;
}
