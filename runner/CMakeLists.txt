file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cudnncheck ${sources})
target_link_libraries(cudnncheck PRIVATE reports installation CLI11::CLI11 Threads::Threads)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS CUDNNCHECK_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising it takes long.
target_compile_options(cudnncheck PRIVATE -O0)
target_precompile_headers(cudnncheck PRIVATE <fmt/format.h> <filesystem> <fstream> <future> <iostream> <map> <set> <sstream>)
add_dependencies(cudnncheck preload)
