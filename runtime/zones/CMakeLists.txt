# libsear, which programs link for zones. It needs libc alone, and is never built with a sanitizer.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(libsear_objects OBJECT ${sources} ../calls.c ../shared_file.c)
target_include_directories(libsear_objects PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(libsear_objects PRIVATE _GNU_SOURCE)
target_compile_options(libsear_objects PRIVATE ${SEAR_WARNINGS} -O2 -fPIC -fno-lto -fvisibility=hidden
                                               -ftls-model=initial-exec)

# One object with only the interface global, so that no name of ours meets one of the program's.
set(object ${CMAKE_CURRENT_BINARY_DIR}/libsear.o)
add_custom_command(OUTPUT ${object}
  COMMAND ${CMAKE_LINKER} -r $<TARGET_OBJECTS:libsear_objects> -o ${object}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${object}
  DEPENDS libsear_objects $<TARGET_OBJECTS:libsear_objects> COMMAND_EXPAND_LISTS VERBATIM)
add_library(libsear_static STATIC ${object})
add_library(libsear SHARED $<TARGET_OBJECTS:libsear_objects>)
target_link_options(libsear PRIVATE -Wl,-z,now -Wl,-z,nodelete)
set_target_properties(libsear PROPERTIES EXPORT_NAME sear SOVERSION 1)
set_target_properties(libsear_static PROPERTIES EXPORT_NAME static)
foreach(library libsear libsear_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME sear LINKER_LANGUAGE C
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE -pthread)
endforeach()

# The package files, for the build folder and for an installation, which may be moved.
function(write_pkg_config path pc_libdir pc_includedir pc_rpath)
  configure_file(sear.pc.in ${path} @ONLY)
endfunction()
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
write_pkg_config(${PROJECT_BINARY_DIR}/sear.pc ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/include " -Wl,-rpath,\${libdir}")
write_pkg_config(sear.pc "\${pcfiledir}/.." "\${libdir}/${include_from_lib}" "")
write_basic_package_version_file(${PROJECT_BINARY_DIR}/sear-config-version.cmake COMPATIBILITY AnyNewerVersion)
export(TARGETS libsear libsear_static NAMESPACE sear:: FILE ${PROJECT_BINARY_DIR}/sear-config.cmake)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sear)
install(TARGETS libsear libsear_static EXPORT sear-config LIBRARY COMPONENT libsear ARCHIVE COMPONENT libsear)
install(EXPORT sear-config NAMESPACE sear:: DESTINATION ${package_folder} COMPONENT libsear)
install(FILES ${PROJECT_BINARY_DIR}/sear-config-version.cmake DESTINATION ${package_folder} COMPONENT libsear)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sear.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT libsear)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/sear TYPE INCLUDE COMPONENT libsear)
