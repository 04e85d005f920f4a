#include "record/runtime/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/file.h"
#include "linux/procfs/procfs.h"

/* Out of the way of those that scripts choose. */
enum { HIGH_DESCRIPTOR = 900 };

/* Under a lower limit, the highest that is free. */
int runtime_copy_descriptor(int fd)
{
    int moved = -1;
    for (int lowest = HIGH_DESCRIPTOR; moved < 0 && lowest >= 0; lowest--)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
    return moved;
}

struct error *runtime_memory_init(struct runtime_memory *memory, uint32_t version, uint64_t size, size_t mapped_size)
{
    *memory = (struct runtime_memory){.library_fd = -1, .fd = -1, .timer_fd = -1, .mapped_size = mapped_size};
    struct stat status;
    CLEANUP(fd_close) int fd = memfd_create("sear-runtime", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, (off_t)size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 || fstat(fd, &status) != 0) {
        struct error *error = error_from_system(errno, "cannot make memory to share with the command");
        return error->system_code == EFBIG ? error_advise(error, "It counts as a sparse file: lift `ulimit -f`.")
                                           : error;
    }
    uint32_t namespace;
    TRY(procfs_own_pid_namespace(&namespace));
    memory->fd = runtime_copy_descriptor(fd);
    memory->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    void *header = mmap(NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header != MAP_FAILED)
        memory->header = header;
    if (!memory->header || memory->fd < 0 || memory->timer_fd < 0)
        return error_from_system(errno, "cannot map the memory to share with the command");
    memory->inode = status.st_ino;
    memory->header->version = version;
    memory->header->pid_namespace_inode = namespace;
    return NULL;
}

void runtime_memory_deinit(struct runtime_memory *memory)
{
    if (!memory->mapped_size)
        return;
    if (memory->header) {
        __atomic_store_n(&memory->header->state, RUNTIME_STOPPED, __ATOMIC_RELAXED);
        munmap(memory->header, memory->mapped_size);
    }
    fd_close(&memory->fd);
    fd_close(&memory->timer_fd);
    fd_close(&memory->library_fd);
}

void runtime_memory_set_paused(const struct runtime_memory *memory, bool paused)
{
    __atomic_store_n(&memory->header->state, paused ? RUNTIME_PAUSED : RUNTIME_RECORDING, __ATOMIC_RELAXED);
}

void runtime_memory_hand_over(const struct runtime_memory *memory, struct launch *launch, const char *variable)
{
    AUTO_FREE char *value = string_printf("%d:%d:%llu", getpid(), memory->fd, (unsigned long long)memory->inode);
    launch_set_variable(launch, variable, value);
    launch_inherit_fd(launch, memory->fd);
}

const void *runtime_memory_map(const struct runtime_memory *memory, uint64_t offset, size_t size)
{
    void *part = mmap(NULL, size, PROT_READ, MAP_SHARED, memory->fd, (off_t)offset);
    return part == MAP_FAILED ? NULL : part;
}

void runtime_memory_clear(const struct runtime_memory *memory, uint64_t offset, size_t size)
{
    fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

void runtime_memory_set_timer(const struct runtime_memory *memory, int64_t interval_ns)
{
    const struct timespec interval = {interval_ns / NS_PER_SECOND, interval_ns % NS_PER_SECOND};
    timerfd_settime(memory->timer_fd, 0, &(struct itimerspec){interval, interval}, NULL);
}

void runtime_memory_start_timer(const struct runtime_memory *memory, struct collector *collector, int64_t interval_ns)
{
    runtime_memory_set_timer(memory, interval_ns);
    collector_watch(collector, memory->timer_fd);
}

bool runtime_memory_timer_fired(const struct runtime_memory *memory)
{
    uint64_t expirations;
    return read(memory->timer_fd, &expirations, sizeof expirations) > 0;
}

/* Signal 0 sends nothing. */
bool runtime_thread_has_vanished(uint64_t thread)
{
    return tgkill((pid_t)(thread >> 32), (pid_t)(uint32_t)thread, 0) != 0 && errno != EPERM;
}
