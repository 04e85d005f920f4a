#include "fuzz/targets.h"

#include "formats/import/importer.h"

/* Each importer is a target too, under its own name. */
static const struct {
    const char *name;
    void (*run)(struct slice bytes);
} targets[] = {
    {"detect", fuzz_detect},
    {"sear-chunks", fuzz_chunks},
    {"walk", fuzz_walk},
    {"elf", fuzz_elf},
    {"jitdump", fuzz_jitdump},
    {"perf-map", fuzz_perf_map},
    {"timer-ring", fuzz_timer_ring},
    {"heap-ring", fuzz_heap_ring},
    {"zone-ring", fuzz_zone_ring},
    {"jsonc", fuzz_jsonc},
    {"collapse", fuzz_collapse},
    {"flamegraph", fuzz_flamegraph},
    {"kallsyms", fuzz_kallsyms},
    {"symbol-name", fuzz_symbol_name},
    {"ssh-link", fuzz_ssh_link},
    {"ssh-mirror", fuzz_ssh_mirror},
};

const char *fuzz_target_name(size_t index)
{
    return index < ARRAY_COUNT(targets) ? targets[index].name : importer_names[index - ARRAY_COUNT(targets)];
}

void fuzz_target_run(const char *name, struct slice bytes)
{
    size_t index = 0;
    while (fuzz_target_name(index) && strcmp(fuzz_target_name(index), name) != 0)
        index++;
    REQUIRE(fuzz_target_name(index));
    if (index < ARRAY_COUNT(targets))
        targets[index].run(bytes);
    else
        fuzz_import(name, bytes);
}

struct slice fuzz_take_piece(struct cursor *cursor)
{
    size_t size = cursor_u16(cursor);
    return cursor->failed ? (struct slice){"", 0} : cursor_slice(cursor, MIN(size, cursor_remaining(cursor)));
}

void *fuzz_copy(struct slice bytes)
{
    return memcpy(memory_alloc(MAX(bytes.size, 1)), bytes.data, bytes.size);
}
