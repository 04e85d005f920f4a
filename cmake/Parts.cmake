# The parts that a build can go without. Each has an option SEAR_WITH_PART, which after this file is ON or OFF.

# sear_part(PART WHAT): declares the option. A portable file leaves nothing out unasked.
function(sear_part part what)
  set(default AUTO)
  if(SEAR_PORTABLE)
    set(default ON)
  endif()
  set(SEAR_WITH_${part} ${default} CACHE STRING "Build ${what}: ON, OFF, or AUTO for where its needs are met")
  if(NOT SEAR_WITH_${part})
    return()
  endif()

  # Each of these files lists in `lacks` what it does not find, and keeps what it finds in the cache.
  set(lacks)
  string(TOLOWER ${part} name)
  include(${PROJECT_SOURCE_DIR}/cmake/needs/${name}.cmake)
  list(JOIN lacks "; " lacks)
  if(NOT lacks)
    set(SEAR_WITH_${part} ON PARENT_SCOPE)
  elseif(SEAR_WITH_${part} STREQUAL AUTO)
    message(NOTICE "sear: leaving out ${what}, for lack of ${lacks}")
    file(APPEND ${PROJECT_BINARY_DIR}/left-out.txt "${part}\n")
    set(SEAR_WITH_${part} OFF PARENT_SCOPE)
  else()
    message(FATAL_ERROR "sear cannot build ${what}, for lack of ${lacks}. See docs/installing.md.")
  endif()
endfunction()

# sear_look_for(VARIABLE LIBRARY HEADER PACKAGE): finds a library, or adds its Debian package to `lacks`. HEADER may be a
# list of the places where systems keep it.
function(sear_look_for variable library header package)
  find_library(${variable} ${library})
  find_path(${variable}_INCLUDE NAMES ${header})
  if(NOT ${variable} OR NOT ${variable}_INCLUDE)
    set(lacks ${lacks} ${package} PARENT_SCOPE)
  endif()
endfunction()

# sear_try_clang(VARIABLE CODE FLAG...): whether clang builds that code.
function(sear_try_clang variable code)
  set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/probe)
  file(WRITE ${probe}.c "${code}\n")
  execute_process(COMMAND ${SEAR_CLANG} ${probe}.c -o ${probe} ${ARGN} RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  string(COMPARE EQUAL "${status}" 0 works)
  set(${variable} ${works} PARENT_SCOPE)
endfunction()

if(EXISTS ${PROJECT_SOURCE_DIR}/prebuilt)
  set(SEAR_PREBUILT ${PROJECT_SOURCE_DIR}/prebuilt CACHE PATH "The viewer and the BPF programs, or OFF to build them")
endif()
if(SEAR_PREBUILT)
  execute_process(COMMAND sha256sum --check --quiet ${SEAR_PREBUILT}/sources WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE changed ERROR_QUIET)
  if(changed MATCHES "^[^:]+")
    message(WARNING "The prebuilt viewer and BPF programs lack the changes to ${CMAKE_MATCH_0}. "
                    "-DSEAR_PREBUILT=OFF builds them anew.")
  endif()
else()
  find_program(SEAR_CLANG clang)
endif()

# While this file exists, `make setup` has the build look again.
file(REMOVE ${PROJECT_BINARY_DIR}/left-out.txt)
sear_part(BPF "the bpf engine and sear trace")
sear_part(SERVER "the server, the agent and their clients")
sear_part(VIEWER "the viewer (pages will hold the SVG flame graph)")
