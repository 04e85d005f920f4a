# Preloaded by --heap in place of libsear-runtime.so, all of which it has too. It has its own copy of the unwinder, and
# of what that needs from src/base.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE unwinder CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/unwind/*.c)
set(base arena hash id_index u64_map vector)
list(TRANSFORM base REPLACE ".+" ${PROJECT_SOURCE_DIR}/src/base/\\0.c)
sear_preloaded_library(sear-heap ${sources} ${unwinder} ${base})
target_include_directories(sear-heap PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(sear-heap PRIVATE -fno-omit-frame-pointer)
