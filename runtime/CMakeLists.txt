# What is preloaded into the target. It needs libc alone, and is never built with a sanitizer.
# preload/ is the connection to the recorder, timer/ stands on that, and hooks/ tells both what the program does.
# -O2: a thread's start function, and passing a call on, must be tail calls, or we would show in stacks.
# No fortifying and no stack protector: they need symbols that musl lacks, whose loader would then refuse the program.
# -z now: binding a symbol lazily takes more stack than a signal handler can count on.
add_library(sear_preloaded_settings INTERFACE)
target_include_directories(sear_preloaded_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(sear_preloaded_settings INTERFACE _GNU_SOURCE)
target_compile_options(sear_preloaded_settings INTERFACE ${SEAR_WARNINGS} -O2 -fPIC -fvisibility=hidden
                       -ftls-model=initial-exec -U_FORTIFY_SOURCE -fno-stack-protector -ffunction-sections)

file(GLOB sources CONFIGURE_DEPENDS *.c preload/*.c timer/*.c hooks/*.c)
add_library(sear_preloaded_objects OBJECT ${sources})
target_link_libraries(sear_preloaded_objects PRIVATE sear_preloaded_settings)

function(sear_preloaded_library name)
  add_library(${name} SHARED ${ARGN})
  target_link_options(${name} PRIVATE -Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs -Wl,--gc-sections)
  target_link_libraries(${name} PRIVATE sear_preloaded_objects sear_preloaded_settings Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

sear_preloaded_library(sear-runtime)
add_subdirectory(heap)
add_subdirectory(zones)
