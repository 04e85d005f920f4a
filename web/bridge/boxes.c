#include "boxes.h"

#include <math.h>

enum { MAX_WIDTH = 16384 };

struct viewport viewport_read(const struct request *request, double extent)
{
    double from = request_number(request, "from"), to = request_number(request, "to");
    if (!(from >= 0 && from < to && to <= 1))
        from = 0, to = 1;
    uint32_t width = request_count(request, "width", MAX_WIDTH);
    return (struct viewport){
        .from = from * extent,
        .to = to * extent,
        .pixel = (to - from) * extent / MAX(width, 1),
        .rows = request_count(request, "rows", UINT32_MAX),
    };
}

void box_writer_begin(struct box_writer *writer, struct json *json, struct viewport viewport)
{
    *writer = (struct box_writer){.json = json, .viewport = viewport};
    json_begin_array(json, "boxes");
}

int64_t box_writer_add(struct box_writer *writer, struct box box, const char *name)
{
    struct u64_entry *entry = u64_map_insert(&writer->name_indexes, box.parent < 0 ? INT64_MAX : (uint64_t)box.step);
    if (!entry->value && name) {
        vector_push(&writer->names, name);
        entry->value = writer->names.count;
    }
    double fields[] = {(double)box.parent, (double)box.step,  (double)entry->value - 1, box.start, box.width,
                       box.flags,          box.merged_stacks, (double)box.part,         box.excess};
    /* Nearly all are whole, and integers are much faster to write. */
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++) {
        if (fabs(fields[i]) < 0x1p63 && fields[i] == trunc(fields[i]))
            json_integer(writer->json, NULL, (int64_t)fields[i]);
        else
            json_number(writer->json, NULL, fields[i]);
    }
    return writer->count++;
}

void box_writer_end(struct box_writer *writer)
{
    json_end_array(writer->json);
    json_begin_array(writer->json, "names");
    vector_for_each (name, &writer->names)
        json_string(writer->json, NULL, *name);
    json_end_array(writer->json);
    json_number(writer->json, "from", writer->viewport.from);
    json_number(writer->json, "to", writer->viewport.to);
    u64_map_deinit(&writer->name_indexes);
    vector_deinit(&writer->names);
}
