set(generated ${PROJECT_BINARY_DIR}/calling)
set_source_files_properties(${generated}/wrappers.cpp ${generated}/signature_check.cpp PROPERTIES GENERATED ON)

# Kernels are embedded as source, for NVRTC, and as PTX if there is an nvcc. OPTIONS are nvcc's.
function(embed_kernels name source)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "HEADERS;OPTIONS")
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
  if(CUDNNCHECK_NVCC)
    add_custom_command(OUTPUT ${ptx} DEPENDS ${source} ${given_HEADERS} VERBATIM
      COMMAND ${CUDNNCHECK_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -allow-unsupported-compiler -Wno-deprecated-gpu-targets
              -std=c++17 ${given_OPTIONS} -ptx ${source} -o ${ptx})
  else()
    file(CONFIGURE OUTPUT ${ptx} CONTENT "")
  endif()
  set(files ${ptx} ${source} ${given_HEADERS})
  add_custom_command(OUTPUT ${name}.inc DEPENDS ${files} VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DINPUTS=${files}" -DOUTPUT=${name}.inc -P ${PROJECT_SOURCE_DIR}/cmake/TextAsLiteral.cmake)
  set(embedded ${embedded} ${name}.inc PARENT_SCOPE)
endfunction()
set(scan ${CMAKE_CURRENT_SOURCE_DIR}/facts/scan)
embed_kernels(scan_kernel ${scan}/scan_kernel.cu HEADERS ${scan}/scan_kernel.h)
set(profile ${CMAKE_CURRENT_SOURCE_DIR}/profile)
embed_kernels(stamp_kernels ${profile}/stamp_kernels.cu HEADERS ${profile}/stamp_kernels.h)
file(GLOB reference_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/reference/device/*.h)
embed_kernels(reference_kernels ${PROJECT_SOURCE_DIR}/reference/device/kernels.cu HEADERS ${reference_headers}
  OPTIONS -arch=compute_75)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(preload SHARED ${sources} ${embedded} ${generated}/wrappers.cpp ${generated}/signature_check.cpp)
set_target_properties(preload PROPERTIES OUTPUT_NAME cudnncheck)
set_source_files_properties(hooks/dlsym.cpp PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
target_include_directories(preload PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(preload PRIVATE -ftls-model=initial-exec)
target_link_libraries(preload PRIVATE calling reference reports installation Cudnn::headers backtrace Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(preload PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${generated}/exports.map,--exclude-libs=ALL,--gc-sections,-z,defs,-z,nodelete
  LINKER:--wrap=dlopen,--wrap=dl_iterate_phdr)
# The path of every call is a small group, since the compiler inlines too little in a large one.
compile_together(preload GROUPS "hooks/intercept|hooks/pytorch|repeats/|frameworks/|facts/locate|system/(host_memory|known_mappings)")
