/* Where the frames of the flame graph lie, and how its cursor and its zoom move. */
#pragma once

#include "query/trees/call_tree.h"

struct box {
    uint32_t node;
    double left, width; /* in columns */
};

struct flame {
    struct call_tree *tree;
    struct query *wait_query; /* on `wall` alone, as is `wait_tree` */
    struct call_tree *wait_tree;
    uint32_t cursor, zoom;
    VECTOR(struct box) boxes;          /* level by level, each from the left */
    u64_vector cursor_path, zoom_path; /* while unloaded: the keys of their nodes, from the innermost */
};

static inline const struct call_node *flame_node(const struct flame *flame, uint32_t id)
{
    return &flame->tree->nodes.items[id];
}

/* In whole columns. */
int box_start(const struct box *box);
int box_columns(const struct box *box);

/* A node as a path that another tree can follow, as far as it has it. */
void flame_note_path(const struct flame *flame, uint32_t id, u64_vector *path);
uint32_t flame_follow_path(struct call_tree *tree, const u64_vector *path);

/* Lays the boxes out for the terminal, and returns the cursor's. The moves below need that first. */
const struct box *flame_show_cursor(struct flame *flame);

/* Down the widest calls, or towards the frame that is zoomed into. */
void flame_descend(struct flame *flame, int levels);
void flame_climb(struct flame *flame, int levels);
void flame_step_aside(struct flame *flame, const struct box *box, int direction);

/* A cursor that gets too narrow moves to the nearest caller that shows. */
void flame_zoom_out(struct flame *flame, bool fully);
