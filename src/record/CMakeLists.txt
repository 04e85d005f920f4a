file(GLOB source_files CONFIGURE_DEPENDS sources/*/source.c)
list(FILTER source_files EXCLUDE REGEX ${SEAR_LEFT_OUT})
list(TRANSFORM source_files REPLACE ".*/(.*)/source\\.c" "SOURCE(\\1)")
list(JOIN source_files "\n" source_list)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/source_list.inc CONTENT "${source_list}\n")

sear_library(record)
if(NOT SEAR_WITH_BPF)
  return()
endif()

# NAME.bpf.c is linked in as NAME_bpf.
file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.bpf.c)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  sear_embed_bpf(sear_record ${name}_bpf ${program})
endforeach()

execute_process(COMMAND ${CMAKE_C_COMPILER} --sysroot=${CMAKE_SYSROOT}/ -E -dM -include asm/unistd.h -xc /dev/null
                OUTPUT_VARIABLE macros RESULT_VARIABLE failure)
if(failure)
  message(FATAL_ERROR "cannot list the system calls in asm/unistd.h")
endif()
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" syscalls "${macros}")
list(FILTER syscalls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
list(SORT syscalls)
list(TRANSFORM syscalls REPLACE "#define __NR_(.+)" "[__NR_\\1] = \"\\1\",")
list(JOIN syscalls "\n" syscalls)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/syscall_names.inc CONTENT "${syscalls}\n")
