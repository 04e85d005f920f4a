if(SEAR_PREBUILT)
  return()
endif()

# Sets SEAR_WASI to the flags with which clang finds wasi-libc. Few builds of clang know where that is, and the
# target has had two names.
function(find_wasi)
  foreach(root $ENV{WASI_SYSROOT} "" /usr/wasm32-wasi /usr/share/wasi-sysroot /usr)
    foreach(target wasm32-wasip1 wasm32-wasi)
      set(flags --target=${target})
      if(root)
        list(APPEND flags --sysroot=${root})
      endif()
      sear_try_clang(links "#include <stdlib.h>\nvoid *get(void) { return malloc(1); }"
                     ${flags} -mexec-model=reactor -nodefaultlibs -lc -Wl,--export=get)
      if(links)
        set(SEAR_WASI "${flags}" CACHE STRING "The flags with which clang finds wasi-libc" FORCE)
        return()
      endif()
    endforeach()
  endforeach()
endfunction()

if(NOT SEAR_WASI)
  find_wasi()
endif()
if(NOT SEAR_WASI)
  list(APPEND lacks "clang with lld and wasi-libc")
endif()

find_program(NODE node)
execute_process(COMMAND ${NODE} -p process.versions.node OUTPUT_VARIABLE version ERROR_QUIET)
find_program(NPM NAMES npm corepack apt-get) # web/tools/npm.sh can use any of them.
if(NOT version VERSION_GREATER_EQUAL 12.20)
  list(APPEND lacks "Node.js 12.20 or later")
elseif(NOT NPM)
  list(APPEND lacks npm)
endif()
