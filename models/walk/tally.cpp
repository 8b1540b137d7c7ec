#include "models/walk/tally.hpp"

#include <algorithm>

namespace winnow::model {
namespace {

/// A line is reported when it costs this much more than its data needs.
constexpr double kWasteful = 1.5;

void add_hazard(std::vector<Hazard>& hazards, const Hazard& hazard) {
  const auto same = [&](const Hazard& known) {
    return known.kind == hazard.kind && known.line == hazard.line && known.file == hazard.file;
  };
  const auto found = std::ranges::find_if(hazards, same);
  if (found == hazards.end()) return hazards.push_back(hazard);
  found->needed += hazard.needed;
  found->spent += hazard.spent;
}

}  // namespace

Tally::Tally(const Program& program, const Launch& launch, const Gpu& gpu, const Memory& memory)
    : program_(program),
      launch_(launch),
      gpu_(gpu),
      memory_(memory),
      footprint_(memory),
      visits_(program.blocks.size()),
      detailed_visits_(program.blocks.size()),
      samples_(program.instructions.size()),
      served_(program.instructions.size()) {}

void Tally::walk_warp(WarpWalker& walker, const BlockIndex& block, int warp, Detail detail) {
  footprint_.begin_warp();
  timeline_.reset();
  if (detail == Detail::full)
    timeline_.emplace(program_, gpu_, launch_.registers, program_.runs_in_step ? launch_.warps() : 1);
  const double issued = walker.walk(block, warp, detail, *this);
  if (!timeline_ || timeline_->latency().from_dram < latency_.from_dram) return;
  latency_ = timeline_->latency();
  warp_issued_ = issued;
}

void Tally::enter(int block, double weight) {
  visits_[block] += weight;
  if (!timeline_) return;
  detailed_visits_[block] += weight;
  std::fill(served_.begin() + program_.blocks[block].begin, served_.begin() + program_.blocks[block].end, Served());
}

void Tally::leave(int block, double weight) { timeline_->run_block(program_.blocks[block], served_, weight); }

Served Tally::access_global(int index, const Request& request, double weight) {
  const Instruction& instruction = program_.instructions[index];
  const Lines lines = lines_of(request);
  Sample& sample = samples_[index];
  int sectors = 0;
  for (const LineAccess& line : lines.all()) sectors += std::popcount(line.sectors);
  sample.lines += weight * lines.count;
  sample.least_sectors +=
      weight * std::min(sectors, (std::popcount(request.active) * request.width + kSectorBytes - 1) / kSectorBytes);
  const bool writes = instruction.op == Op::store || instruction.op == Op::matrix_store || instruction.op == Op::atomic;
  if (writes) footprint_.store(index, lines, weight);
  if (instruction.op == Op::atomic) {
    // Lanes with one address take turns, unless ptxas can sum them within the warp first.
    const Collisions collisions = collisions_of(request);
    const bool summed = collisions.distinct == 1 && !is_float(instruction.type) && instruction.combine == Op::add;
    sectors = std::max(sectors, summed ? 1 : collisions.most);
    footprint_.region_of(lines.items[0].line).atomic_turns += weight * sectors;
    footprint_.load(index, lines, false, 0);
  }
  sample.sectors += weight * sectors;
  const bool asked_earlier = !writes && footprint_.load(index, lines, instruction.bypasses_l1, weight);
  // A table that is small beside L1 stays there from block to block.
  const std::optional<Memory::Place> place = memory_.locate(lines.items[0].line * kLineBytes);
  const bool resident =
      !writes && place && 8 * static_cast<double>(memory_.regions()[place->region].size) < gpu_.l1_bytes;
  return {asked_earlier || resident ? Served::From::l1 : Served::From::beyond, static_cast<float>(lines.count),
          lines.count};
}

void Tally::access(int index, Space space, const Request& request, bool /*exact*/, double weight) {
  const Instruction& instruction = program_.instructions[index];
  Sample& sample = samples_[index];
  sample.space = space;
  Served& served = served_[index];
  served.from = space == Space::local ? Served::From::l1 : Served::From::shared;
  if (space == Space::global) served = access_global(index, request, weight);
  if (!timeline_) return;
  int wavefronts = 0;
  if (space == Space::constant || space == Space::local) {
    // A constant is broadcast, and local memory is interleaved by lane: both take a pass for each distinct address.
    wavefronts = collisions_of(request).distinct * (space == Space::local ? std::max(1, request.width / 4) : 1);
  } else {
    // Shared memory counts up in one step for all the lanes that add 1 to one address.
    const bool counts_up = instruction.operands.size() > 1 && instruction.combine == Op::add &&
                           !is_float(instruction.type) &&
                           program_.registers[instruction.operands[1]].kind == Register::Kind::literal &&
                           program_.registers[instruction.operands[1]].value == 1;
    wavefronts = instruction.op == Op::atomic && space == Space::shared && !counts_up ? atomic_wavefronts_of(request)
                                                                                      : wavefronts_of(request);
  }
  served.wavefronts = std::max(served.wavefronts, static_cast<float>(wavefronts));
  sample.wavefronts += weight * wavefronts;
  sample.least_wavefronts +=
      weight *
      std::min(wavefronts, (std::popcount(request.active) * std::max(4, request.width) + kLineBytes - 1) / kLineBytes);
}

// `executions` are those of all warps, and `sampled` the share of them that was walked in full detail.
void Tally::add_instruction(const Instruction& instruction, const Sample& sample, double executions, double sampled,
                            Counts& counts) const {
  counts.issued += executions * instruction.cost.issued;
  counts.static_issued += instruction.cost.issued;
  for (size_t pipe = 0; pipe < kPipes; ++pipe) counts.pipes[pipe] += executions * instruction.cost.pipes[pipe];
  if (instruction.op == Op::barrier) counts.barriers += executions / launch_.warps();
  if (instruction.op == Op::shuffle) counts.shared_wavefronts += executions;
  if (instruction.observed == Detail::never || !accesses_memory(instruction)) return;
  const Space space = instruction.space == Space::generic ? sample.space : instruction.space;
  const double wavefronts = sampled > 0 ? sample.wavefronts / sampled : executions;
  (space == Space::global  ? counts.global_wavefronts
   : space == Space::local ? counts.local_wavefronts
                           : counts.shared_wavefronts) += wavefronts;
  if (instruction.op == Op::async_copy) counts.shared_wavefronts += wavefronts;
  const bool stores = instruction.op == Op::store || instruction.op == Op::matrix_store;
  counts.global_lines += sample.lines;
  counts.store_lines += stores ? sample.lines : 0;
  (stores                         ? counts.store_sectors
   : instruction.op == Op::atomic ? counts.atomic_sectors
                                  : counts.load_sectors) += sample.sectors;

  const auto file = program_.files.find(instruction.source.file);
  if (file == program_.files.end()) return;
  if (space == Space::global)
    add_hazard(counts.hazards, {Hazard::Kind::uncoalesced, file->second, instruction.source.line, sample.least_sectors,
                                sample.sectors});
  if (space == Space::shared && sampled > 0)
    add_hazard(counts.hazards, {Hazard::Kind::bank_conflict, file->second, instruction.source.line,
                                sample.least_wavefronts / sampled, wavefronts});
}

Counts Tally::counts(const std::array<Shifts, 3>& shifts, double scale) const {
  Counts counts{.latency = latency_, .warp_issued = warp_issued_};
  for (size_t b = 0; b < program_.blocks.size(); ++b)
    for (int i = program_.blocks[b].begin; i < program_.blocks[b].end; ++i) {
      Sample sample = samples_[i];
      for (double* sum : {&sample.lines, &sample.sectors, &sample.least_sectors}) *sum *= scale;
      add_instruction(program_.instructions[i], sample, scale * visits_[b],
                      visits_[b] > 0 ? detailed_visits_[b] / (scale * visits_[b]) : 0, counts);
    }
  std::erase_if(counts.hazards, [](const Hazard& hazard) { return hazard.spent <= kWasteful * hazard.needed; });
  footprint_.add_to(counts, shifts);
  for (RegionTraffic& region : counts.regions) {
    for (double* sum : {&region.first_sectors, &region.first_lines, &region.atomic_turns, &region.padding_bytes})
      *sum *= scale;
    for (BySharing* bytes : {&region.read_bytes, &region.written_bytes})
      for (double& part : *bytes) part *= scale;
  }
  for (Reuse& reuse : counts.reuse) reuse = {reuse.lines * scale, reuse.sectors * scale, reuse.requests * scale};
  return counts;
}

}  // namespace winnow::model
