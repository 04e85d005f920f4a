#include "query/causes/causes.h"

enum { IN_USER_MODE = 1, IN_KERNEL = 2 };

/* Names are as strip_decoration() leaves them. Whatever such a function calls has its cause too, so inner functions are
 * here only for stacks that are cut short. */
static const struct {
    enum cause cause;
    unsigned where;
    const char *names;
} known_names[] = {
    {CAUSE_ALLOCATION, IN_USER_MODE,
     "malloc calloc realloc reallocarray free cfree memalign posix_memalign aligned_alloc valloc malloc_usable_size "
     "operator_new* operator_delete* int_malloc int_free* int_realloc malloc_consolidate unlink_chunk* sysmalloc "
     "mallocx rallocx dallocx sdallocx je_* tc_malloc* tc_free* tc_new* tc_delete* tc_realloc tc_calloc tcmalloc::* "
     "mi_malloc* mi_free* mi_new* mi_realloc* mi_calloc* rust_alloc* rust_dealloc rust_realloc runtime.mallocgc "
     "xmalloc xcalloc xrealloc zmalloc zcalloc zrealloc zfree zmalloc_usable ztrymalloc* ztrycalloc* ztryrealloc* "
     "palloc palloc0 repalloc pfree MemoryContextAlloc* g_malloc* g_realloc g_free CRYPTO_malloc CRYPTO_zalloc "
     "CRYPTO_free sqlite3Malloc sqlite3_free PyObject_Malloc PyObject_Free PyMem_Malloc PyMem_Free"},
    {CAUSE_COPY, IN_USER_MODE, "memcpy memmove mempcpy wmemcpy wmemmove bcopy platform_memmove* runtime.memmove"},
    {CAUSE_EXCEPTION, IN_USER_MODE,
     "cxa_throw cxa_rethrow cxa_allocate_exception cxa_begin_catch cxa_end_catch cxxabiv1::__cxa_throw "
     "cxxabiv1::__cxa_rethrow cxxabiv1::__cxa_allocate_exception cxxabiv1::__cxa_end_catch Unwind_RaiseException* "
     "Unwind_Resume* gxx_personality_v0 std::rethrow_exception CxxThrowException"},
    {CAUSE_SYSCALL, IN_USER_MODE,
     "read write readv writev pread pwrite pread64 pwrite64 preadv* pwritev* send sendto sendmsg sendmmsg recv "
     "recvfrom recvmsg recvmmsg sendfile sendfile64 splice open open64 openat openat64 close lseek lseek64 stat "
     "stat64 fstat fstat64 lstat lstat64 fstatat fstatat64 statx access getdents64 readlink ioctl fcntl fcntl64 fsync "
     "fdatasync unlink rename accept accept4 connect socket setsockopt poll ppoll select pselect epoll_wait "
     "epoll_pwait* epoll_ctl sched_yield nanosleep clock_nanosleep getpid getppid gettid getuid getrusage getrandom "
     "sigprocmask pthread_sigmask sigaction kill mmap mmap64 munmap mprotect madvise syscall "
     "pthread_cond_wait* pthread_cond_timedwait* pthread_cond_clockwait pthread_cond_signal pthread_cond_broadcast "
     "ulock_wait* psynch_* mach_msg* kevent* semwait_signal* semaphore_wait_trap workq_kernreturn"},
    {CAUSE_LOCKING, IN_USER_MODE,
     "pthread_mutex_lock* pthread_mutex_unlock* pthread_mutex_trylock pthread_mutex_timedlock pthread_rwlock_*"},
    {CAUSE_CONTENTION, IN_USER_MODE, "lll_lock_wait* lll_lock_wake* lll_unlock_wake* pthread_spin_lock"},
    {CAUSE_MPI, IN_USER_MODE, "MPI_* PMPI_* pmpi_* ompi_* opal_progress MPIR_* MPIDI_*"},
    {CAUSE_OPENMP, IN_USER_MODE, "GOMP_* gomp_* kmp_* kmpc_*"},
    {CAUSE_PAGE_FAULT, IN_KERNEL,
     "asm_exc_page_fault exc_page_fault page_fault async_page_fault do_page_fault do_user_addr_fault do_mem_abort"},
    {CAUSE_SYSCALL, IN_KERNEL, "entry_SYSCALL* do_syscall_64 system_call_fastpath el0_svc* x64_sys_* arm64_sys_*"},
    {CAUSE_KERNEL_COPY, IN_KERNEL,
     "copy_user_* rep_movs_alternative rep_stos_alternative copy_to_iter copy_from_iter copy_page_to_iter "
     "copy_page_from_iter* copy_folio_from_iter* arch_copy_to_user arch_copy_from_user copyin copyout "
     "read_zero clear_user"},
    {CAUSE_INTERRUPT, IN_KERNEL,
     "asm_sysvec_* asm_common_interrupt apic_timer_interrupt ret_from_intr el0_interrupt el1_interrupt do_idle "
     "cpu_idle cpu_startup_entry"},
};

static char in_a_word(char character)
{
    return character == ' ' ? '_' : character;
}

bool name_is_among(struct slice name, const char *words)
{
    char start[4] = {0};
    for (size_t i = 0; i < MIN(name.size, sizeof start - 1); i++)
        start[i] = in_a_word(name.data[i]);
    for (const char *word = words; start[0] && (word = strstr(word, start)); word++) {
        if (word != words && word[-1] != ' ')
            continue;
        size_t same = 0;
        while (same < name.size && word[same] && word[same] != ' ' && word[same] != '*' &&
               word[same] == in_a_word(name.data[same]))
            same++;
        if (word[same] == '*' || (same == name.size && (!word[same] || word[same] == ' ')))
            return true;
    }
    return false;
}

static struct slice strip_prefix(struct slice name, const char *prefix)
{
    if (slice_starts_with(name, prefix))
        name = slice_skip(name, strlen(prefix));
    while (name.size > 1 && name.data[0] == '_')
        name = slice_skip(name, 1);
    return name;
}

/* Without what the C library and the linker add: __GI___libc_write@plt, __memmove_avx_unaligned_erms. */
static struct slice strip_decoration(struct slice name)
{
    bool is_internal = slice_starts_with(name, "__");
    name = strip_prefix(strip_prefix(strip_prefix(name, ""), "GI_"), "libc_");
    const char *version = slice_find(name, "@");
    if (version)
        name = slice_between(name.data, version);
    if (slice_ends_with(name, "_[k]"))
        name.size -= strlen("_[k]");
    const char *variant = is_internal && name_is_among(name, "mem* wmem* str*") ? slice_find(name, "_") : NULL;
    if (variant && name_is_among(slice_skip(name, (size_t)(variant + 1 - name.data)),
                                 "sse* ssse* avx* evex* erms chk* simd* sve* generic*"))
        name = slice_between(name.data, variant);
    return name;
}

struct slice plain_call_name(const struct query *query, function_id function)
{
    struct slice name = slice_from_string(query_function_short_name(query, function));
    if (name_is_among(name, "__x64_sys_* __arm64_sys_*"))
        return strip_prefix(strip_prefix(strip_decoration(name), "x64_sys_"), "arm64_sys_");
    if (query_function_kind(query, function) == FRAME_KIND_KERNEL)
        return name;
    if (slice_starts_with(name, "__new_sem_wait"))
        return SLICE("sem_wait");
    if (slice_starts_with(name, "PMPI_"))
        return slice_skip(name, 1);
    if (slice_starts_with(name, "__") && !name_is_among(name, "__cxa_* __gnu_* __cxx* __gxx_* __tls_*"))
        name = strip_decoration(name);
    name.size -= slice_ends_with(name, "<>") ? 2 : 0;
    return name;
}

/* These libraries are usually stripped, and do one job. */
static enum cause cause_of_module(struct slice name)
{
    if (name_is_among(name, "libgomp* libomp.* libiomp*"))
        return CAUSE_OPENMP;
    if (name_is_among(name, "libmpi.* libmpi_* libmpich* libopen-pal* libopen-rte* libpmix*"))
        return CAUSE_MPI;
    return name_is_among(name, "libjemalloc* libtcmalloc* libmimalloc*") ? CAUSE_ALLOCATION : CAUSE_NONE;
}

enum cause cause_of_function(const struct query *query, function_id id)
{
    const struct profile *profile = query->profile;
    const struct function *function = &profile->functions.items[id];
    const struct module *module = &profile->modules.items[function->module];
    enum frame_kind kind = query_function_kind(query, id);
    struct slice name = profile_slice(profile, function->name);
    if (kind == FRAME_KIND_SYNTHETIC)
        return slice_is(name, FRAME_UNSAMPLED) ? CAUSE_UNSAMPLED : CAUSE_NONE;

    /* Folded text tells no module, so there a name may be the kernel's or not. */
    unsigned where = kind == FRAME_KIND_KERNEL ? IN_KERNEL : function->module ? IN_USER_MODE : IN_USER_MODE | IN_KERNEL;
    bool has_own_source = kind == FRAME_KIND_USER && function->file;
    name = strip_decoration(name);
    if (slice_is(name, "x64_sys_call"))
        return CAUSE_NONE;
    for (size_t i = 0; i < ARRAY_COUNT(known_names); i++)
        if ((known_names[i].where & where) && name_is_among(name, known_names[i].names))
            return has_own_source && known_names[i].cause == CAUSE_SYSCALL ? CAUSE_NONE : known_names[i].cause;
    return cause_of_module(profile_slice(profile, module->name));
}
