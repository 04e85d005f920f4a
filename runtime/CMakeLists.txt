# What is preloaded into the target. It needs libc alone, and is never built with a sanitizer.
# preload/ is the connection to the recorder, timer/ stands on that, and hooks/ tells both what the program does.
# -O2: a thread's start function, and passing a call on, must be tail calls, or we would show in stacks.
# No fortifying and no stack protector: they need symbols that some C libraries lack, whose loader would then refuse the program.
# -z now: binding a symbol lazily takes more stack than a signal handler can count on.
add_library(sear_preloaded_settings INTERFACE)
target_include_directories(sear_preloaded_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(sear_preloaded_settings INTERFACE _GNU_SOURCE)
target_compile_options(sear_preloaded_settings INTERFACE ${SEAR_WARNINGS} -O2 -fPIC -fvisibility=hidden
                       -ftls-model=initial-exec -U_FORTIFY_SOURCE -fno-stack-protector -ffunction-sections)

file(GLOB sources CONFIGURE_DEPENDS *.c preload/*.c timer/*.c hooks/*.c frail/*.c)
list(APPEND sources ${PROJECT_SOURCE_DIR}/src/unwind/x86_64/instruction.c)
add_library(sear_preloaded_objects OBJECT ${sources})
target_link_libraries(sear_preloaded_objects PRIVATE sear_preloaded_settings)

# They load with any glibc from 2.17 on and with musl: see preload/libc.h. Linking with the real libc would tie each symbol
# to its version here, so an empty library of that name stands in. tests/portable shows that none is missing.
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/empty.c CONTENT "typedef int nothing;\n")
add_library(sear_empty_libc SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_options(sear_empty_libc PRIVATE -nostdlib -Wl,-soname,libc.so.6)
set_target_properties(sear_empty_libc PROPERTIES NO_SONAME ON)

# Some distributions pack relocations by default, in a form that older loaders skip.
include(CheckLinkerFlag)
check_linker_flag(C "-Wl,--fatal-warnings,-z,nopack-relative-relocs" SEAR_CAN_UNPACK_RELOCATIONS)

function(sear_preloaded_library name)
  add_library(${name} SHARED ${ARGN})
  target_link_options(${name} PRIVATE -nodefaultlibs -Wl,-z,now,-z,nodelete,-z,undefs,--gc-sections,--build-id
                      $<$<BOOL:${SEAR_CAN_UNPACK_RELOCATIONS}>:-Wl,-z,nopack-relative-relocs>)
  target_link_libraries(${name} PRIVATE sear_preloaded_objects sear_preloaded_settings -Wl,--no-as-needed sear_empty_libc gcc)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} SKIP_BUILD_RPATH ON)
endfunction()

sear_preloaded_library(sear-runtime)
add_subdirectory(heap)
add_subdirectory(zones)
