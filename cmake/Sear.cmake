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
if(SEAR_WITH_VIEWER)
  string(APPEND SEAR_LEFT_OUT "|/without_viewer_native\\.c$")
else()
  string(APPEND SEAR_LEFT_OUT "|/html_page_native\\.c$")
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

# sear_find_library(VARIABLE LIBRARY HEADER PACKAGE): as sear_look_for(), for what no build can go without.
function(sear_find_library variable library header package)
  set(lacks)
  sear_look_for(${variable} ${library} "${header}" ${package})
  if(lacks)
    list(GET header 0 header)
    message(FATAL_ERROR "sear needs ${header} and its library (on Debian: ${package}). `make setup` installs them.")
  endif()
endfunction()

# sear_find_header(VARIABLE HEADER PACKAGE): the same for a header whose library is not linked.
function(sear_find_header variable header package)
  find_path(${variable} ${header})
  if(NOT ${variable})
    message(FATAL_ERROR "sear needs ${header} (on Debian: ${package}). `make setup` installs it.")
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

# sear_depfile_flags(VARIABLE OBJECT): the flags with which clang writes OBJECT.d, for a custom command's DEPFILE.
function(sear_depfile_flags variable object)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_BINARY_DIR} ${object})
  set(flags -MD -MF ${name}.d)
  if(CMAKE_VERSION VERSION_LESS 3.20) # Ninja then reads the file as it is, from the top folder.
    file(RELATIVE_PATH name ${PROJECT_BINARY_DIR} ${object})
    list(APPEND flags -MT ${name})
  endif()
  set(${variable} ${flags} PARENT_SCOPE)
endfunction()
