file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cudnncheck ${sources})
target_link_libraries(cudnncheck PRIVATE reports CLI11::CLI11)
add_dependencies(cudnncheck preload)
