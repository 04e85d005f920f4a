# Builds page.html and server.html: the engine as WebAssembly, bundled with the TypeScript.

# The module must not see the rest of the system's headers.
file(MAKE_DIRECTORY ${here}/include)
file(CREATE_LINK ${XXHASH_INCLUDE}/xxhash.h ${here}/include/xxhash.h SYMBOLIC)

# clang 14 takes a scope guard for an unused variable.
set(wasm_target ${SEAR_WASI} -mbulk-memory -mnontrapping-fptoint -msign-ext)
set(wasm_flags ${wasm_target} -std=gnu11 -O2 ${SEAR_WARNINGS} -Wno-unused-variable -D_GNU_SOURCE
               "-DSEAR_VERSION=\"${PROJECT_VERSION}\""
               -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/generated
               -isystem ${here}/include)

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
  sear_depfile_flags(depfile_flags ${here}/${object})
  # It must run in this folder: CMake reads a depfile's relative paths, which ccache writes, from here.
  add_custom_command(OUTPUT ${here}/${object}
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${SEAR_CLANG} ${wasm_flags} ${level} ${depfile_flags} -c ${source} -o ${object}
    DEPENDS ${source} DEPFILE ${here}/${object}.d
    COMMENT "Building ${name} for WebAssembly" VERBATIM)
  list(APPEND objects ${here}/${object})
endforeach()
file(MAKE_DIRECTORY ${here}/objects)

# With the stack first, its overflow traps instead of overwriting data. bridge/multiply.c stands in for
# the compiler's runtime.
set(exports input expect_rows expect_spans feed restart end add_run ask output output_size)
list(TRANSFORM exports PREPEND -Wl,--export=bridge_)
add_custom_command(OUTPUT ${here}/engine.wasm
  COMMAND ${SEAR_CLANG} ${wasm_target} -mexec-model=reactor ${objects} ${exports} -nodefaultlibs -lc
          -o ${here}/engine.wasm -Wl,--stack-first,-z,stack-size=1048576,--max-memory=4294967296,--strip-all
  DEPENDS ${objects} COMMENT "Linking the viewer's engine" VERBATIM)

add_custom_command(OUTPUT ${here}/bundler.stamp
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/install.sh bundler ${here}
  COMMAND ${CMAKE_COMMAND} -E touch ${here}/bundler.stamp
  DEPENDS package-lock.json COMMENT "Installing the viewer's bundler" VERBATIM)

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/*)
list(APPEND page_sources tools/page.js tsconfig.json ${PROJECT_SOURCE_DIR}/NOTICES ${here}/bundler.stamp)
add_custom_command(OUTPUT ${here}/page.html
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/tools/bundle.js ${here} ${here}/engine.wasm ${here}/page.html
  DEPENDS tools/bundle.js ${page_sources} ${here}/engine.wasm
  COMMENT "Bundling the viewer" VERBATIM)

add_custom_command(OUTPUT ${here}/server.html
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/tools/bundle_server.js ${here} ${here}/server.html
  DEPENDS tools/bundle_server.js ${page_sources}
  COMMENT "Bundling the server's pages" VERBATIM)

add_custom_target(prebuilt_pages
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/prebuilt
  COMMAND ${CMAKE_COMMAND} -E copy ${here}/page.html ${here}/server.html ${PROJECT_BINARY_DIR}/prebuilt
  DEPENDS sear_page VERBATIM)
add_dependencies(prebuilt prebuilt_pages)
