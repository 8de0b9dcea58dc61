file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(reference STATIC ${sources})
target_link_libraries(reference PUBLIC checker)
target_precompile_headers(reference REUSE_FROM checker)
