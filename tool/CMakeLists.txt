# Each library names what it may use, so no dependency can point the wrong way.
winnow_library(core core/capture.cpp core/diagnostic.cpp core/expr.cpp core/expr_parser.cpp core/guards.cpp
  core/invocation.cpp core/kernel_spec.cpp core/sampling.cpp core/space.cpp core/study.cpp core/tokens.cpp core/trial.cpp
  core/value_lists.cpp core/workload.cpp)

file(GLOB embedded RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/models/gpus/*.json"
     "${PROJECT_SOURCE_DIR}/runtime/winnow/*" frontend/shims/*)
list(APPEND embedded models/architectures.json models/calibration.cu tool/core/element.hpp tool/verify/comparison.hpp
     tool/worker/support.cu tool/report/style.css kernels/stencil/template.cu.in)
list(TRANSFORM embedded PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE embedded_paths)
add_custom_command(OUTPUT embedded.cpp DEPENDS ${embedded_paths} "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake" VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DFILES=${embedded}" -DOUTPUT=embedded.cpp
          -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
winnow_library(support support/files.cpp support/hash.cpp support/placeholders.cpp support/process.cpp embedded.cpp
  USES winnow_core)
target_include_directories(winnow_support SYSTEM PRIVATE "${WINNOW_XXHASH_INCLUDE}")

winnow_library(frontend frontend/annotation.cpp frontend/branch_keys.cpp frontend/clang_command.cpp
  frontend/clause_reader.cpp frontend/declarations.cpp frontend/escapes.cpp frontend/frontend.cpp
  frontend/host_flow.cpp frontend/influence.cpp frontend/kernel_reader.cpp
  frontend/launch_call.cpp frontend/launch_site.cpp
  frontend/macro_expansion.cpp frontend/nvrtc_prelude.cpp frontend/placement.cpp frontend/references.cpp
  frontend/resolver.cpp frontend/signature.cpp frontend/site_context.cpp frontend/slice.cpp frontend/source_files.cpp
  frontend/statements.cpp frontend/text_index.cpp frontend/tracer.cpp frontend/tracer_values.cpp frontend/translation_unit.cpp
  frontend/tunables.cpp frontend/workload_reader.cpp
  USES winnow_support)
target_link_libraries(winnow_frontend PRIVATE winnow_clang)
target_include_directories(winnow_frontend SYSTEM PRIVATE "${WINNOW_BOOST_INCLUDE}")
set_property(SOURCE frontend/clang_command.cpp PROPERTY COMPILE_DEFINITIONS
             WINNOW_CLANG_RESOURCE_DIR="${WINNOW_CLANG_RESOURCE_DIR}")

winnow_library(compile compile/compiled.cpp compile/dependencies.cpp compile/nvcc.cpp compile/nvcc_command.cpp
  compile/nvrtc_pool.cpp compile/peers.cpp compile/symbols.cpp compile/toolkit.cpp
  USES winnow_support nlohmann_json::nlohmann_json)
set_property(SOURCE compile/toolkit.cpp PROPERTY COMPILE_DEFINITIONS WINNOW_BUILD_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}")

winnow_library(protocol worker/protocol.cpp
  USES winnow_core nlohmann_json::nlohmann_json)
winnow_library(measure measure/gpu_activity.cpp measure/gpu_group.cpp measure/gpu_session.cpp measure/program.cpp
  measure/replay.cpp
  USES winnow_support winnow_protocol ${CMAKE_DL_LIBS})
winnow_library(search search/bandit.cpp search/baselines.cpp search/driver.cpp search/features.cpp
  search/gaussian_process.cpp search/local_search.cpp search/model_strategy.cpp search/plan.cpp search/populations.cpp
  search/strategy.cpp search/surrogate_search.cpp search/technique.cpp search/trees.cpp
  USES winnow_core Eigen3::Eigen "${WINNOW_XGBOOST}")
target_include_directories(winnow_search SYSTEM PRIVATE "${WINNOW_XGBOOST_INCLUDE}")
winnow_library(verify verify/domain.cpp verify/envelope.cpp verify/examiner.cpp verify/flow.cpp verify/hard_inputs.cpp
  verify/measured_buffers.cpp verify/pointers.cpp verify/probes.cpp verify/subject.cpp verify/taints.cpp
  verify/verifier.cpp verify/witness/arithmetic.cpp verify/witness/code.cpp verify/witness/decode.cpp
  verify/witness/differences.cpp verify/witness/extrema.cpp verify/witness/integers.cpp verify/witness/machine.cpp
  verify/witness/memory.cpp verify/witness/reals.cpp verify/witness/warp.cpp verify/witness/warp_accesses.cpp
  verify/witness/warp_collectives.cpp verify/witness/witness.cpp
  USES winnow_support winnow_models)
winnow_library(report report/chart.cpp report/comparison.cpp report/figures.cpp report/page.cpp report/portability.cpp
  USES winnow_search winnow_support)
winnow_library(emit emit/calls.cpp emit/dispatcher.cpp emit/editor.cpp emit/generated_source.cpp emit/launch_table.cpp
  emit/render.cpp
  USES winnow_support)
winnow_library(store store/cache.cpp store/captures.cpp store/document.cpp store/exchange.cpp store/json.cpp
  store/lock_file.cpp store/npy.cpp store/python.cpp store/recording.cpp store/study_file.cpp store/t1.cpp
  store/t1_source.cpp store/tuner_results.cpp store/wisdom.cpp
  USES winnow_support SQLite::SQLite3 nlohmann_json::nlohmann_json "${WINNOW_ZLIB}")
winnow_library(stencil ../kernels/stencil/description.cpp ../kernels/stencil/generator.cpp
  USES winnow_support)
winnow_library(pipeline pipeline/app/app.cpp pipeline/app/app_evaluator.cpp pipeline/app/app_space.cpp
  pipeline/calibration.cpp pipeline/compiler_launcher.cpp pipeline/confirmer.cpp pipeline/fixed_values.cpp
  pipeline/funnel.cpp pipeline/generation.cpp pipeline/gpus.cpp pipeline/joint.cpp
  pipeline/measurer.cpp pipeline/predictor.cpp pipeline/replaying.cpp pipeline/scenario.cpp pipeline/scoring.cpp
  pipeline/search_settings.cpp pipeline/source.cpp pipeline/tuner.cpp pipeline/upgrade.cpp
  pipeline/variants.cpp pipeline/verification.cpp pipeline/workbench.cpp
  USES winnow_frontend winnow_compile winnow_measure winnow_search winnow_emit winnow_store winnow_report winnow_verify)
winnow_library(cli cli/app.cpp cli/capture.cpp cli/command_line.cpp cli/compare.cpp cli/console.cpp cli/exchange.cpp
  cli/generate.cpp cli/gpus.cpp cli/inputs.cpp cli/inspect.cpp cli/options.cpp cli/predict.cpp cli/results.cpp
  cli/report.cpp cli/score.cpp cli/stencil.cpp cli/tune.cpp
  USES winnow_pipeline winnow_stencil CLI11::CLI11)
set_property(SOURCE cli/command_line.cpp PROPERTY COMPILE_DEFINITIONS WINNOW_VERSION="${PROJECT_VERSION}")

add_executable(winnow cli/main.cpp)
add_executable(Winnow::winnow ALIAS winnow)
target_link_libraries(winnow PRIVATE winnow_cli)

# These two load NVRTC and the driver at run time, and need only their headers.
add_executable(winnow-compiler compile/compiler_main.cpp)
target_link_libraries(winnow-compiler PRIVATE winnow_compile ${CMAKE_DL_LIBS})
add_executable(winnow-worker worker/bench.cpp worker/buffers.cpp worker/device.cpp worker/driver.cpp worker/main.cpp
  worker/judge.cpp worker/replayer.cpp worker/texture.cpp)
target_link_libraries(winnow-worker PRIVATE winnow_protocol winnow_store ${CMAKE_DL_LIBS})
target_link_options(winnow-worker PRIVATE -Wl,--as-needed)
foreach(helper winnow-compiler winnow-worker)
  target_include_directories(${helper} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  add_dependencies(winnow ${helper})
endforeach()

# The search loop for programs to link: runtime/winnow/tuner.hpp.
set_target_properties(winnow_core winnow_support winnow_search PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden)
add_library(winnow-tuner SHARED library/callable.cpp library/stored_values.cpp)
add_library(Winnow::tuner ALIAS winnow-tuner)
target_link_libraries(winnow-tuner PUBLIC winnow_runtime PRIVATE winnow_search winnow_support nlohmann_json::nlohmann_json)
target_compile_features(winnow-tuner INTERFACE cxx_std_17)
set_target_properties(winnow-tuner PROPERTIES EXPORT_NAME tuner SOVERSION 1 CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib>")
add_dependencies(winnow winnow-tuner)
