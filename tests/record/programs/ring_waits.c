/* ring_waits ROUNDS: locks a buffer for io_uring, and in each round waits there for a read and a timeout. It has no
 * signal handler, and prints how many waits ended early. Its status is 2 if the kernel has no io_uring for it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static char buffer[48 << 10];

__attribute__((noipa)) static int wait_in_io_uring(long fd, const struct io_uring_params *layout, long rounds)
{
    char *ring = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe *requests = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd, IORING_OFF_SQES);
    _Atomic unsigned *sent = (void *)(ring + layout->sq_off.tail), *taken = (void *)(ring + layout->cq_off.head);
    _Atomic unsigned *done = (void *)(ring + layout->cq_off.tail);
    long timeout[2] = {0, 100000};
    ((unsigned *)(void *)(ring + layout->sq_off.array))[1] = 1;
    requests[0] = (struct io_uring_sqe){
        .opcode = IORING_OP_READ, .fd = open("/dev/urandom", O_RDONLY), .addr = (size_t)buffer, .len = sizeof buffer};
    requests[1] = (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (size_t)timeout, .len = 1};
    int early = 0;
    for (; rounds--; *taken += 2) {
        *sent += 2;
        if (syscall(SYS_io_uring_enter, fd, 2, 2, IORING_ENTER_GETEVENTS, 0, 0) != 2)
            abort();
        for (; *done - *taken < 2; early++)
            syscall(SYS_io_uring_enter, fd, 0, 2, IORING_ENTER_GETEVENTS, 0, 0);
    }
    return early;
}

int main(int count, char **arguments)
{
    struct io_uring_params layout = {0};
    long fd = syscall(SYS_io_uring_setup, 2, &layout);
    if (fd < 0 ||
        syscall(SYS_io_uring_register, fd, IORING_REGISTER_BUFFERS, &(struct iovec){buffer, sizeof buffer}, 1) != 0) {
        int cause = errno;
        perror("io_uring");
        return cause == ENOMEM ? 1 : 2;
    }
    printf("%d\n", wait_in_io_uring(fd, &layout, atol(arguments[count - 1])));
    return 0;
}
