find_package(Catch2 REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE reports Cudnn::library Catch2::Catch2WithMain)
target_compile_options(unit_tests PRIVATE -O0)
set_source_files_properties(unit/fuzz_test.cpp PROPERTIES COMPILE_DEFINITIONS SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
target_precompile_headers(unit_tests PRIVATE unit/catch.h)

add_executable(print_api_table programs/print_api_table.cpp)
target_link_libraries(print_api_table PRIVATE checker)

add_executable(explain_marked_calls programs/explain_marked_calls.cpp)
target_link_libraries(explain_marked_calls PRIVATE reports)

function(test_program name)
  add_executable(${name} programs/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN} Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -O0 -g -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()
test_program(linked Cudnn::library)
test_program(no_plan Cudnn::library)
test_program(loader Cudnn::headers)
test_program(gpu_memory example_support)
test_program(gpu_fixes example_support)
test_program(call_costs example_support)
target_compile_options(call_costs PRIVATE -O2)

function(test_library name)
  add_library(${name} MODULE programs/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN} ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -O0 -g)
endfunction()
test_library(plugin Cudnn::library)
test_library(other_preload Cudnn::headers)
test_library(future_cudnn)
target_link_options(future_cudnn PRIVATE LINKER:-soname=libcudnn.so.9)

set_target_properties(unit_tests print_api_table explain_marked_calls linked no_plan loader gpu_memory gpu_fixes call_costs plugin other_preload future_cudnn PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(CUDNNCHECK_SANITIZE) # programs that were built without it, such as Python, need its runtime preloaded
  string(SUBSTRING ${CUDNNCHECK_SANITIZE} 0 1 letter)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${letter}san.so
                  OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

add_test(NAME unit COMMAND unit_tests)
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} live/test_*.py gpu/test_*.py)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE "/test_(.*)\\.py" ".\\1" name ${suite})
  add_test(NAME ${name} COMMAND Python3::Interpreter run_suite.py ${suite} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
    "CUDNNCHECK_BUILD=${PROJECT_BINARY_DIR};CUDNN_INCLUDE_DIR=${CUDNN_INCLUDE_DIR};CUDNN_LIBRARY=${CUDNN_LIBRARY};CUDA_INCLUDE_DIRS=${CUDA_INCLUDE_DIR}:${CUDA_CRT_INCLUDE_DIR};CUDA_RUNTIME_LIBRARY=${CUDA_RUNTIME_LIBRARY};SANITIZER_RUNTIME=${sanitizer_runtime};CXX=${CMAKE_CXX_COMPILER}")
endforeach()
set_tests_properties(gpu.full_memory PROPERTIES RUN_SERIAL ON)
