#include "models/estimate.hpp"

#include "models/walk/census.hpp"

namespace winnow::model {

Estimate estimate(const Program& program, const Launch& launch, const Gpu& gpu) {
  Estimate result{
      occupancy_of(gpu, launch.threads(), launch.registers, launch.static_shared_bytes + launch.dynamic_shared_bytes),
      {},
      {}};
  if (result.occupancy.blocks == 0) return result;
  result.counts = take_census(program, launch);
  result.price = price_of(program, result.counts, launch, gpu, result.occupancy);
  return result;
}

}  // namespace winnow::model
