/* The boxes of a flame graph or chart, as the page draws them: a flat array of numbers, and a list of names. */
#pragma once

#include "base/u64_map.h"
#include "methods.h"

/* Beside the frame's kind, in the lowest bits. src/views/flame/boxes.ts has the same. */
enum box_flags {
    BOX_INLINED = 1 << 3,
    BOX_MATCHED = 1 << 4, /* by the search; for a sliver, something in it is */
    BOX_SLIVER = 1 << 5,  /* stands for neighbouring calls that are each too narrow to draw */
};

struct box {
    int64_t parent; /* the index of an earlier box; -1 for the root */
    int64_t step;   /* as in node_path.h */
    double start, width;
    uint32_t flags, merged_stacks;
    int64_t part;  /* the call's value in a second metric, such as `wait` within `wall` */
    double excess; /* of its value over its width, which differ only among negative values */
};

/* What the page shows of a graph: "from" and "to" as fractions of it, "width" in pixels, and "rows". */
struct viewport {
    double from, to;
    double pixel; /* how much of the graph one covers */
    uint32_t rows;
};

struct viewport viewport_read(const struct request *request, double extent);

struct box_writer {
    struct json *json;
    struct viewport viewport;
    struct u64_map name_indexes; /* by step */
    string_vector names;
    int64_t count;
};

void box_writer_begin(struct box_writer *writer, struct json *json, struct viewport viewport);

/* Returns its index. `name` lasts until the end, and is the same for equal steps, but for the root. */
int64_t box_writer_add(struct box_writer *writer, struct box box, const char *name);

void box_writer_end(struct box_writer *writer);
