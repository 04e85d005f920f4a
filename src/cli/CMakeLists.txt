file(GLOB command_files CONFIGURE_DEPENDS commands/*.c ${PROJECT_SOURCE_DIR}/src/options/services/*.c)
list(FILTER command_files EXCLUDE REGEX "/(bare|settings)\\.c$|${SEAR_LEFT_OUT}")
list(TRANSFORM command_files REPLACE ".*/(.*)\\.c" "COMMAND(\\1)")
list(SORT command_files)
list(JOIN command_files "\n" command_list)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/command_list.inc CONTENT "${command_list}\n")

sear_library(cli)

add_executable(sear main.c)
target_link_libraries(sear PRIVATE sear_cli)
set_target_properties(sear PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(sear sear-heap sear-runtime)
