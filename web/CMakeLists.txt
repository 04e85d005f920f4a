# The viewer: the engine as WebAssembly, bundled with the TypeScript into one page that sear embeds.

find_program(WASM_CC NAMES clang clang-14)
find_program(NODE node)
find_program(NPM npm)
if(NOT WASM_CC OR NOT NODE OR NOT NPM)
  message(FATAL_ERROR "sear's viewer needs clang, Node.js and npm. `make setup` installs them.")
endif()
set(here ${CMAKE_CURRENT_BINARY_DIR})

# The module must not see the rest of the system's headers.
file(MAKE_DIRECTORY ${here}/include)
file(CREATE_LINK ${XXHASH_INCLUDE}/xxhash.h ${here}/include/xxhash.h SYMBOLIC)

# clang 14 takes a scope guard for an unused variable.
set(wasm_target --target=wasm32-wasi -mbulk-memory -mnontrapping-fptoint -msign-ext)
set(wasm_flags ${wasm_target} -std=gnu11 -O2 ${SEAR_WARNINGS} -Wno-unused-variable -D_GNU_SOURCE
               "-DSEAR_VERSION=\"${PROJECT_VERSION}\""
               -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/generated
               -isystem ${here}/include)

file(GLOB bridge_sources CONFIGURE_DEPENDS bridge/*.c)
set(wasm_sources ${bridge_sources})
foreach(folder base profile query views render)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "_native\\.c$")
  list(APPEND wasm_sources ${sources})
endforeach()

set(objects)
foreach(source IN LISTS wasm_sources)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
  string(REPLACE "/" "." object ${name}.o)
  set(object objects/${object})
  # The module is in every page, so code outside the hot loops is built for size.
  set(level)
  if(name MATCHES "^(web/bridge|src/views|src/render|src/query/causes|src/query/findings)/|/(error|candidates|selection|command_line)\\.c$")
    set(level -Oz)
  endif()
  # It must run in this folder: CMake reads a depfile's relative paths, which ccache writes, from here.
  add_custom_command(OUTPUT ${here}/${object}
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${WASM_CC} ${wasm_flags} ${level} -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source} DEPFILE ${here}/${object}.d
    COMMENT "Building ${name} for WebAssembly" VERBATIM)
  list(APPEND objects ${here}/${object})
endforeach()
file(MAKE_DIRECTORY ${here}/objects)

# With the stack first, its overflow traps instead of overwriting data.
set(exports input expect_rows expect_spans feed restart end add_run ask output output_size)
list(TRANSFORM exports PREPEND -Wl,--export=bridge_)
add_custom_command(OUTPUT ${here}/engine.wasm
  COMMAND ${WASM_CC} ${wasm_target} -mexec-model=reactor ${objects} ${exports} -o ${here}/engine.wasm
          -Wl,--stack-first,-z,stack-size=1048576,--max-memory=4294967296,--strip-all
  DEPENDS ${objects} COMMENT "Linking the viewer's engine" VERBATIM)

add_custom_command(OUTPUT ${here}/bundler.stamp
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/install.sh bundler ${here}
  COMMAND ${CMAKE_COMMAND} -E touch ${here}/bundler.stamp
  DEPENDS package-lock.json COMMENT "Installing the viewer's bundler" VERBATIM)

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/*)
add_custom_command(OUTPUT ${here}/page.html
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/tools/bundle.js ${here} ${here}/engine.wasm ${here}/page.html
  DEPENDS tools/bundle.js tools/page.js tsconfig.json ${page_sources} ${here}/engine.wasm ${here}/bundler.stamp
  COMMENT "Bundling the viewer" VERBATIM)

add_library(sear_page STATIC)
sear_embed(sear_page viewer_page ${here}/page.html)
target_link_libraries(sear_render PUBLIC sear_page)

add_custom_command(OUTPUT ${here}/server.html
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/tools/bundle_server.js ${here} ${here}/server.html
  DEPENDS tools/bundle_server.js tools/page.js tsconfig.json ${page_sources} ${here}/bundler.stamp
  COMMENT "Bundling the server's pages" VERBATIM)
sear_embed(sear_page server_page ${here}/server.html)

# For the type checker: see package.json.
add_executable(view_types EXCLUDE_FROM_ALL tools/view_types.c)
target_link_libraries(view_types PRIVATE sear_render)

# Never built: it gives clang-tidy and editors the bridge's compile commands.
add_library(sear_bridge OBJECT EXCLUDE_FROM_ALL ${bridge_sources})
target_link_libraries(sear_bridge PRIVATE sear_settings)
