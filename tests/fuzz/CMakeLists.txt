# The targets serve both libFuzzer, in `make fuzz`, and findings_test.c, in `make test`.
add_library(sear_fuzz_targets STATIC EXCLUDE_FROM_ALL
  targets.c profile_targets.c code_targets.c ring_targets.c text_targets.c jsonc_target.c remote_targets.c
  ${PROJECT_SOURCE_DIR}/src/cli/editors/jsonc.c)
target_include_directories(sear_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sear_fuzz_targets PUBLIC sear_remote)

# It links only with the flags of `make fuzz`.
add_executable(sear-fuzz EXCLUDE_FROM_ALL main.c)
target_link_libraries(sear-fuzz PRIVATE sear_fuzz_targets)
target_link_options(sear-fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(sear-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
