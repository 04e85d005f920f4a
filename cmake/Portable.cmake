# What `make portable` changes in the build. The target `portable` writes SEAR_PORTABLE_FILE: sear as one static
# executable. See docs/portable.md.
if(NOT SEAR_PORTABLE)
  return()
endif()
set(SEAR_PORTABLE_FILE ${PROJECT_BINARY_DIR}/sear-portable CACHE FILEPATH "Where the stripped executable goes")

target_compile_definitions(sear_settings INTERFACE SEAR_PORTABLE)
target_compile_options(sear_settings INTERFACE -fPIE -ffunction-sections -fdata-sections)

# Each library that was found gives way to its archive.
get_property(libraries GLOBAL PROPERTY SEAR_LIBRARIES)
foreach(library IN LISTS libraries)
  get_target_property(linked ${library} INTERFACE_LINK_LIBRARIES)
  if(linked)
    string(REPLACE "/libyajl.so" "/libyajl_s.so" linked "${linked}")
    string(REGEX REPLACE "(/lib[a-z0-9_]+)\\.so" "\\1.a" linked "${linked}")
    set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES "${linked}")
  endif()
endforeach()
find_library(SEAR_CAPSTONE_ARCHIVE libcapstone.a REQUIRED)
find_library(SEAR_ELF_ARCHIVE libelf.a REQUIRED)
find_library(SEAR_ZLIB_ARCHIVE libz.a REQUIRED)
find_library(SEAR_ZSTD_ARCHIVE libzstd.a REQUIRED)

# The target `sear` brings sear-http with it, which is never static.
get_target_property(sources sear SOURCES)
get_target_property(folder sear SOURCE_DIR)
list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
add_executable(sear-static ${sources} cmake/libelf_gap.c)
foreach(source IN LISTS sources)
  get_source_file_property(embedded ${source} TARGET_DIRECTORY sear OBJECT_DEPENDS)
  if(embedded)
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${embedded})
  endif()
endforeach()
target_link_libraries(sear-static PRIVATE sear_cli)
# The linker warns of each function that would load the machine's libraries, such as dlopen() and getpwuid().
target_link_options(sear-static PRIVATE -static-pie -Wl,--gc-sections,-z,now,--build-id
                    $<$<BOOL:${SEAR_WERROR}>:-Wl,--fatal-warnings>)
target_link_libraries(sear_base INTERFACE ${SEAR_CAPSTONE_ARCHIVE} ${SEAR_ELF_ARCHIVE} ${SEAR_ZLIB_ARCHIVE}
                                          ${SEAR_ZSTD_ARCHIVE})

# Capstone has a table of every CPU that it knows. With the entries of the others defined, their code stays out.
execute_process(COMMAND ${CMAKE_NM} --undefined-only ${SEAR_CAPSTONE_ARCHIVE} OUTPUT_VARIABLE wanted ERROR_QUIET)
string(REGEX MATCHALL "[A-Za-z0-9]+_global_init" cpus "${wanted}")
list(FILTER cpus EXCLUDE REGEX "^(X86|AArch64)_")
foreach(entry IN LISTS cpus)
  string(REPLACE _global_init _option option ${entry})
  target_link_options(sear-static PRIVATE -Wl,--defsym=${entry}=abort,--defsym=${option}=abort)
endforeach()

# The terminal needs neither the machine's locales nor its terminfo.
set(locale ${PROJECT_SOURCE_DIR}/src/tui/portable_locale.c)
set(terminfo ${PROJECT_SOURCE_DIR}/src/tui/portable.terminfo)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${locale} ${terminfo})
file(STRINGS ${locale} replaced REGEX "^REPLACES")
list(TRANSFORM replaced REPLACE "^[^,]*, ([a-z_]+),.*" "-Wl,--wrap=\\1,--undefined=__wrap_\\1")
target_link_options(sear-static PRIVATE ${replaced})

find_program(SEAR_TIC tic REQUIRED)
foreach(colours 8 256)
  string(REPLACE -8color "" name sear-ansi-${colours}color)
  execute_process(COMMAND ${SEAR_TIC} -I -r -0 -Q1 -e ${name} ${terminfo} OUTPUT_VARIABLE entry)
  if(NOT entry MATCHES "hex:[0-9A-F]+")
    message(FATAL_ERROR "tic cannot compile ${terminfo}")
  endif()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.hex CONTENT ${CMAKE_MATCH_0})
  sear_embed(sear-static embedded_terminfo_${colours} ${PROJECT_BINARY_DIR}/${name}.hex)
endforeach()

foreach(name runtime heap)
  set(stripped ${PROJECT_BINARY_DIR}/embedded-${name}.so)
  add_custom_command(OUTPUT ${stripped} COMMAND ${CMAKE_STRIP} --strip-debug -o ${stripped} $<TARGET_FILE:sear-${name}>
                     DEPENDS sear-${name} VERBATIM)
  sear_embed(sear-static embedded_${name}_library ${stripped})
endforeach()

add_custom_command(OUTPUT ${SEAR_PORTABLE_FILE}
  COMMAND ${CMAKE_STRIP} -o ${PROJECT_BINARY_DIR}/sear-stripped $<TARGET_FILE:sear-static>
  COMMAND ${CMAKE_COMMAND} -E rename ${PROJECT_BINARY_DIR}/sear-stripped ${SEAR_PORTABLE_FILE}
  DEPENDS sear-static VERBATIM)
add_custom_target(portable DEPENDS ${SEAR_PORTABLE_FILE})
