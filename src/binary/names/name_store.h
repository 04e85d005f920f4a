/* Where a resolver keeps its results. Nothing in it moves or changes until it is freed. */
#pragma once

#include "base/buffer.h"
#include "base/string_table.h"
#include "binary/names/frame.h"

struct name_store {
    struct arena arena;
    struct string_table texts;
    struct u64_map frames; /* by hash */
    struct buffer scratch;
};

void name_store_init(struct name_store *store);
void name_store_deinit(struct name_store *store);

/* Equal texts give one pointer; the empty text gives NULL. */
const char *name_store_text(struct name_store *store, struct slice text);

/* A new function, for the caller to complete. */
struct named_function *name_store_function(struct name_store *store, struct slice linkage_name, struct slice name);

/* The same for a symbol, which is folded and demangled. */
struct named_function *name_store_symbol(struct name_store *store, struct slice symbol);

/* Equal frames give one pointer. */
const struct named_frame *name_store_frame(struct name_store *store, struct named_frame frame);
