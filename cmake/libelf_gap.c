/* The static libelf of elfutils 0.192, which Debian 13 has, calls these two and lacks them. They set up and free a tree
 * that starts as zeros, and that only elf_getdata_rawchunk() fills. libbpf does not call that, and it would not link.
 */
void eu_search_tree_init(void *tree);
void eu_search_tree_fini(void *tree, void (*free_node)(void *node));

__attribute__((weak)) void eu_search_tree_init(__attribute__((unused)) void *tree)
{
}

__attribute__((weak)) void eu_search_tree_fini(__attribute__((unused)) void *tree,
                                               __attribute__((unused)) void (*free_node)(void *node))
{
}
