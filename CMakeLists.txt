cmake_minimum_required(VERSION 3.22)
project(sear VERSION 0.1.0 LANGUAGES C)

option(SEAR_WERROR "Treat warnings as errors" OFF)
option(SEAR_TESTS "Build the tests, if cmocka is installed" ON)
option(SEAR_WITH_SERVER "Build the server, the agent and their clients" ON)
option(SEAR_WITH_BPF "Build the bpf engine and sear trace" ON)
set(SEAR_SANITIZE "" CACHE STRING "Sanitizers for sear itself, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Sear.cmake)
find_package(Threads REQUIRED)
sear_embed_portably(web/svg/flame.js flame_script.inc)

# scripts/folders.txt lists the folders from the bottom up.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/folders.txt)
file(STRINGS scripts/folders.txt folders REGEX "^[a-z]")
string(REPLACE " " ";" folders "${folders}")
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} */CMakeLists.txt src/*/CMakeLists.txt)
if(SEAR_SANITIZE MATCHES "fuzzer-no-link")
  list(REMOVE_ITEM parts web/CMakeLists.txt) # No fuzz target writes a page, and the viewer is slow to build.
endif()
foreach(folder IN LISTS folders ITEMS web examples bench)
  if("${folder}/CMakeLists.txt" IN_LIST parts)
    add_subdirectory(${folder})
  endif()
endforeach()

include(cmake/Install.cmake)

if(SEAR_TESTS)
  add_subdirectory(tests/fuzz)
endif()
if(SEAR_TESTS AND SEAR_WITH_SERVER AND SEAR_WITH_BPF)
  enable_testing()
  add_subdirectory(tests)
endif()
