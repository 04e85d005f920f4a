# How each folder of src/ becomes a library.

set(SEAR_WARNINGS -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat-security
                  -Wno-missing-field-initializers)
if(SEAR_WERROR)
  list(APPEND SEAR_WARNINGS -Werror)
endif()

# The settings of sear itself. Code that runs inside a target takes SEAR_WARNINGS alone, and no sanitizer.
add_library(sear_settings INTERFACE)
target_include_directories(sear_settings INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include
                                                   ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(sear_settings INTERFACE _GNU_SOURCE SEAR_VERSION="${PROJECT_VERSION}")
target_compile_options(sear_settings INTERFACE ${SEAR_WARNINGS} $<$<C_COMPILER_ID:Clang>:-gdwarf-4>)
if(SEAR_SANITIZE)
  target_compile_options(sear_settings INTERFACE -fsanitize=${SEAR_SANITIZE} -fno-sanitize-recover=all
                                                 -fno-omit-frame-pointer)
  target_link_options(sear_settings INTERFACE -fsanitize=${SEAR_SANITIZE})
endif()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)

# Every library so far.
define_property(GLOBAL PROPERTY SEAR_LIBRARIES BRIEF_DOCS "sear's libraries" FULL_DOCS "From the top down")

# The sources that an option leaves out, as a regular expression. A file named without_X.c stands in for them.
set(SEAR_LEFT_OUT "/main\\.c$|\\.bpf\\.c$")
if(SEAR_WITH_BPF)
  string(APPEND SEAR_LEFT_OUT "|/without_bpf\\.c$")
else()
  string(APPEND SEAR_LEFT_OUT "|/src/.*/(bpf|trace)/|/commands/trace\\.c$")
endif()
if(NOT SEAR_WITH_SERVER)
  string(APPEND SEAR_LEFT_OUT "|/src/options/services/")
endif()

# sear_library(NAME [DEPENDENCY...]): every .c file in and below this folder, but those left out, as the library sear_NAME.
# It links SEAR_BELOW: the libraries of the earlier lines of scripts/folders.txt, unless the folder sets fewer.
function(sear_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX ${SEAR_LEFT_OUT})
  add_library(sear_${name} STATIC ${sources})
  target_link_libraries(sear_${name} PUBLIC sear_settings ${SEAR_BELOW} ${ARGN})
  get_property(earlier GLOBAL PROPERTY SEAR_LIBRARIES)
  set_property(GLOBAL PROPERTY SEAR_LIBRARIES sear_${name} ${earlier})
endfunction()

# sear_find_library(VARIABLE LIBRARY HEADER PACKAGE): finds a dependency, or says which Debian package has it.
function(sear_find_library variable library header package)
  find_library(${variable} ${library})
  find_path(${variable}_INCLUDE ${header})
  if(NOT ${variable} OR NOT ${variable}_INCLUDE)
    message(FATAL_ERROR "sear needs ${header} and its library (on Debian: ${package}). `make setup` installs them.")
  endif()
endfunction()

# sear_embed(TARGET SYMBOL FILE): links FILE into TARGET as `const char SYMBOL[]`, followed by a NUL, and
# `const size_t SYMBOL_size`.
function(sear_embed target symbol file)
  get_filename_component(file ${file} ABSOLUTE)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embed.c.in ${source} @ONLY)
  set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${source})
endfunction()

# sear_embed_portably(FILE NAME): writes generated/NAME, the bytes of FILE as an initializer. For small files in code
# that also compiles to WebAssembly, where sear_embed() does not work.
function(sear_embed_portably file name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name} CONTENT "${bytes}\n")
endfunction()

# sear_embed_bpf(TARGET SYMBOL SOURCE): compiles a BPF program, and links its object file into TARGET as sear_embed() does.
function(sear_embed_bpf target symbol source)
  find_program(SEAR_CLANG NAMES clang clang-14 REQUIRED)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${SEAR_CLANG} -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall $<$<BOOL:${SEAR_WERROR}>:-Werror>
            -D__${CMAKE_SYSTEM_PROCESSOR}__ -I${PROJECT_SOURCE_DIR}/src
            -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS)
  sear_embed(${target} ${symbol} ${object})
endfunction()
