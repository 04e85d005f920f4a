#include "unwind/code.h"

#include <string.h>

/* Patterns look a little way back. */
enum { WINDOW_LEAD_BYTES = 16 };

bool code_reader_get(struct code_reader *reader, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct code_region *region = reader->region;
    uint64_t from = MAX(address, region->start), to = MIN(address + size, region->end);
    if (from >= to)
        return false;
    if (from < reader->window_start || to > reader->window_start + reader->window_size) {
        reader->window_start = from - MIN(from - region->start, WINDOW_LEAD_BYTES);
        reader->window_size = MIN(sizeof reader->window, region->end - reader->window_start);
        const struct code_source *source = reader->source;
        if (!source->read(source->context, region, reader->window_start, reader->window, reader->window_size)) {
            reader->window_size = 0;
            return false;
        }
    }
    memset(bytes, 0, size);
    memcpy(bytes + (from - address), reader->window + (from - reader->window_start), to - from);
    return true;
}
