file(GLOB sources CONFIGURE_DEPENDS own_calls/*.cpp)
add_library(own_calls STATIC ${sources})
target_link_libraries(own_calls PUBLIC calling reports Cudnn::headers ${CMAKE_DL_LIBS})
compile_together(own_calls)

# The programs that libcudnncheck.so and the command start.
function(worker name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/cudnncheck)
  target_link_libraries(${name} PRIVATE ${ARGN} reports Threads::Threads)
  # It runs on the program's library path, which may have an older libstdc++.
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--strip-all)
  compile_together(${name})
  install(TARGETS ${name} RUNTIME DESTINATION libexec/cudnncheck)
endfunction()

worker(fix-search fix_search own_calls)
worker(rerun rerun own_calls)
worker(record-writer record_writer)
