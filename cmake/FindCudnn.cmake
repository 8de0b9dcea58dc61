# Finds CUDA's headers and runtime, and cuDNN 9, in a toolkit, the system, a conda environment or pip wheels.
# -DCUDNN_ROOT=DIR and -DCUDA_HOME=DIR, or environment variables of those names, come first.
# Defines the targets Cudnn::headers, Cudnn::library and Cudnn::runtime, and Cudnn::blas if there is a cuBLAS.

find_package(Python3 COMPONENTS Interpreter QUIET)
if(SKBUILD) # pip hides the installed packages from a build, through the environment
  set(outside_isolation -E)
endif()
if(Python3_FOUND)
  execute_process(
    COMMAND ${Python3_EXECUTABLE} ${outside_isolation} -c
      "import glob, nvidia; print(*(d for p in nvidia.__path__ for d in glob.glob(glob.escape(p) + '/*')), sep=';')"
    OUTPUT_VARIABLE wheel_folders OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_program(CUDNNCHECK_NVCC nvcc)
if(CUDNNCHECK_NVCC)
  file(REAL_PATH ${CUDNNCHECK_NVCC} nvcc_path)
  cmake_path(SET toolkit NORMALIZE ${nvcc_path}/../..)
endif()

set(chosen ${CUDNN_ROOT} $ENV{CUDNN_ROOT} ${CUDA_HOME} $ENV{CUDA_HOME} $ENV{CONDA_PREFIX} ${toolkit})
set(fallback /usr/local/cuda ${wheel_folders})
set(target targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
set(header_search HINTS ${chosen} PATHS ${fallback} PATH_SUFFIXES include ${target}/include)
set(library_search PATHS ${fallback} PATH_SUFFIXES lib lib64 ${target}/lib)

find_path(CUDNN_INCLUDE_DIR cudnn_graph.h ${header_search})
find_path(CUDA_INCLUDE_DIR cuda_runtime_api.h ${header_search})
find_path(CUDA_CRT_INCLUDE_DIR crt/host_defines.h ${header_search}) # a wheel of its own
# Wheels have no unversioned links.
find_library(CUDNN_LIBRARY NAMES libcudnn.so.9 HINTS ${CUDNN_INCLUDE_DIR}/.. ${library_search})
find_library(CUDA_RUNTIME_LIBRARY NAMES cudart libcudart.so.13 libcudart.so.12 NAMES_PER_DIR
             HINTS ${CUDA_INCLUDE_DIR}/.. ${library_search})

if(NOT CUDNNCHECK_PORTABLE)
  set(libraries CUDNN_LIBRARY CUDA_RUNTIME_LIBRARY)
endif()
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Cudnn
  REQUIRED_VARS ${libraries} CUDNN_INCLUDE_DIR CUDA_INCLUDE_DIR CUDA_CRT_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Set CUDNN_ROOT and CUDA_HOME to the folders that hold include/ and lib/, or install them with
  pip install nvidia-cudnn-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-nvcc-cu12")

function(nvidia_library target library)
  add_library(${target} INTERFACE IMPORTED)
  target_link_libraries(${target} INTERFACE Cudnn::headers $<$<NOT:$<BOOL:${CUDNNCHECK_PORTABLE}>>:${library}>)
endfunction()

add_library(Cudnn::headers INTERFACE IMPORTED)
target_include_directories(Cudnn::headers INTERFACE ${CUDNN_INCLUDE_DIR} ${CUDA_INCLUDE_DIR} ${CUDA_CRT_INCLUDE_DIR})
target_compile_options(Cudnn::headers INTERFACE -Wno-deprecated-declarations)
nvidia_library(Cudnn::library ${CUDNN_LIBRARY})
nvidia_library(Cudnn::runtime ${CUDA_RUNTIME_LIBRARY})

find_path(CUBLAS_INCLUDE_DIR cublas_v2.h ${header_search})
find_path(CUDA_NV_INCLUDE_DIR nv/target ${header_search}) # which cublas_v2.h needs
find_library(CUBLAS_LIBRARY NAMES cublas libcublas.so.13 libcublas.so.12 NAMES_PER_DIR HINTS ${CUBLAS_INCLUDE_DIR}/.. ${library_search})
if(CUBLAS_INCLUDE_DIR AND CUDA_NV_INCLUDE_DIR AND (CUBLAS_LIBRARY OR CUDNNCHECK_PORTABLE))
  nvidia_library(Cudnn::blas ${CUBLAS_LIBRARY})
  target_include_directories(Cudnn::blas INTERFACE ${CUBLAS_INCLUDE_DIR} ${CUDA_NV_INCLUDE_DIR})
endif()
