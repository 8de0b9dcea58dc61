file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(reference STATIC ${sources})
target_link_libraries(reference PUBLIC checker)
compile_together(reference)
