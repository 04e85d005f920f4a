cmake_minimum_required(VERSION 3.18...3.22)
project(sear VERSION 0.1.0 LANGUAGES C)

option(SEAR_WERROR "Treat warnings as errors" OFF)
option(SEAR_TESTS "Build the tests, if cmocka is installed" ON)
option(SEAR_PORTABLE "Build one static executable, as `make portable` does" OFF)
set(SEAR_SANITIZE "" CACHE STRING "Sanitizers for sear itself, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(SYSTEM compat)
add_custom_target(prebuilt) # What `make dist` adds to the sources.

include(cmake/Parts.cmake)
include(cmake/Sear.cmake)
include(cmake/Bpf.cmake)
find_package(Threads REQUIRED)
sear_embed_portably(web/svg/flame.js flame_script.inc)

# scripts/folders.txt lists the folders from the bottom up.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/folders.txt)
file(STRINGS scripts/folders.txt lines REGEX "^[a-z]")
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} */CMakeLists.txt src/*/CMakeLists.txt)
foreach(line IN LISTS lines ITEMS web examples bench)
  get_property(SEAR_BELOW GLOBAL PROPERTY SEAR_LIBRARIES)
  string(REPLACE " " ";" folders ${line})
  foreach(folder IN LISTS folders)
    if("${folder}/CMakeLists.txt" IN_LIST parts)
      add_subdirectory(${folder})
    endif()
  endforeach()
endforeach()

include(cmake/Portable.cmake)
include(cmake/Install.cmake)

if(SEAR_TESTS)
  add_subdirectory(tests/fuzz)
endif()
if(SEAR_TESTS AND SEAR_WITH_SERVER AND SEAR_WITH_BPF AND SEAR_WITH_VIEWER)
  enable_testing()
  add_subdirectory(tests)
endif()
