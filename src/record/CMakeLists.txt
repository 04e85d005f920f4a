sear_library(record)
if(NOT SEAR_WITH_BPF)
  return()
endif()

sear_embed_bpf(sear_record sampler_bpf engines/bpf/sampler.bpf.c)
sear_embed_bpf(sear_record wait_probe_bpf engines/bpf/wait_probe.bpf.c)

sear_embed_bpf(sear_record tracer_bpf sources/trace/tracer.bpf.c)
execute_process(COMMAND ${CMAKE_C_COMPILER} --sysroot=${CMAKE_SYSROOT}/ -E -dM -include asm/unistd.h -xc /dev/null
                OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" syscalls "${macros}")
list(FILTER syscalls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
list(SORT syscalls)
list(TRANSFORM syscalls REPLACE "#define __NR_(.+)" "[__NR_\\1] = \"\\1\",")
list(JOIN syscalls "\n" syscalls)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/syscall_names.inc CONTENT "${syscalls}\n")
