#include "remote/portable_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/own_folder.h"

const char *const portable_cpus[PORTABLE_CPU_COUNT] = {"x86_64", "aarch64"};

/* The fastest. A higher one takes longer than the few bytes that it saves take on a network. */
enum { GZIP_LEVEL = 1 };

static bool is_program_for(struct slice bytes, const char *cpu)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    bool is_elf = slice_is(cursor_slice(&cursor, SELFMAG), ELFMAG);
    cursor_seek(&cursor, offsetof(Elf64_Ehdr, e_machine));
    return is_elf && cursor_u16(&cursor) == (strcmp(cpu, "aarch64") == 0 ? EM_AARCH64 : EM_X86_64);
}

void portable_file_open(struct portable_file *file, const char *path, const char *cpu)
{
    *file = (struct portable_file){0};
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return;
    *file = (struct portable_file){memory_copy_string(path), {bytes, (size_t)status.st_size}};
    if (!is_program_for(file->bytes, cpu))
        portable_file_deinit(file);
}

static PRINTF_LIKE(3, 4) void try_beside(struct portable_file *file, const char *cpu, const char *format, ...)
{
    if (file->path)
        return;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    BUFFER_PRINT_ARGUMENTS(&name, format);
    AUTO_FREE char *path = NULL;
    error_destroy(own_folder_path(buffer_string(&name), &path));
    if (path)
        portable_file_open(file, path, cpu);
}

void portable_file_find(struct portable_file *file, const char *cpu)
{
    *file = (struct portable_file){0};
#ifdef SEAR_PORTABLE
    portable_file_open(file, "/proc/self/exe", cpu);
    try_beside(file, cpu, "../portable-%s/sear", cpu);
    try_beside(file, cpu, "../portable/sear");
    try_beside(file, cpu, "sear-%s", cpu);
#endif
    try_beside(file, cpu, "portable/sear");
    try_beside(file, cpu, "portable-%s/sear", cpu);
    try_beside(file, cpu, "../lib/sear/portable/sear-%s", cpu);
}

void portable_file_deinit(struct portable_file *file)
{
    if (file->path)
        munmap((void *)file->bytes.data, file->bytes.size);
    memory_free(file->path);
    *file = (struct portable_file){0};
}

struct error *portable_file_explain_lack(const char *cpu)
{
    bool is_own = strcmp(cpu, PORTABLE_OWN_CPU) == 0;
    return error_advise(error_create(ERROR_FAILED, "there is no portable sear for %s to send", cpu),
                        "Run `make portable%s%s` in sear's source folder, and `make install` if this one is installed.",
                        is_own ? "" : " ARCH=", is_own ? "" : cpu);
}

void portable_file_append_name(const struct portable_file *file, const char *cpu, struct buffer *out)
{
    buffer_printf(out, "sear-%s-%016" PRIx64, cpu, hash_bytes(file->bytes.data, file->bytes.size));
}

void portable_file_compress(const struct portable_file *file, struct buffer *out)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        return;
    size_t room = libdeflate_gzip_compress_bound(compressor, file->bytes.size);
    char *start = buffer_reserve(out, room);
    out->size += libdeflate_gzip_compress(compressor, file->bytes.data, file->bytes.size, start, room);
    libdeflate_free_compressor(compressor);
}
