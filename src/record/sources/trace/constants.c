#include "record/sources/trace/constants.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* It applies where the value's bits within `mask` equal `value`. */
struct constant {
    char set;
    const char *name;
    uint32_t value, mask;
};

#define FLAG(set, name) ((struct constant){set, #name, name, name})
#define FIELD(set, name, mask) ((struct constant){set, #name, name, (uint32_t)(mask)})
#define VALUE(set, name) ((struct constant){set, #name, name, UINT32_MAX})

enum { SOCKET_TYPE_MASK = 0xf };

/* One that includes another's bits comes before it. */
static const struct constant constants[] = {
    FIELD('O', O_RDONLY, O_ACCMODE),
    FIELD('O', O_WRONLY, O_ACCMODE),
    FIELD('O', O_RDWR, O_ACCMODE),
    FLAG('O', O_CREAT),
    FLAG('O', O_EXCL),
    FLAG('O', O_NOCTTY),
    FLAG('O', O_TRUNC),
    FLAG('O', O_APPEND),
    FLAG('O', O_NONBLOCK),
    FLAG('O', O_SYNC),
    FLAG('O', O_DSYNC),
    FLAG('O', O_DIRECT),
    FLAG('O', O_NOFOLLOW),
    FLAG('O', O_NOATIME),
    FLAG('O', O_CLOEXEC),
    FLAG('O', O_PATH),
    FLAG('O', O_TMPFILE),
    FLAG('O', O_DIRECTORY),

    FLAG('T', AT_SYMLINK_NOFOLLOW),
    FLAG('T', AT_REMOVEDIR),
    FLAG('T', AT_SYMLINK_FOLLOW),
    FLAG('T', AT_NO_AUTOMOUNT),
    FLAG('T', AT_EMPTY_PATH),
    VALUE('K', F_OK),
    FLAG('K', R_OK),
    FLAG('K', W_OK),
    FLAG('K', X_OK),
    VALUE('W', SEEK_SET),
    VALUE('W', SEEK_CUR),
    VALUE('W', SEEK_END),
    VALUE('W', SEEK_DATA),
    VALUE('W', SEEK_HOLE),
    VALUE('N', F_DUPFD),
    VALUE('N', F_GETFD),
    VALUE('N', F_SETFD),
    VALUE('N', F_GETFL),
    VALUE('N', F_SETFL),
    VALUE('N', F_GETLK),
    VALUE('N', F_SETLK),
    VALUE('N', F_SETLKW),
    VALUE('N', F_DUPFD_CLOEXEC),
    VALUE('N', F_SETPIPE_SZ),
    VALUE('N', F_GETPIPE_SZ),

    VALUE('P', PROT_NONE),
    FLAG('P', PROT_READ),
    FLAG('P', PROT_WRITE),
    FLAG('P', PROT_EXEC),
    FLAG('M', MAP_SHARED_VALIDATE),
    FLAG('M', MAP_SHARED),
    FLAG('M', MAP_PRIVATE),
    FLAG('M', MAP_FIXED),
    FLAG('M', MAP_ANONYMOUS),
    FLAG('M', MAP_DENYWRITE),
    FLAG('M', MAP_NORESERVE),
    FLAG('M', MAP_POPULATE),
    FLAG('M', MAP_STACK),
    FLAG('M', MAP_HUGETLB),
    FLAG('M', MAP_FIXED_NOREPLACE),

    VALUE('D', AF_UNIX),
    VALUE('D', AF_INET),
    VALUE('D', AF_INET6),
    VALUE('D', AF_NETLINK),
    VALUE('D', AF_PACKET),
    VALUE('D', AF_UNSPEC),
    FIELD('Y', SOCK_STREAM, SOCKET_TYPE_MASK),
    FIELD('Y', SOCK_DGRAM, SOCKET_TYPE_MASK),
    FIELD('Y', SOCK_RAW, SOCKET_TYPE_MASK),
    FIELD('Y', SOCK_SEQPACKET, SOCKET_TYPE_MASK),
    FLAG('Y', SOCK_CLOEXEC),
    FLAG('Y', SOCK_NONBLOCK),
    FLAG('G', MSG_OOB),
    FLAG('G', MSG_PEEK),
    FLAG('G', MSG_TRUNC),
    FLAG('G', MSG_DONTWAIT),
    FLAG('G', MSG_WAITALL),
    FLAG('G', MSG_NOSIGNAL),
    FLAG('G', MSG_MORE),
    FLAG('G', MSG_CMSG_CLOEXEC),
    VALUE('E', EPOLL_CTL_ADD),
    VALUE('E', EPOLL_CTL_DEL),
    VALUE('E', EPOLL_CTL_MOD),

    FIELD('F', FUTEX_WAIT, FUTEX_CMD_MASK),
    FIELD('F', FUTEX_WAKE, FUTEX_CMD_MASK),
    FIELD('F', FUTEX_REQUEUE, FUTEX_CMD_MASK),
    FIELD('F', FUTEX_CMP_REQUEUE, FUTEX_CMD_MASK),
    FIELD('F', FUTEX_WAKE_OP, FUTEX_CMD_MASK),
    FIELD('F', FUTEX_LOCK_PI, FUTEX_CMD_MASK),
    FIELD('F', FUTEX_UNLOCK_PI, FUTEX_CMD_MASK),
    FIELD('F', FUTEX_WAIT_BITSET, FUTEX_CMD_MASK),
    FIELD('F', FUTEX_WAKE_BITSET, FUTEX_CMD_MASK),
    FLAG('F', FUTEX_PRIVATE_FLAG),
    FLAG('F', FUTEX_CLOCK_REALTIME),

    FLAG('C', CLONE_VM),
    FLAG('C', CLONE_FS),
    FLAG('C', CLONE_FILES),
    FLAG('C', CLONE_SIGHAND),
    FLAG('C', CLONE_PIDFD),
    FLAG('C', CLONE_VFORK),
    FLAG('C', CLONE_THREAD),
    FLAG('C', CLONE_NEWNS),
    FLAG('C', CLONE_SYSVSEM),
    FLAG('C', CLONE_SETTLS),
    FLAG('C', CLONE_PARENT_SETTID),
    FLAG('C', CLONE_CHILD_CLEARTID),
    FLAG('C', CLONE_CHILD_SETTID),
    FLAG('C', CLONE_NEWUSER),
    FLAG('C', CLONE_NEWPID),
    FLAG('C', CLONE_NEWNET),
    FIELD('C', SIGCHLD, CSIGNAL),
};

void constants_append(struct buffer *out, char set, uint64_t value)
{
    uint32_t rest = (uint32_t)value, taken = 0;
    if (set == 'S' && sigabbrev_np((int)rest)) {
        buffer_printf(out, "SIG%s", sigabbrev_np((int)rest));
        return;
    }
    for (const struct constant *constant = constants; constant < constants + ARRAY_COUNT(constants); constant++) {
        if (constant->set != set || (taken & constant->mask) || (rest & constant->mask) != constant->value)
            continue;
        buffer_printf(out, "%s%s", taken ? "|" : "", constant->name);
        taken |= constant->mask;
    }
    rest &= ~taken;
    if (rest || !taken)
        buffer_printf(out, set == 'S' ? "%s%u" : "%s%#x", taken ? "|" : "", rest);
}
