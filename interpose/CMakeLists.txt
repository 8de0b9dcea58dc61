add_executable(generate_wrappers generate_wrappers.cpp)
target_link_libraries(generate_wrappers PRIVATE checker)
set_target_properties(generate_wrappers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT wrappers.cpp forwarders.cpp signature_check.cpp exports.map
                   COMMAND generate_wrappers ${CMAKE_CURRENT_BINARY_DIR} DEPENDS generate_wrappers VERBATIM)

add_library(calling STATIC forwarders.cpp size_query.cpp)
target_link_libraries(calling PUBLIC checker)

file(GLOB sources CONFIGURE_DEPENDS search/*.cpp)
add_executable(fix-search ${sources})
set_target_properties(fix-search PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/cudnncheck)
target_link_libraries(fix-search PRIVATE calling reports Cudnn::headers Threads::Threads ${CMAKE_DL_LIBS})
# It runs on the program's library path, which may have an older libstdc++.
target_link_options(fix-search PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--strip-debug)

file(GLOB sources CONFIGURE_DEPENDS *.cpp deep/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(generate_wrappers|size_query).cpp$")
add_library(preload SHARED ${sources} wrappers.cpp signature_check.cpp)
set_target_properties(preload PROPERTIES OUTPUT_NAME cudnncheck)
set_source_files_properties(dlsym.cpp PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
add_dependencies(preload fix-search)
target_compile_options(preload PRIVATE -ftls-model=initial-exec)
target_link_libraries(preload PRIVATE calling reports installation Cudnn::headers backtrace Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(preload PRIVATE <fmt/format.h> <filesystem> <functional> <map> <memory> <mutex> <set> <variant>)
set_source_files_properties(dlsym.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
target_link_options(preload PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map,--exclude-libs=ALL,--gc-sections,-z,defs,-z,nodelete)
