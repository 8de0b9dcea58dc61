file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  target_link_libraries(example_${name} PRIVATE Cudnn::library Cudnn::runtime)
  # Relative paths keep the build's folder out of recordings.
  target_compile_options(example_${name} PRIVATE -O0 -g -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.)
endforeach()
