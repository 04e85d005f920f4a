#include "process/address_space.h"

void address_space_deinit(struct address_space *space, struct file_table *files)
{
    vector_for_each (mapping, &space->mappings)
        file_table_release(files, mapping->file);
    vector_deinit(&space->mappings);
}

void address_space_copy(struct address_space *empty, const struct address_space *from, struct file_table *files)
{
    vector_for_each (mapping, &from->mappings) {
        file_table_retain(files, mapping->file);
        vector_push(&empty->mappings, *mapping);
    }
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].region.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void address_space_add(struct address_space *space, struct file_table *files, const struct map_event *event,
                       struct tracked_file *file)
{
    uint64_t start = event->start, end = start + MIN(event->size, UINT64_MAX - start);
    size_t count = space->mappings.count, first = first_ending_after(space, start), past = first;
    while (past < count && space->mappings.items[past].region.start < end)
        past++;

    /* What remains of the first and last that it overlaps, and the new one between them. */
    struct mapping pieces[3];
    size_t piece_count = 0;
    if (first < past && space->mappings.items[first].region.start < start) {
        pieces[piece_count] = space->mappings.items[first];
        pieces[piece_count].region.end = start;
        file_table_retain(files, pieces[piece_count++].file);
    }
    pieces[piece_count++] = (struct mapping){{start, end, .generated = !file}, event->file_offset, file, !file};
    if (first < past && space->mappings.items[past - 1].region.end > end) {
        struct mapping *rest = &pieces[piece_count++];
        *rest = space->mappings.items[past - 1];
        rest->file_offset += end - rest->region.start;
        rest->region.start = end;
        file_table_retain(files, rest->file);
    }

    for (size_t i = first; i < past; i++)
        file_table_release(files, space->mappings.items[i].file);
    vector_reserve(&space->mappings, count + ARRAY_COUNT(pieces));
    struct mapping *mappings = space->mappings.items;
    memmove(mappings + first + piece_count, mappings + past, (count - past) * sizeof *mappings);
    memcpy(mappings + first, pieces, piece_count * sizeof *mappings);
    space->mappings.count = count - (past - first) + piece_count;
    space->version++;
}

struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
    size_t at = first_ending_after(space, address);
    if (at == space->mappings.count || space->mappings.items[at].region.start > address)
        return NULL;
    return &space->mappings.items[at];
}

struct mapping *address_space_find_file_before(struct address_space *space, uint64_t address)
{
    for (size_t i = space->mappings.count; i--;)
        if (space->mappings.items[i].region.start <= address && space->mappings.items[i].file)
            return &space->mappings.items[i];
    return NULL;
}

bool address_space_has_gap(const struct address_space *space, uint64_t start, uint64_t end)
{
    uint64_t known = 0;
    for (size_t i = first_ending_after(space, start); i < space->mappings.count; i++) {
        const struct mapping *mapping = &space->mappings.items[i];
        if (mapping->region.start >= end)
            break;
        if (mapping->file)
            return false;
        known += MIN(mapping->region.end, end) - MAX(mapping->region.start, start);
    }
    return known < end - start;
}

void mapping_prepare(struct mapping *mapping, struct file_table *files)
{
    struct code_region *region = &mapping->region;
    struct tracked_file *file = mapping->file;
    mapping->prepared = true;
    file_table_load(files, file);
    region->is_go = file->is_go;
    if (file->image && elf_image_load_bias(file->image, region->start, region->end - region->start,
                                           mapping->file_offset, &region->bias))
        region->cfi = file->cfi;
    else /* JITs that never map their code both writable and executable keep it in a memory file. */
        region->generated = !file->image && slice_starts_with(slice_from_string(file->identity.path), "/memfd:");
}
