#include "linux/bpf/kernel_types.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/u64_map.h"
#include "base/vector.h"

struct trimming {
    struct slice strings;
    VECTOR(const struct btf_type *) types; /* by id */
    u32_vector kept;                       /* the kernel's ids, in the order of ours */
    struct u64_map new_ids;
    struct buffer new_types, new_strings;
};

static void trimming_deinit(struct trimming *trimming)
{
    vector_deinit(&trimming->types);
    vector_deinit(&trimming->kept);
    u64_map_deinit(&trimming->new_ids);
    buffer_deinit(&trimming->new_types);
    buffer_deinit(&trimming->new_strings);
}

/* What follows a type of each kind: so many bytes, and so many more for each of its items. */
static const struct {
    uint8_t fixed, each;
} tails[BTF_KIND_ENUM64 + 1] = {
    [BTF_KIND_INT] = {4, 0},        [BTF_KIND_ARRAY] = {12, 0}, [BTF_KIND_STRUCT] = {0, 12},
    [BTF_KIND_UNION] = {0, 12},     [BTF_KIND_ENUM] = {0, 8},   [BTF_KIND_ENUM64] = {0, 12},
    [BTF_KIND_FUNC_PROTO] = {0, 8}, [BTF_KIND_VAR] = {4, 0},    [BTF_KIND_DATASEC] = {0, 12},
    [BTF_KIND_DECL_TAG] = {4, 0},
};

static size_t tail_size(const struct btf_type *type)
{
    return tails[btf_kind(type)].fixed + (size_t)tails[btf_kind(type)].each * btf_vlen(type);
}

static bool index_types(struct trimming *trimming, struct slice kernel)
{
    const struct btf_header *header = (const void *)kernel.data;
    if (kernel.size < sizeof *header || header->magic != BTF_MAGIC || header->version != BTF_VERSION ||
        (header->hdr_len | header->type_off) % 4)
        return false;
    struct slice body = slice_skip(kernel, header->hdr_len);
    struct slice types = slice_take(slice_skip(body, header->type_off), header->type_len);
    trimming->strings = slice_take(slice_skip(body, header->str_off), header->str_len);

    vector_push(&trimming->types, NULL);
    struct cursor cursor = cursor_over(types.data, types.size);
    while (cursor_remaining(&cursor)) {
        const struct btf_type *type = cursor_bytes(&cursor, sizeof *type);
        if (cursor.failed || btf_kind(type) >= ARRAY_COUNT(tails))
            return false;
        cursor_skip(&cursor, tail_size(type));
        vector_push(&trimming->types, type);
    }
    return !cursor.failed && types.size == header->type_len && trimming->strings.size == header->str_len;
}

static struct slice name_at(const struct trimming *trimming, uint32_t offset)
{
    struct slice rest = slice_skip(trimming->strings, offset);
    return slice_take(rest, strnlen(rest.data, rest.size));
}

/* Returns the new id. */
static uint32_t keep(struct trimming *trimming, uint32_t id)
{
    if (!id || id >= trimming->types.count)
        return 0;
    struct u64_entry *entry = u64_map_insert(&trimming->new_ids, id);
    if (!entry->value) {
        vector_push(&trimming->kept, id);
        entry->value = trimming->kept.count;
    }
    return (uint32_t)entry->value;
}

static bool is_found_by_name(const struct btf_type *type)
{
    return type->name_off && (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

/* A program's `task_struct___old` stands for `task_struct`. */
static uint64_t hash_name(struct slice name)
{
    const char *flavour = slice_find(slice_skip(name, 1), "___");
    return hash_bytes(name.data, flavour ? (size_t)(flavour - name.data) : name.size);
}

static void keep_namesakes(struct trimming *trimming, const struct btf *program)
{
    CLEANUP(u64_map_deinit) struct u64_map wanted = {0};
    for (uint32_t id = 1; id < btf__type_cnt(program); id++) {
        const struct btf_type *type = btf__type_by_id(program, id);
        if (is_found_by_name(type))
            u64_map_insert(&wanted, hash_name(slice_from_string(btf__name_by_offset(program, type->name_off))));
    }
    for (uint32_t id = 1; id < trimming->types.count; id++) {
        const struct btf_type *type = trimming->types.items[id];
        if (is_found_by_name(type) && u64_map_find(&wanted, hash_name(name_at(trimming, type->name_off))))
            keep(trimming, id);
    }
}

static void move_name(struct trimming *trimming, __u32 *offset)
{
    struct slice name = name_at(trimming, *offset);
    *offset = name.size ? (uint32_t)trimming->new_strings.size : 0;
    buffer_append_slice(&trimming->new_strings, name);
    buffer_append_char(&trimming->new_strings, '\0');
}

static void copy_type(struct trimming *trimming, const struct btf_type *original)
{
    size_t start = trimming->new_types.size;
    buffer_append(&trimming->new_types, original, sizeof *original + tail_size(original));
    struct btf_type *type = (void *)(trimming->new_types.data + start);
    move_name(trimming, &type->name_off);
    if (btf_is_ptr(type)) {
        type->type = 0;
    } else if (btf_is_typedef(type) || btf_is_mod(type)) {
        type->type = keep(trimming, type->type);
    } else if (btf_is_array(type)) {
        btf_array(type)->type = keep(trimming, btf_array(type)->type);
        btf_array(type)->index_type = keep(trimming, btf_array(type)->index_type);
    }
    for (size_t i = 0; i < btf_vlen(type); i++) {
        if (btf_is_composite(type)) {
            move_name(trimming, &btf_members(type)[i].name_off);
            btf_members(type)[i].type = keep(trimming, btf_members(type)[i].type);
        } else if (btf_is_any_enum(type)) {
            /* Both kinds of item start with the name. Headers before Linux 6.0 lack the struct of the wider. */
            move_name(trimming, (__u32 *)((char *)(type + 1) + i * tails[btf_kind(type)].each));
        }
    }
}

bool kernel_types_trim(struct slice kernel, const struct btf *program, struct buffer *out)
{
    CLEANUP(trimming_deinit) struct trimming trimming = {0};
    if (!index_types(&trimming, kernel))
        return false;
    keep_namesakes(&trimming, program);
    buffer_append_char(&trimming.new_strings, '\0');
    for (size_t i = 0; i < trimming.kept.count; i++)
        copy_type(&trimming, trimming.types.items[trimming.kept.items[i]]);

    struct btf_header header = {
        .magic = BTF_MAGIC,
        .version = BTF_VERSION,
        .hdr_len = sizeof header,
        .type_len = (uint32_t)trimming.new_types.size,
        .str_off = (uint32_t)trimming.new_types.size,
        .str_len = (uint32_t)trimming.new_strings.size,
    };
    buffer_append(out, &header, sizeof header);
    buffer_append_slice(out, buffer_slice(&trimming.new_types));
    buffer_append_slice(out, buffer_slice(&trimming.new_strings));
    return true;
}

static bool trim_running_kernel(const struct btf *program, struct buffer *out)
{
    CLEANUP(fd_close) int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    size_t size = (size_t)status.st_size;
    void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapped == MAP_FAILED) { /* older kernels only let it be read */
        CLEANUP(buffer_deinit) struct buffer copy = {0};
        buffer_reserve(&copy, size);
        return fd_read_all(fd, SIZE_MAX, &copy) == 0 && kernel_types_trim(buffer_slice(&copy), program, out);
    }
    bool is_trimmed = kernel_types_trim((struct slice){mapped, size}, program, out);
    munmap(mapped, size);
    return is_trimmed;
}

int kernel_types_open(const struct btf *program)
{
    CLEANUP(buffer_deinit) struct buffer trimmed = {0};
    int fd = trim_running_kernel(program, &trimmed) ? memfd_create("sear-btf", MFD_CLOEXEC) : -1;
    if (fd >= 0 && fd_write_all(fd, trimmed.data, trimmed.size) != 0)
        fd_close(&fd);
    return fd;
}
