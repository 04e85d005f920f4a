# Preloaded by --heap in place of libsear-runtime.so, all of which it has too. It has its own copy of the unwinder,
# for this CPU alone, and of what that needs from src/base.
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(unwind ${PROJECT_SOURCE_DIR}/src/unwind)
file(GLOB unwinder CONFIGURE_DEPENDS ${unwind}/*.c ${unwind}/${CMAKE_SYSTEM_PROCESSOR}/*.c)
list(REMOVE_ITEM unwinder ${unwind}/cpu.c ${unwind}/x86_64/instruction.c)
# These run once for an address that has no table, and their result is kept.
set(seldom ${unwinder})
list(FILTER seldom INCLUDE REGEX "/(path_search|follow)\\.c$")
set_source_files_properties(${seldom} PROPERTIES COMPILE_OPTIONS -Os)
set(base arena hash id_index u64_map vector)
list(TRANSFORM base REPLACE ".+" ${PROJECT_SOURCE_DIR}/src/base/\\0.c)
sear_preloaded_library(sear-heap ${sources} ${unwinder} ${base})
target_compile_options(sear-heap PRIVATE -fno-omit-frame-pointer)
