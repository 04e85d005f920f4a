#include "process/files/file_table.h"

#include <elf.h>

#include "base/buffer.h"
#include "profile/builder.h"
#include "unwind/cpu.h"

enum { MAX_IDLE_FILES = 192, KEPT_IDLE_FILES = 128 };

static void file_destroy(struct tracked_file *file)
{
    name_source_deinit(&file->names);
    cfi_table_destroy(file->cfi);
    elf_image_release(file->image);
    error_destroy(file->problem);
    process_root_release(file->root);
    memory_free((char *)file->identity.path);
    memory_free((char *)file->identity.build_id);
    memory_free(file);
}

void file_table_deinit(struct file_table *table)
{
    vector_for_each (file, &table->files)
        file_destroy(*file);
    vector_deinit(&table->files);
    u64_map_deinit(&table->by_key);
    u64_map_deinit(&table->module_owners);
    u64_map_deinit(&table->variables);
    arena_deinit(&table->variable_storage);
}

static struct tracked_file *add_file(struct file_table *table, uint64_t key, struct slice path,
                                     const struct map_event *event)
{
    struct buffer build_id = {0};
    buffer_append_hex(&build_id, event->build_id.data, event->build_id.size);
    struct tracked_file *file = memory_new(struct tracked_file);
    file->identity = (struct file_identity){memory_copy_text(path.data, path.size), buffer_take_string(&build_id),
                                            event->inode, event->inode_generation};
    file->key = key;
    vector_push(&table->files, file);
    u64_map_insert(&table->by_key, key)->pointer = file;
    table->idle_count++;
    return file;
}

static void search_live(struct file_table *table, struct tracked_file *file, uint32_t pid, int64_t time_ns,
                        const struct map_event *event, struct process_root **root)
{
    process_root_update(root, &table->roots, pid);
    process_root_release(file->root);
    file->root = process_root_retain(*root);
    error_destroy(file->problem);
    file->problem = file_search_live(&file->identity, pid, time_ns, event, process_root_fd(*root), &file->image);
    file->searched = true;
    file->module = 0;
}

struct tracked_file *file_table_open(struct file_table *table, uint32_t pid, int64_t time_ns,
                                     const struct map_event *event, struct process_root **root)
{
    struct slice path = event->path;
    if (slice_ends_with(path, " (deleted)"))
        path.size -= strlen(" (deleted)");
    bool low_vdso = slice_is(path, "[vdso]") && event->start <= UINT32_MAX;
    uint64_t key = hash_combine(hash_bytes(path.data, path.size), low_vdso);
    key = hash_combine(hash_combine(hash_combine(key, event->device), event->inode), event->inode_generation);
    if (event->build_id.size)
        key = hash_combine(key, hash_bytes(event->build_id.data, event->build_id.size));

    const struct u64_entry *known = u64_map_find(&table->by_key, key);
    struct tracked_file *file = known ? known->pointer : NULL;
    if (!file ||
        (table->live && file->image && file_was_overwritten(&file->identity, process_root_fd(file->root), file->image)))
        file = add_file(table, key, path, event);

    /* A file that was out of reach through one process may be in reach through the next. */
    if (table->live && !file->image && root)
        search_live(table, file, pid, time_ns, event, root);
    file_table_retain(table, file);
    return file;
}

void file_table_retain(struct file_table *table, struct tracked_file *file)
{
    if (file)
        table->idle_count -= !file->references++;
}

void file_table_release(struct file_table *table, struct tracked_file *file)
{
    if (!file)
        return;
    table->idle_count += !--file->references;
    file->last_use = ++table->use_count;
}

/* Those to close come last: idle, never sampled, and long unused. */
static int compare_worth(const void *a_pointer, const void *b_pointer)
{
    const struct tracked_file *a = *(struct tracked_file *const *)a_pointer,
                              *b = *(struct tracked_file *const *)b_pointer;
    int order = COMPARE(b->references || b->names.pending, a->references || a->names.pending);
    order = order ? order : COMPARE(b->module != 0, a->module != 0);
    return order ? order : COMPARE(b->last_use, a->last_use);
}

void file_table_trim(struct file_table *table)
{
    if (table->idle_count <= MAX_IDLE_FILES)
        return;
    vector_sort(&table->files, compare_worth);
    while (table->idle_count > KEPT_IDLE_FILES && !(*vector_last(&table->files))->references &&
           !(*vector_last(&table->files))->names.pending) {
        struct tracked_file *file = vector_pop(&table->files);
        const struct u64_entry *entry = u64_map_find(&table->by_key, file->key);
        if (entry && entry->pointer == file)
            u64_map_remove(&table->by_key, file->key);
        file_destroy(file);
        table->idle_count--;
    }
}

/* Without a build ID, only the inode's number tells a file, and on another machine that can be the same by chance. */
static void search_recorded(struct file_table *table, struct tracked_file *file)
{
    file->problem = file_search_recorded(&file->identity, table->debug_search, &file->image);
    file->searched = true;
    if (file->image && !file->identity.build_id[0] &&
        elf_image_facts(file->image)->machine != table->cpu->elf_machine) {
        file->problem = error_create(ERROR_FAILED, "%s is not built for %s", file->identity.path, table->cpu->name);
        elf_image_release_at(&file->image);
    }
}

void file_table_load(struct file_table *table, struct tracked_file *file)
{
    if (!file->searched)
        search_recorded(table, file);
    if (file->cfi || !file->image)
        return;
    file->is_go = elf_image_is_go(file->image);
    note_naming_problem(table->profile, elf_image_create_cfi(file->image, table->cpu, &file->cfi));
}

/* Without a build ID, two builds at one path would be one module, and share their addresses' names. */
static module_id intern_version(struct file_table *table, const struct tracked_file *file)
{
    const struct elf_facts *facts = elf_image_facts(file->image);
    uint64_t owner = hash_combine(hash_u64(facts->bytes.size), (uint64_t)facts->modified_unix_ns) | 1;
    for (unsigned version = 1;; version++) {
        AUTO_FREE char *path = version > 1 ? string_printf("%s (version %u)", file->identity.path, version)
                                           : memory_copy_string(file->identity.path);
        module_id module = profile_intern_module(table->profile, slice_from_string(path), SLICE(""), MODULE_UNKNOWN);
        struct u64_entry *entry = u64_map_insert(&table->module_owners, module);
        if (!entry->value || entry->value == owner) {
            entry->value = owner;
            return module;
        }
    }
}

module_id file_table_module(struct file_table *table, struct tracked_file *file)
{
    if (file->module)
        return file->module;
    const char *build_id = file->image ? elf_image_facts(file->image)->build_id : file->identity.build_id;
    file->module = file->image && !build_id[0]
                       ? intern_version(table, file)
                       : profile_intern_module(table->profile, slice_from_string(file->identity.path),
                                               slice_from_string(build_id), MODULE_UNKNOWN);
    if (file->image) {
        file->names.symbolizer = symbolizer_create(file->image, table->debug_search, process_root_fd(file->root));
        file->names.interner = (struct frame_interner){table->profile, file->module};
    }
    note_naming_problem(table->profile, error_wrap(file->problem, "some code has no names"));
    file->problem = NULL;
    return file->module;
}

location_id file_table_location(struct file_table *table, struct tracked_file *file, uint64_t address)
{
    const struct u64_entry *seen = u64_map_find(&file->names.locations, address);
    if (LIKELY(seen))
        return (location_id)seen->value;

    /* The module may have been seen before through another copy of its file. */
    size_t known = table->profile->locations.count;
    location_id location = profile_intern_location(table->profile, file->module, address, 0);
    u64_map_insert(&file->names.locations, address)->value = location;
    if (location == known)
        namer_request(table->namer, &file->names, address, location);
    return location;
}

static bool holds_data(const struct elf_facts *facts, uint64_t address)
{
    for (const struct elf_segment *segment = facts->segments; segment < facts->segments + facts->segment_count;
         segment++)
        if (segment->type == PT_LOAD && (segment->flags & PF_W) && address - segment->address < segment->memory_size)
            return true;
    return false;
}

const struct tracked_variable *file_table_variable(struct file_table *table, struct tracked_file *file,
                                                   uint64_t address)
{
    if (!holds_data(elf_image_facts(file->image), address))
        return NULL;
    module_id module = file_table_module(table, file);
    struct u64_entry *known = u64_map_insert(&table->variables, hash_combine(hash_u64(module), address));
    if (!known->pointer) {
        struct tracked_variable *variable = known->pointer = arena_alloc(&table->variable_storage, sizeof *variable);
        *variable = (struct tracked_variable){module, address};
        namer_request_variable(table->namer, &file->names, variable);
    }
    return known->pointer;
}
