sear_library(linux)
# Whether a program can load the preloaded library is asked here as it is in the target.
target_sources(sear_linux PRIVATE ${PROJECT_SOURCE_DIR}/runtime/loadable.c ${PROJECT_SOURCE_DIR}/runtime/calls.c
                                  ${PROJECT_SOURCE_DIR}/runtime/frail/frail.c)
if(SEAR_WITH_BPF)
  target_link_libraries(sear_linux PUBLIC ${LIBBPF})
  sear_embed_bpf(sear_linux kernel_names_bpf bpf/kernel_names.bpf.c)
endif()
