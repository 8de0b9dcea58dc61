file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(installation STATIC ${sources})
target_link_libraries(installation PUBLIC checker PRIVATE ${CMAKE_DL_LIBS})
compile_together(installation)
