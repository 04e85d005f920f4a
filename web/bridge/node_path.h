/* A call tree's node as the page names it: the ids of the functions from the root, between dots, with a thread's id
 * negated, as in "-2.14.9". The root is "". Unlike a node's id, this holds in every tree of the profile. */
#pragma once

#include "methods.h"

/* The node's last step. */
static inline int64_t node_path_step(const struct call_node *node)
{
    return node->thread ? -(int64_t)node->thread : node->function;
}

/* The node at `path`, expanding the way to it. If the tree lacks it: false, and the last node on the way. */
bool node_path_find(struct call_tree *tree, const char *path, uint32_t *node);

/* The node whose path the request has in `key`, or the last on the way to it. */
uint32_t node_path_nearest(struct call_tree *tree, const struct request *request, const char *key);

/* Replaces the content of `nodes` with the way to `node`, from below the root. */
void node_path_nodes(const struct call_tree *tree, uint32_t node, u32_vector *nodes);

void node_path_write(struct json *json, const char *key, const struct call_tree *tree, uint32_t node);
