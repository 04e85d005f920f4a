#include "process/frame_provider.h"

#include "process/address_space.h"
#include "profile/builder.h"

/* A walk can cross to another stack, lower or higher, so the frames are in no order of address. The gap between two
 * stacks seems to be one large frame, and may hold the real ones. So the smallest frame wins. */
bool walked_sample_find_frame(const struct walked_sample *sample, uint64_t address, size_t *index)
{
    uint64_t smallest = UINT64_MAX;
    for (size_t i = 0; i + 1 < sample->frame_count; i++) {
        uint64_t start = sample->frames[i].sp, end = sample->frames[i + 1].sp;
        if (start <= address && address < end && end - start < smallest) {
            smallest = end - start;
            *index = i;
        }
    }
    return smallest != UINT64_MAX;
}

struct elf_image *walked_sample_frame_image(const struct walked_sample *sample, size_t index, uint64_t *address)
{
    const struct mapping *mapping = (const struct mapping *)sample->frames[index].region;
    if (!mapping || !mapping->region.cfi)
        return NULL;
    *address = sample->frames[index].address - mapping->region.bias;
    return mapping->file->image;
}

location_id logical_frame_intern(struct profile *profile, const struct logical_frame *frame)
{
    struct function function = {.module = frame->module, .line = frame->first_line};
    function.name = function.linkage_name = profile_intern(profile, frame->function);
    function.file = profile_intern(profile, frame->file);
    function.flags = function.file ? FUNCTION_LOCAL : 0; /* two scripts may each have a function of this name */
    struct symbol symbol = {0, profile_intern_function(profile, function), function.file, frame->line};
    return profile_intern_location(profile, frame->module, 0, profile_intern_symbol(profile, symbol));
}

/* At one index, hiding comes before the insertions. A provider that works from the root on makes nothing move. */
static bool applies_before(struct stack_edit edit, struct stack_edit other)
{
    return edit.index > other.index || (edit.index == other.index && !edit.inserted && other.inserted);
}

static void add_edit(stack_edit_vector *edits, struct stack_edit edit)
{
    vector_push(edits, edit);
    size_t at = edits->count - 1;
    for (; at && applies_before(edit, edits->items[at - 1]); at--)
        edits->items[at] = edits->items[at - 1];
    edits->items[at] = edit;
}

void stack_edits_insert(stack_edit_vector *edits, size_t index, location_id location)
{
    add_edit(edits, (struct stack_edit){index, location});
}

void stack_edits_hide(stack_edit_vector *edits, size_t index)
{
    add_edit(edits, (struct stack_edit){index});
}
