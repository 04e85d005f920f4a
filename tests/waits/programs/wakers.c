/* Waits whose wakers are known. In each scene, one thread waits a few times in a function called `in_SCENE`, while
 * another, called SCENE, shares its CPU. So the other is the current task at each wake-up, whether it causes it or not.
 *
 *     wakers SCENE... */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 4, WAIT_US = 60000 };

static int ends[2];
static sem_t ticket;
static char *page;
static atomic_bool is_over;

static long check(long result)
{
    if (result < 0)
        abort();
    return result;
}

static void open_pipe(void)
{
    check(pipe(ends));
}

static void open_tcp(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    check(bind(listener, &address, size));
    check(listen(listener, 1));
    check(getsockname(listener, &address, &size));
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    check(setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    check(connect(ends[1], &address, size));
    ends[0] = accept(listener, NULL, NULL);
}

/* Its timer runs in a soft interrupt, and that of a sleep in a hard one. */
static void open_with_timeout(void)
{
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    check(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, WAIT_US}, sizeof(struct timeval)));
}

/* A worker of the kernel carries the bytes across. */
static void open_terminal(void)
{
    ends[1] = (int)check(posix_openpt(O_RDWR | O_NOCTTY));
    check(unlockpt(ends[1]));
    ends[0] = (int)check(open(ptsname(ends[1]), O_RDWR | O_NOCTTY));
}

static void open_semaphore(void)
{
    check(sem_init(&ticket, 0, 0));
}

static void open_faults(void)
{
    enum { USER_MODE_ONLY = 1 };
    ends[0] = (int)check(syscall(SYS_userfaultfd, USER_MODE_ONLY));
    page = mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(ioctl(ends[0], UFFDIO_API, &(struct uffdio_api){UFFD_API}));
    check(ioctl(ends[0], UFFDIO_REGISTER,
                &(struct uffdio_register){{(size_t)page, getpagesize()}, UFFDIO_REGISTER_MODE_MISSING}));
}

static void spin_in_user_mode(void)
{
    while (!is_over)
        continue;
}

static void spin_in_kernel(void)
{
    static char block[1 << 20];
    for (int fd = open("/dev/urandom", O_RDONLY); !is_over;)
        check(read(fd, block, sizeof block));
}

static void send_line(void)
{
    usleep(WAIT_US);
    check(write(ends[1], "\n", 1));
}

static void post(void)
{
    usleep(WAIT_US);
    check(sem_post(&ticket));
}

static void touch_page(void)
{
    usleep(WAIT_US);
    check(madvise(page, getpagesize(), MADV_DONTNEED));
    check(*(volatile char *)page);
}

static void take_nap(void)
{
    usleep(WAIT_US);
}

static void take_line(void)
{
    check(read(ends[0], &(char){0}, 1));
}

static void time_out(void)
{
    check(-1 - read(ends[0], &(char){0}, 1));
}

static void serve_fault(void)
{
    struct uffd_msg message;
    check(read(ends[0], &message, sizeof message));
    check(ioctl(ends[0], UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){{(size_t)page, getpagesize()}}));
}

/* The child never returns to a system call: a timer's signal ends it in user mode. */
static void await_death(void)
{
    if (check(fork()) == 0) {
        pthread_setname_np(pthread_self(), "death");
        ualarm(WAIT_US, 0);
        spin_in_user_mode();
    }
    check(wait(NULL));
}

static void take_ticket(void)
{
    check(sem_wait(&ticket));
}

/* Its name, what prepares it, the wait, and what the other thread does for each. */
#define SCENES(SCENE)                                                                                                  \
    SCENE(timer_in_user, NULL, take_nap, spin_in_user_mode)                                                            \
    SCENE(timer_in_call, NULL, take_nap, spin_in_kernel)                                                               \
    SCENE(timer_in_idle, NULL, take_nap, NULL)                                                                         \
    SCENE(soft_in_user, open_with_timeout, time_out, spin_in_user_mode)                                                \
    SCENE(soft_in_call, open_with_timeout, time_out, spin_in_kernel)                                                   \
    SCENE(tcp, open_tcp, take_line, send_line)                                                                         \
    SCENE(pipe, open_pipe, take_line, send_line)                                                                       \
    SCENE(futex, open_semaphore, take_ticket, post)                                                                    \
    SCENE(fault, open_faults, serve_fault, touch_page)                                                                 \
    SCENE(death, NULL, await_death, NULL)                                                                              \
    SCENE(terminal, open_terminal, take_line, send_line)

#define DEFINE_SITE(name, prepare, wait, act)                                                                          \
    __attribute__((noipa)) static void in_##name(void)                                                                 \
    {                                                                                                                  \
        for (int i = 0; i < ROUNDS; i++)                                                                               \
            wait();                                                                                                    \
    }
SCENES(DEFINE_SITE)

#define DEFINE_ROW(name, prepare, wait, act) {#name, prepare, in_##name, act},
static const struct scene {
    const char *name;
    void (*prepare)(void), (*wait)(void), (*act)(void);
} scenes[] = {SCENES(DEFINE_ROW)};

static void *act(void *argument)
{
    const struct scene *scene = argument;
    pthread_setname_np(pthread_self(), scene->name);
    for (int i = 0; scene->act && i < ROUNDS; i++)
        scene->act();
    return NULL;
}

static void play(const struct scene *scene)
{
    if (scene->prepare)
        scene->prepare();
    is_over = 0;
    pthread_t other;
    check(-pthread_create(&other, NULL, act, (void *)scene));
    scene->wait();
    is_over = 1;
    pthread_join(other, NULL);
}

int main(int count, char **names)
{
    cpu_set_t here = {0};
    CPU_SET(sched_getcpu(), &here);
    check(sched_setaffinity(0, sizeof here, &here));
    for (int i = 1; i < count; i++)
        for (size_t j = 0; j < sizeof scenes / sizeof *scenes; j++)
            if (strcmp(names[i], scenes[j].name) == 0)
                play(&scenes[j]);
    return 0;
}
