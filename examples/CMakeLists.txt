# Relative paths keep the build's folder out of recordings, and let `cudnncheck repro` find the installed sources.
add_compile_options(-g1 -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/cudnncheck)
# Installed by pip, they lie three folders below NVIDIA's packages.
set(CMAKE_INSTALL_RPATH cudnn cu13 cuda_runtime cublas)
list(TRANSFORM CMAKE_INSTALL_RPATH REPLACE ".+" "$ORIGIN/../../../nvidia/\\0/lib")

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(example_support STATIC ${support})
target_link_libraries(example_support PUBLIC Cudnn::library Cudnn::runtime)
target_compile_options(example_support PRIVATE -O1)
compile_together(example_support)
if(CUDNNCHECK_PORTABLE)
  target_compile_definitions(example_support PRIVATE CUDNNCHECK_PORTABLE)
  target_link_libraries(example_support PUBLIC ${CMAKE_DL_LIBS})
  target_link_options(example_support INTERFACE LINKER:--unresolved-symbols=ignore-all,--export-dynamic,--exclude-libs=ALL,-z,lazy)
endif()

# Those that need what is absent are left out, and shown from their recordings.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  file(STRINGS ${source} uses_blas REGEX "support/blas.h")
  set(kernel ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
  if((uses_blas AND NOT TARGET Cudnn::blas) OR (EXISTS ${kernel} AND (CUDNNCHECK_PORTABLE OR NOT CUDNNCHECK_NVCC)))
    continue()
  endif()
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(example_${name} PRIVATE example_support $<$<BOOL:${uses_blas}>:Cudnn::blas>)
  target_compile_options(example_${name} PRIVATE -O0)
  if(EXISTS ${kernel})
    add_custom_command(OUTPUT ${name}.o DEPENDS ${kernel} VERBATIM
      COMMAND ${CUDNNCHECK_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -allow-unsupported-compiler -g
              -Xcompiler -fPIC,-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -c ${kernel} -o ${name}.o)
    target_sources(example_${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  endif()
  install(TARGETS example_${name} RUNTIME DESTINATION libexec/cudnncheck)
endforeach()

file(GLOB_RECURSE shown CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu *.h recordings/*)
add_custom_command(OUTPUT copied DEPENDS ${shown} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/cudnncheck/examples
  COMMAND ${CMAKE_COMMAND} -E touch copied)
add_custom_target(example_sources ALL DEPENDS copied)
install(DIRECTORY . DESTINATION share/cudnncheck/examples PATTERN CMakeLists.txt EXCLUDE)
