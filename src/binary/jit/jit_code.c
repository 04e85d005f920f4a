#include "binary/jit/jit_code.h"

#include "binary/names/demangle.h"

enum { BLOCK_BITS = 14, MAX_PIECE_SIZE = 64 << 20, MAX_LINKS = 16 << 20 };

void jit_code_init(struct jit_code *code)
{
    *code = (struct jit_code){.pieces.count = 0};
    name_store_init(&code->store);
}

void jit_code_deinit(struct jit_code *code)
{
    name_store_deinit(&code->store);
    vector_deinit(&code->pieces);
    vector_deinit(&code->lines);
    u64_map_deinit(&code->blocks);
    vector_deinit(&code->links);
    u64_map_deinit(&code->functions);
}

void jit_code_add(struct jit_code *code, struct jit_piece piece)
{
    if (!piece.name || !piece.size || piece.size > MAX_PIECE_SIZE || piece.start > UINT64_MAX - piece.size ||
        code->links.count > MAX_LINKS)
        return;
    vector_push(&code->pieces, piece);
    for (uint64_t block = piece.start >> BLOCK_BITS; block <= (piece.start + piece.size - 1) >> BLOCK_BITS; block++) {
        struct u64_entry *head = u64_map_insert(&code->blocks, block);
        vector_push(&code->links, (struct jit_link){(uint32_t)code->pieces.count, (uint32_t)head->value});
        head->value = code->links.count;
    }
}

struct jit_piece *jit_code_find(struct jit_code *code, uint64_t address, int64_t time_ns)
{
    /* A dump knows best. Code may run a moment before a map lists it, so a map's oldest entry is better than none. */
    struct jit_piece *listed = NULL, *oldest_listed = NULL;
    const struct u64_entry *head = u64_map_find(&code->blocks, address >> BLOCK_BITS);
    for (uint64_t link = head ? head->value : 0; link; link = code->links.items[link - 1].next) {
        struct jit_piece *piece = &code->pieces.items[code->links.items[link - 1].piece - 1];
        if (address - piece->start >= piece->size)
            continue;
        if (piece->is_timed && piece->since_ns <= time_ns)
            return piece;
        if (!piece->is_timed)
            oldest_listed = piece;
        if (!piece->is_timed && !listed && piece->since_ns <= time_ns)
            listed = piece;
    }
    return listed ? listed : oldest_listed;
}

static const struct named_function *function_named(struct jit_code *code, const char *text)
{
    struct u64_entry *known = u64_map_insert(&code->functions, (uintptr_t)text);
    struct slice name = slice_from_string(text);
    if (!known->pointer)
        known->pointer = symbol_is_mangled(name) ? name_store_symbol(&code->store, name)
                                                 : name_store_function(&code->store, name, name);
    return known->pointer;
}

const struct named_frame *jit_code_frame(struct jit_code *code, struct jit_piece *piece, uint64_t address)
{
    if (!piece->function)
        piece->function = function_named(code, piece->name);
    struct named_frame frame = {.function = piece->function};
    for (uint32_t i = 0; i < piece->line_count; i++) {
        const struct jit_line *line = &code->lines.items[piece->first_line + i];
        if (line->offset <= address - piece->start) {
            frame.file = line->file;
            frame.line = line->line;
        }
    }
    return name_store_frame(&code->store, frame);
}
