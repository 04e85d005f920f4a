# `make install` and `make deb`. libsear has its rules in runtime/zones. An installation may be moved as a whole.
include(GNUInstallDirs)
if(POLICY CMP0177)
  cmake_policy(SET CMP0177 NEW) # bin/../lib may be written as lib.
endif()

install(TARGETS sear sear-http)
install(TARGETS sear-runtime sear-heap LIBRARY DESTINATION ${CMAKE_INSTALL_BINDIR}/../lib/sear)
# What `make portable` has built, for --ssh to send.
set(portable_folder ${CMAKE_INSTALL_BINDIR}/../lib/sear/portable)
install(PROGRAMS ${PROJECT_BINARY_DIR}/portable-aarch64/sear DESTINATION ${portable_folder} RENAME sear-aarch64 OPTIONAL)
install(PROGRAMS ${PROJECT_BINARY_DIR}/portable/sear DESTINATION ${portable_folder}
        RENAME sear-${CMAKE_HOST_SYSTEM_PROCESSOR} OPTIONAL)
install(FILES README.md CHANGELOG.md LICENSE NOTICES TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(SEAR_WITH_SERVER)
  install(DIRECTORY packaging TYPE DOC)
endif()

# sear writes these itself, which a cross build cannot have it do.
if(NOT CMAKE_CROSSCOMPILING)
  set(share ${PROJECT_BINARY_DIR}/share)
  add_custom_command(OUTPUT ${share}/stamp
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${share}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${share}/man ${share}/bash-completion/completions
            ${share}/zsh/vendor-completions ${share}/fish/vendor_completions.d
    COMMAND sear manual ${share}/man/man1
    COMMAND sear completion bash > ${share}/bash-completion/completions/sear
    COMMAND sear completion zsh > ${share}/zsh/vendor-completions/_sear
    COMMAND sear completion fish > ${share}/fish/vendor_completions.d/sear.fish
    COMMAND ${CMAKE_COMMAND} -E touch ${share}/stamp
    DEPENDS sear COMMENT "Writing the man pages and completions")
  add_custom_target(manual ALL DEPENDS ${share}/stamp)
  install(DIRECTORY ${share}/bash-completion ${share}/fish TYPE DATA)
  install(DIRECTORY ${share}/man/ TYPE MAN)
  # Debian's zsh looks in the first under /usr, and every zsh in the second under /usr/local.
  install(DIRECTORY ${share}/zsh TYPE DATA)
  install(FILES ${share}/zsh/vendor-completions/_sear DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sear project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler for native programs, on the CPU and off it")
set(CPACK_STRIP_FILES bin/sear bin/sear-http)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "sear says where a program's time goes, with whole call stacks from an ordinary\noptimized build.")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# sear loads it only when it needs it, so the scan for libraries does not see it.
file(STRINGS ${CAPSTONE_HEADERS}/capstone/capstone.h capstone REGEX "^#define CS_API_MAJOR ")
string(REPLACE "#define CS_API_MAJOR " libcapstone CPACK_DEBIAN_PACKAGE_DEPENDS "${capstone}")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, libdebuginfod1, xdg-utils")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
