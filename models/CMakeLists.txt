# A leaf: it knows nothing of the tool.
winnow_library(models estimate.cpp gpu.cpp occupancy.cpp price.cpp ptx/alignment.cpp ptx/decode.cpp ptx/lower.cpp
  ptx/plan.cpp ptx/structure.cpp ptx/syntax.cpp sass/cubin.cpp sass/decode.cpp sass/frequencies.cpp sass/match.cpp
  sass/phases.cpp sass/timeline.cpp traffic.cpp walk/census.cpp walk/coalescing.cpp
  walk/extrapolation.cpp walk/footprint.cpp walk/lanes.cpp walk/memory.cpp walk/tally.cpp
  walk/warp.cpp
  USES nlohmann_json::nlohmann_json)
