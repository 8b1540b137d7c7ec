cmake_minimum_required(VERSION 3.25)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 90)
endif()
project(WinnowExample LANGUAGES CXX CUDA)
find_package(Winnow REQUIRED)

set(CMAKE_CUDA_STANDARD 17)
set(KERNELS "${CMAKE_CURRENT_SOURCE_DIR}/.." CACHE PATH "The folder with the five kernels")
set(sources transpose.cu sgemm.cu stencil3d.cu reduce.cu conv2d.cu)
list(TRANSFORM sources PREPEND "${KERNELS}/")
add_library(driver OBJECT main.cu)

add_executable(example ${sources} $<TARGET_OBJECTS:driver>)
winnow_tune(example LOCK "${CMAKE_BINARY_DIR}/winnow.lock.json" OPTIONS ${TUNE_OPTIONS})

# The same sources without Winnow: `example_untuned save FILE`, then `example check FILE`.
add_executable(example_untuned ${sources} $<TARGET_OBJECTS:driver>)
