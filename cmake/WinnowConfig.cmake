include("${CMAKE_CURRENT_LIST_DIR}/WinnowTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/WinnowTune.cmake")
