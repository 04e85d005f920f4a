# The two pages that sear embeds: the viewer, and the server's.
set(here ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB bridge_sources CONFIGURE_DEPENDS bridge/*.c)
add_library(sear_page STATIC)

set(pages ${here})
if(NOT SEAR_WITH_VIEWER)
  set(pages ${here}/plain)
  include(plain/pages.cmake)
elseif(SEAR_PREBUILT)
  set(pages ${SEAR_PREBUILT})
else()
  include(viewer.cmake)
endif()
sear_embed(sear_page viewer_page ${pages}/page.html)
sear_embed(sear_page server_page ${pages}/server.html)
target_link_libraries(sear_render PUBLIC sear_page)

# For the type checker: see package.json.
add_executable(view_types EXCLUDE_FROM_ALL tools/view_types.c)
target_link_libraries(view_types PRIVATE sear_render)

# Never built: it gives clang-tidy and editors the bridge's compile commands.
add_library(sear_bridge OBJECT EXCLUDE_FROM_ALL ${bridge_sources})
target_link_libraries(sear_bridge PRIVATE sear_settings)
