// The last rung: finalists are built again by the user's nvcc from the generated source, and checked and timed
// against the default, in turns.
#pragma once

#include "pipeline/scenario.hpp"
#include "verify/verifier.hpp"

namespace winnow {

class Confirmer : public Evaluator {
 public:
  /// Without `times`, the GPU at hand is not the scenario's, and only verifies.
  Confirmer(Scenario& scenario, GpuGroup& workers, bool times)
      : scenario_(scenario), workers_(workers), times_(times) {}

  std::vector<Trial> evaluate(std::span<const Config> configs, Fidelity fidelity) override;
  /// What nvcc made of a configuration that has been evaluated.
  VariantPtr built(const Config& config) const { return built_.at(config); }
  /// Checks a confirmed configuration on another workload.
  verify::GpuFinding probe(const Config& config, const Workload& workload);

 private:
  void build(const Config& base, std::span<const Config> configs);

  Scenario& scenario_;
  GpuGroup& workers_;
  bool times_;
  double default_seconds_ = 0;  ///< At the first probe, which has the tuned size.
  std::map<Config, VariantPtr> built_;
};

}  // namespace winnow
