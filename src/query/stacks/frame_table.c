#include "query/stacks/frame_table.h"

bool frame_table_init(struct frame_table *frames, const struct profile *profile)
{
    AUTO_FREE uint32_t *links = memory_new_array(uint32_t, profile->symbols.count);
    for (size_t id = 1; id < profile->symbols.count; id++)
        links[id] = links[profile->symbols.items[id].inlined_into] + 1;
    uint32_t *firsts = memory_new_array(uint32_t, profile->locations.count + 1);
    *frames = (struct frame_table){profile, .firsts = firsts};
    for (location_id id = 0; id < profile->locations.count; id++) {
        frames->count = firsts[id + 1] = firsts[id] + MAX(links[profile->locations.items[id].symbol], 1);
        if (frames->count + profile->threads.count > MAX_FRAME_COUNT)
            return false;
    }

    frames->origins = memory_new_array(struct frame_origin, frames->count);
    frames->inlined = memory_new_array(bool, frames->count + profile->threads.count);
    for (location_id id = 0; id < profile->locations.count; id++) {
        symbol_id symbol = profile->locations.items[id].symbol;
        for (uint32_t frame = firsts[id + 1]; frame-- > firsts[id];) {
            frames->origins[frame] = (struct frame_origin){id, symbol};
            symbol = profile->symbols.items[symbol].inlined_into;
            frames->inlined[frame] = symbol != 0;
        }
    }
    return true;
}

void frame_table_deinit(struct frame_table *frames)
{
    memory_free(frames->origins);
    memory_free(frames->inlined);
    memory_free(frames->firsts);
    memory_free(frames->keys[false]);
    memory_free(frames->keys[true]);
}

const uint32_t *frame_table_keys(struct frame_table *frames, struct function_table *functions, bool merge_templates)
{
    if (frames->keys[merge_templates])
        return frames->keys[merge_templates];
    size_t thread_count = frames->profile->threads.count;
    uint32_t *keys = frames->keys[merge_templates] = memory_new_array(uint32_t, frames->count + thread_count);
    for (uint32_t frame = 0; frame < frames->count; frame++) {
        function_id function = frame_symbol(frames, frame)->function;
        keys[frame] = merge_templates ? function_table_template(functions, function) : function;
    }
    for (thread_id thread = 0; thread < thread_count; thread++)
        keys[frames->count + thread] = functions->count + thread;
    return keys;
}
