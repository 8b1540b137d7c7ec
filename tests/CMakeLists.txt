find_package(doctest REQUIRED)

add_executable(winnow-tests main.cpp support.cpp build_test.cpp cli_test.cpp compile_test.cpp expr_test.cpp
  frontend_test.cpp generated_test.cpp gpu_test.cpp guards_test.cpp measure_test.cpp model_test.cpp quality_test.cpp
  search_test.cpp space_test.cpp store_test.cpp)
target_link_libraries(winnow-tests PRIVATE winnow_pipeline doctest::doctest)
target_include_directories(winnow-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
add_dependencies(winnow-tests winnow)

# Stands in for the CUDA runtime and prints each launch, so that generated code runs without a GPU.
add_library(winnow_fake_cudart STATIC fake_cudart.cpp)
target_link_libraries(winnow_fake_cudart PRIVATE winnow_options)
target_include_directories(winnow_fake_cudart SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(winnow_fake_cudart PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                      POSITION_INDEPENDENT_CODE ON)
add_dependencies(winnow-tests winnow_fake_cudart)

# Stands in for the driver, so that the worker runs without a GPU.
add_library(winnow_fake_driver SHARED fake_driver.cpp)
target_link_libraries(winnow_fake_driver PRIVATE winnow_options)
target_include_directories(winnow_fake_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(winnow_fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fake-driver")
add_dependencies(winnow-tests winnow_fake_driver)

foreach(suite build cli compile expr frontend generated gpu guards measure model quality search space store)
  add_test(NAME ${suite} COMMAND winnow-tests --test-suite=${suite} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${suite} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
