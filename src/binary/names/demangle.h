/* Display names: demangled and fully qualified, with template arguments, and without return type, parameter list, ABI
 * tags, clone suffix or symbol version. C++ (Itanium) and Rust (legacy and v0) are demangled; other names, such as C's
 * and Go's, pass through. Any thread may call these. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* Whether `symbol` starts as a mangled name does. */
bool symbol_is_mangled(struct slice symbol);

/* `symbol` without its version ("@@GLIBC_2.2.5") and clone suffixes (".cold", ".constprop.0", ".llvm.123"). "@plt"
 * stays. */
struct slice symbol_linkage_name(struct slice symbol);

/* Appends the display name of `symbol`, which may be mangled, plain, or demangled already by another tool:
 * "_ZN1a1fIiEEvT_.cold" and "void a::f<int>(int) [clone .cold]" both give "a::f<int>". Text that is no function's
 * name, such as "[unknown]" or "work (app.py:12)", is left as it is. */
void symbol_display_name(struct slice symbol, struct buffer *out);

/* Interns the function that `symbol`, in any of those forms, names. A demangled signature serves as the linkage name,
 * so that overloads still differ. `details` gives the module, file, line and flags. */
function_id profile_intern_symbol_function(struct profile *profile, struct slice symbol, struct function details);
