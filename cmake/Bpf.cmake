# How a BPF program gets into sear.

# sear_compile_bpf(OBJECT SOURCE CPU FLAG...)
function(sear_compile_bpf object source cpu)
  get_filename_component(folder ${object} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  sear_depfile_flags(depfile_flags ${object})
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${SEAR_CLANG} -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall $<$<BOOL:${SEAR_WERROR}>:-Werror>
            -D__${cpu}__ -I${PROJECT_SOURCE_DIR}/src -isystem ${PROJECT_SOURCE_DIR}/compat ${ARGN}
            ${depfile_flags} -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS)
endfunction()

# sear_embed_bpf(TARGET SYMBOL SOURCE): compiles a BPF program, and links its object file into TARGET as sear_embed() does.
function(sear_embed_bpf target symbol source)
  if(SEAR_PREBUILT)
    sear_embed(${target} ${symbol} ${SEAR_PREBUILT}/${CMAKE_SYSTEM_PROCESSOR}/${symbol}.o)
    return()
  endif()
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.o)
  sear_compile_bpf(${object} ${source} ${CMAKE_SYSTEM_PROCESSOR}
                   -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
  sear_embed(${target} ${symbol} ${object})

  # The registers and the numbers of system calls differ, and come from Debian's headers for cross builds.
  set(objects)
  foreach(cpu x86_64 aarch64)
    set(object ${PROJECT_BINARY_DIR}/prebuilt/${cpu}/${symbol}.o)
    sear_compile_bpf(${object} ${source} ${cpu} -isystem /usr/${cpu}-linux-gnu/include)
    list(APPEND objects ${object})
  endforeach()
  add_custom_target(prebuilt_${symbol} DEPENDS ${objects})
  add_dependencies(prebuilt prebuilt_${symbol})
endfunction()
