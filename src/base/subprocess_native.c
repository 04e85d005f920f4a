#include "base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

static void prepare_and_exec(struct subprocess_request request)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    const int sources[] = {-1, request.output_fd, request.errors_fd};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(sources[fd] < 0 ? null_fd : sources[fd], fd) < 0)
            return;
    request.exec(request.context);
}

/* An exec closes the pipe, so the parent reads either nothing or the child's errno. */
int subprocess_start(struct subprocess_request request, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    pid_t child = fork();
    if (child == 0) {
        prepare_and_exec(request);
        _exit(fd_write_all(ends[1], &(int){errno}, sizeof(int)));
    }
    int code = child < 0 ? errno : 0;
    close(ends[1]);
    TEMP_FAILURE_RETRY(read(ends[0], &code, sizeof code));
    close(ends[0]);
    if (!code)
        *pid = child;
    else if (child > 0)
        waitpid(child, NULL, 0);
    return code;
}
