/* Frames from the names that other tools wrote. Each distinct name is demangled once. */
#pragma once

#include "formats/import/importer.h"

enum name_style {
    /* A symbol of native code, mangled or not. It is displayed as sear displays its own: demangled, without return
     * type, parameters, clone suffix or Rust hash. The whole of it stays as the linkage name, so overloads differ. */
    NAME_NATIVE,
    /* Any text, such as "run (app.py:12)". Kept as it is, unless all of it is a mangled name. */
    NAME_AS_WRITTEN,
};

/* Only `name` is needed. */
struct foreign_frame {
    struct slice name; /* empty for code without a symbol */
    enum name_style style;
    module_id module;
    uint64_t address;
    struct slice file;
    uint32_t line;
};

/* By path or file name, with '/' or '\' between folders. An empty one gives 0. */
module_id import_module(struct import *import, struct slice path);

/* `file` and `line` tell where it is defined, and may be empty and 0. An empty name gives [unknown]. */
function_id import_function(struct import *import, module_id module, struct slice name, enum name_style style,
                            struct slice file, uint32_t line);

/* Links of an inline chain, for profile_intern_location(): one, or several for "OUTER->INNER", as Java's agents write
 * inlined calls. `inlined_into` is 0 for the outermost. Returns the innermost. */
symbol_id import_arrow_chain(struct import *import, struct foreign_frame frame, symbol_id inlined_into);

/* A frame that is not inlined. Without a name it is MODULE+0xADDRESS, and can be named later. [truncated] and its like
 * become synthetic frames again. */
location_id import_frame(struct import *import, struct foreign_frame frame);

/* An address in no known module, which is its own name. */
location_id import_bare_address(struct import *import, uint64_t address);

/* Adds the next frame outwards to `import->frames`. Fails past LIMIT_STACK_DEPTH, and gives the line. */
struct error *import_push_caller(struct import *import, location_id caller) MUST_CHECK;

/* The stack of those frames below `outer`. They are forgotten. */
stack_id import_take_stack(struct import *import, stack_id outer);

/* 0 for a thread of which nothing is known. */
static inline thread_id import_known_thread(struct profile *profile, struct thread thread)
{
    return thread.pid || thread.tid || thread.name || thread.process_name ? profile_intern_thread(profile, thread) : 0;
}

/* The same for a thread that stands for its process too. */
thread_id import_thread(struct import *import, struct slice name, uint32_t pid, uint32_t tid);
