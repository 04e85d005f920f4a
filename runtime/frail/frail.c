#include "runtime/frail/frail.h"

#include <elf.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "runtime/calls.h"
#include "runtime/loadable.h"
#include "unwind/x86_64/instruction.h"

enum { CHUNK_SIZE = 128 << 10, OVERLAP = 256, MOST_SECTIONS = 256 };

/* It is mapped, since an exec may have little stack. */
struct program_reader {
    long fd;
    Elf64_Ehdr header;
    Elf64_Shdr sections[MOST_SECTIONS];
    uint8_t chunk[CHUNK_SIZE + X86_MAX_LENGTH];
};

/* `chunk` has `size` bytes, of which the first `seen` were in the chunk before. */
typedef bool chunk_test(const uint8_t *chunk, size_t size, size_t seen);

static bool read_exactly(const struct program_reader *reader, void *to, size_t size, uint64_t offset)
{
    return CALL(CALL_READ_AT, reader->fd, (long)to, (long)size, (long)offset) == (long)size;
}

/* True also if it cannot be read. */
static bool section_has(struct program_reader *reader, const Elf64_Shdr *section, chunk_test *test)
{
    for (uint64_t offset = section->sh_offset, size = section->sh_size, done = 0; done < size;) {
        size_t seen = done ? OVERLAP : 0, count = MIN(size - done + seen, (uint64_t)CHUNK_SIZE);
        if (!read_exactly(reader, reader->chunk, count, offset + done - seen) || test(reader->chunk, count, seen))
            return true;
        done += count - seen;
    }
    return false;
}

#if defined(__aarch64__)
enum { NATIVE_MACHINE = EM_AARCH64 };

static bool has_system_call(const uint8_t *chunk, size_t size, UNUSED size_t seen)
{
    static const uint8_t svc_0[] = {0x01, 0x00, 0x00, 0xd4};
    for (size_t at = 0; at + sizeof svc_0 <= size; at += sizeof svc_0)
        if (memcmp(chunk + at, svc_0, sizeof svc_0) == 0)
            return true;
    return false;
}
#else
enum { NATIVE_MACHINE = EM_X86_64 };

/* Decoding falls into step with the code after a few instructions, wherever it starts. */
static bool starts_instruction(const uint8_t *chunk, size_t place)
{
    enum { RUN_UP = OVERLAP / 2, STARTS = 4 };
    for (size_t start = 0; start < STARTS; start++) {
        size_t at = place > RUN_UP ? place - RUN_UP + start : 0;
        for (struct x86_instruction instruction; at < place;)
            at += x86_decode(chunk + at, &instruction) ? instruction.length : 1;
        if (at == place)
            return true;
    }
    return false;
}

/* The two bytes of `syscall` are also common in addresses. */
static bool has_system_call(const uint8_t *chunk, size_t size, size_t seen)
{
    for (const uint8_t *at = chunk + MAX(seen, 1); at < chunk + size; at++) {
        if (!(at = memchr(at, 0x05, (size_t)(chunk + size - at))))
            break;
        if (at[-1] == 0x0f && starts_instruction(chunk, (size_t)(at - 1 - chunk)))
            return true;
    }
    return false;
}
#endif

/* Locking would take in the library's 32 MiB, a tracer's children would stop at its signal, liburing's waits
 * would end at it, and a sanitizer or a sandbox has rules of its own for what runs in the process. The linker may store
 * a name as the end of another. */
static bool has_frail_name(const uint8_t *chunk, size_t size, UNUSED size_t seen)
{
    static const char names[][16] = {"mlockall",    "ptrace",      "seccomp_load",  "__asan_init",
                                     "__tsan_init", "__msan_init", "__hwasan_init", "liburing.so.2"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (memmem(chunk, size, names[i], strlen(names[i]) + 1))
            return true;
    return false;
}

/* By sections, since some linkers put data in the segment of the code. */
static bool is_frail(struct program_reader *reader)
{
    const Elf64_Ehdr *header = &reader->header;
    if (!read_exactly(reader, &reader->header, sizeof *header, 0) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_machine != NATIVE_MACHINE || !header->e_shnum || header->e_shnum > MOST_SECTIONS ||
        !read_exactly(reader, reader->sections, header->e_shnum * sizeof *reader->sections, header->e_shoff))
        return true;
    for (const Elf64_Shdr *section = reader->sections; section < reader->sections + header->e_shnum; section++) {
        bool has_imports = section->sh_type == SHT_STRTAB && section->sh_flags & SHF_ALLOC;
        if ((has_imports && section_has(reader, section, has_frail_name)) ||
            (section->sh_flags & SHF_EXECINSTR && section_has(reader, section, has_system_call)))
            return true;
    }
    return false;
}

/* A verdict is the hash of a file's identity, with the answer in its lowest bit. */
static bool judge(long fd, const struct stat *status, uint64_t verdicts[FRAIL_VERDICTS])
{
    uint64_t changed_ns = (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
    uint64_t key = hash_combine(hash_combine(hash_u64(status->st_dev), status->st_ino), changed_ns) | 3;
    uint64_t *place = &verdicts[(key >> 2) % FRAIL_VERDICTS], verdict = __atomic_load_n(place, __ATOMIC_RELAXED);
    if ((verdict | 1) == key)
        return verdict & 1;
    struct program_reader *reader = call_map(sizeof *reader);
    if (!reader)
        return true;
    reader->fd = fd;
    bool answer = is_frail(reader);
    CALL(CALL_UNMAP, (long)reader, sizeof *reader);
    __atomic_store_n(place, key - !answer, __ATOMIC_RELAXED);
    return answer;
}

bool frail_check(const char *path, uint64_t verdicts[FRAIL_VERDICTS])
{
    struct rlimit address_space = {0};
    CALL(CALL_GET_LIMIT, 0, RLIMIT_AS, 0, (long)&address_space);
    if (address_space.rlim_cur != RLIM_INFINITY)
        return true;
    struct stat status;
    long fd = -1;
    bool answer = loadable_open(path, &fd, &status) != OBSTACLE_NONE || fd < 0 || judge(fd, &status, verdicts);
    if (fd >= 0)
        CALL(CALL_CLOSE, fd);
    return answer;
}

int frail_count_filters(void)
{
    static const char key[] = "\nSeccomp_filters:\t";
    char text[4096];
    long fd = CALL(CALL_OPEN, 0, (long)"/proc/self/status");
    if (fd < 0)
        return -1;
    long size = CALL(CALL_READ, fd, (long)text, sizeof text);
    CALL(CALL_CLOSE, fd);
    const char *at = size > 0 ? memmem(text, (size_t)size, key, strlen(key)) : NULL;
    if (!at)
        return -1;
    int count = 0;
    for (at += strlen(key); at < text + size && *at != '\n'; at++)
        count = 10 * count + *at - '0';
    return count;
}
