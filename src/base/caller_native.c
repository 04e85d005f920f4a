#include "base/caller.h"

#include <errno.h>
#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/slice.h"

static struct caller caller;

static bool read_id(const char *variable, uint32_t *id)
{
    uint64_t number;
    if (!slice_to_u64(slice_from_string(getenv(variable)), 10, &number) || number >= UINT32_MAX)
        return false;
    *id = (uint32_t)number;
    return true;
}

static void note_account(const struct passwd *account)
{
    caller.name = memory_copy_string(account->pw_name);
    caller.home = memory_copy_string(account->pw_dir);
}

#ifdef SEAR_PORTABLE
/* A static program would load the machine's name services, and crash in those of another glibc. So it knows only the
 * accounts in /etc. */
static void find_account(void)
{
    FILE *file = fopen("/etc/passwd", "re");
    for (const struct passwd *account; file && !caller.name && (account = fgetpwent(file));)
        if (account->pw_uid == caller.uid)
            note_account(account);
    if (file)
        fclose(file);
    if (!caller.name)
        return;
    vector_push(&caller.groups, caller.gid);
    file = fopen("/etc/group", "re");
    for (const struct group *group; file && (group = fgetgrent(file));)
        for (char *const *member = group->gr_mem; *member; member++)
            if (strcmp(*member, caller.name) == 0)
                vector_push(&caller.groups, group->gr_gid);
    if (file)
        fclose(file);
}
#else
static void find_account(void)
{
    struct passwd storage, *account;
    char text[4096];
    if (getpwuid_r(caller.uid, &storage, text, sizeof text, &account) != 0 || !account)
        return;
    note_account(account);
    int count = 1;
    do
        vector_resize(&caller.groups, (size_t)count);
    while (getgrouplist(caller.name, caller.gid, caller.groups.items, &count) < 0 &&
           (size_t)count > caller.groups.count);
}
#endif

static void find_caller(void)
{
    if (geteuid() == 0 && read_id("SUDO_GID", &caller.gid) && read_id("SUDO_UID", &caller.uid) && caller.uid)
        find_account();
}

const struct caller *sudo_caller(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_caller);
    return caller.uid ? &caller : NULL;
}

bool user_is_trusted(uid_t user)
{
    return user == 0 || user == geteuid() || (sudo_caller() && user == caller.uid);
}

/* libc's setgroups() would change every thread. The other two report no failure, but tell the id when given none. */
static bool take_identity(uid_t user, gid_t group, const group_list *groups)
{
    bool has_groups = syscall(SYS_setgroups, groups->count, groups->items) == 0;
    setfsgid(group);
    setfsuid(user);
    return has_groups && (gid_t)setfsgid((gid_t)-1) == group && (uid_t)setfsuid((uid_t)-1) == user;
}

bool as_caller_begin(struct as_caller *scope)
{
    if (scope->is_active)
        return true;
    /* The kernel clears these two whenever the identity changes. */
    *scope = (struct as_caller){true, .dumpable = prctl(PR_GET_DUMPABLE)};
    prctl(PR_GET_PDEATHSIG, &scope->parent_death_signal);
    int count = getgroups(0, NULL);
    vector_resize(&scope->own_groups, (size_t)MAX(count, 0));
    if (getgroups(count, scope->own_groups.items) >= 0 && take_identity(caller.uid, caller.gid, &caller.groups))
        return true;
    as_caller_end(scope);
    errno = EPERM;
    return false;
}

void as_caller_end(struct as_caller *scope)
{
    if (!scope->is_active)
        return;
    int code = errno;
    take_identity(geteuid(), getegid(), &scope->own_groups);
    prctl(PR_SET_DUMPABLE, scope->dumpable);
    prctl(PR_SET_PDEATHSIG, scope->parent_death_signal);
    vector_deinit(&scope->own_groups);
    *scope = (struct as_caller){0};
    errno = code;
}
