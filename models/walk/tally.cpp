#include "models/walk/tally.hpp"

#include <algorithm>
#include <utility>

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

Visits no_visits(const Program& program) {
  return {std::vector<double>(program.blocks.size()), std::vector<double>(program.loops.size())};
}

}  // namespace

Tally::Tally(const Program& program, const Memory& memory)
    : program_(program),
      footprint_(memory),
      lanes_(program),
      samples_(program.instructions.size()),
      all_(no_visits(program)) {}

double Tally::walk_warp(WarpWalker& walker, const BlockIndex& block, int warp, Detail detail) {
  footprint_.begin_warp();
  detailed_ = detail == Detail::full;
  current_ = no_visits(program_);
  const double work = walker.walk(block, warp, detail, *this);
  std::ranges::transform(all_.blocks, current_.blocks, all_.blocks.begin(), std::plus());
  std::ranges::transform(all_.loops, current_.loops, all_.loops.begin(), std::plus());
  for (int i = 0; detailed_ && i < std::ssize(samples_); ++i)
    sample_of(i).visits += current_.blocks[program_.instructions[i].block];
  if (work > most_work_) busiest_ = current_;
  most_work_ = std::max(most_work_, work);
  return work;
}

void Tally::enter(int block, Mask active, double weight) {
  current_.blocks[block] += weight;
  lanes_.enter(block, active, weight);
}

void Tally::enter_loop(int loop, double weight) { current_.loops[loop] += weight; }

Tally::Sample& Tally::sample_of(int index) {
  const int first = program_.instructions[index].first_copy;
  return samples_[first < 0 ? index : first];
}

void Tally::access_global(int index, const Request& request, double weight) {
  const Instruction& instruction = program_.instructions[index];
  const Lines lines = lines_of(request);
  Sample& sample = sample_of(index);
  int sectors = 0;
  for (const LineAccess& line : lines.all()) sectors += std::popcount(line.sectors);
  sample.lines += weight * lines.count;
  sample.least_sectors +=
      weight * std::min(sectors, (std::popcount(request.active) * request.width + kSectorBytes - 1) / kSectorBytes);
  const bool writes = instruction.op == Op::store || instruction.op == Op::matrix_store || instruction.op == Op::atomic;
  const bool fills = std::popcount(request.active) * request.width == sectors * kSectorBytes;
  const Stored stored = instruction.op == Op::atomic ? Stored::updates : fills ? Stored::sectors : Stored::parts;
  if (writes) footprint_.store(index, lines, stored, weight);
  if (instruction.op == Op::atomic) {
    // Lanes with one address take turns, unless ptxas can sum them within the warp first.
    const Collisions collisions = collisions_of(request);
    const bool summed = collisions.distinct == 1 && !is_float(instruction.type) && instruction.combine == Op::add;
    sectors = summed ? 1 : collisions.turns;
    RegionTraffic& region = footprint_.region_of(lines.items[0].line);
    region.atomic_turns += weight * sectors;
    region.float_atomics = region.float_atomics || is_float(instruction.type);
    footprint_.load(index, lines, false, 0);
  }
  sample.sectors += weight * sectors;
  const std::optional<size_t> reuse =
      writes ? std::nullopt : footprint_.load(index, lines, instruction.bypasses_l1, weight);
  if (!detailed_) return;
  sample.region = footprint_.region_number(lines.items[0].line);
  if (reuse)
    sample.reuses += weight * static_cast<double>(*reuse);
  else
    sample.firsts += weight;
  sample.detailed_lines += weight * lines.count;
  sample.detailed_sectors += weight * sectors;
}

int Tally::wavefronts_for(const Instruction& instruction, Space space, const Request& request) const {
  // A constant is broadcast, and local memory is interleaved by lane: both take a pass for each distinct address.
  if (space == Space::constant) return collisions_of(request).distinct;
  if (space == Space::local) return collisions_of(request).distinct * std::max(1, request.width / 4);
  // An SM has four texture units, and each takes one lane in a cycle.
  constexpr int kTextureUnits = 4;
  if (instruction.coordinates > 0) return std::max(kLanes / kTextureUnits, lines_of(request).count);
  if (instruction.op != Op::atomic || space != Space::shared) return wavefronts_of(request);
  // Shared memory counts up in one step for all the lanes that add 1 to one address.
  const bool counts_up = instruction.operands.size() > 1 && instruction.combine == Op::add &&
                         !is_float(instruction.type) &&
                         program_.registers[instruction.operands[1]].kind == Register::Kind::literal &&
                         program_.registers[instruction.operands[1]].value == 1;
  return counts_up ? wavefronts_of(request) : atomic_wavefronts_of(request);
}

void Tally::access(int index, Space space, const Request& request, bool /*exact*/, double weight) {
  const Instruction& instruction = program_.instructions[index];
  Sample& sample = sample_of(index);
  sample.space = space;
  if (space == Space::global) access_global(index, request, weight);
  if (space == Space::constant && collisions_of(request).distinct == 1)
    constants_.try_emplace(request.addresses[std::countr_zero(request.active)], Constant{request.width, weight});
  if (!detailed_ || instruction.merged) return;
  const int wavefronts = wavefronts_for(instruction, space, request);
  sample.requests += weight;
  sample.wavefronts += weight * wavefronts;
  sample.least_wavefronts +=
      weight *
      std::min(wavefronts, (std::popcount(request.active) * std::max(4, request.width) + kLineBytes - 1) / kLineBytes);
  sample.turns += weight * (instruction.op == Op::atomic ? collisions_of(request).most : 1);
}

std::vector<AccessProfile> Tally::profiles() const {
  std::vector<AccessProfile> profiles(samples_.size());
  for (size_t i = 0; i < samples_.size(); ++i) {
    const Sample& sample = samples_[i];
    const double requests = sample.requests;
    if (requests == 0) {
      // If the warps that were walked in detail never came here, others may have, so it is taken to be active.
      profiles[i] = {
          .space = program_.instructions[i].space, .activity = sample.visits > 0 ? 0.0 : 1.0, .wavefronts = 1};
      continue;
    }
    const double mean_reuse = sample.reuses / std::max(1e-9, requests - sample.firsts);
    profiles[i] = {.space = sample.space,
                   .activity = requests / sample.visits,
                   .wavefronts = sample.wavefronts / requests,
                   .lines = sample.detailed_lines / requests,
                   .sectors = sample.detailed_sectors / requests,
                   .turns = sample.turns / requests,
                   .first = sample.firsts / requests,
                   .region = sample.region,
                   .reuse = static_cast<size_t>(std::lround(mean_reuse))};
  }
  return profiles;
}

void Tally::add_access(const Instruction& instruction, const Sample& sample, double scale, Counts& counts) const {
  const bool stores = instruction.op == Op::store || instruction.op == Op::matrix_store;
  counts.global_lines += scale * sample.lines;
  counts.store_lines += stores ? scale * sample.lines : 0;
  if (stores)
    counts.store_sectors += scale * sample.sectors;
  else if (instruction.op == Op::atomic)
    counts.atomic_sectors += scale * sample.sectors;
  else
    counts.load_sectors += scale * sample.sectors;

  const auto file = program_.files.find(instruction.source.file);
  if (file == program_.files.end()) return;
  if (sample.space == Space::global)
    add_hazard(counts.hazards, {Hazard::Kind::uncoalesced, file->second, instruction.source.line, sample.least_sectors,
                                sample.sectors});
  if (sample.space == Space::shared)
    add_hazard(counts.hazards, {Hazard::Kind::bank_conflict, file->second, instruction.source.line,
                                sample.least_wavefronts, sample.wavefronts});
}

// A walked load stands for others, which are taken to lie as far apart as it does from the one before.
void Tally::add_constants(Counts& counts) const {
  constexpr double kWidestLoad = 8;
  uint64_t previous = 0;
  for (const auto& [address, constant] : constants_) {
    const auto step = static_cast<double>(address - std::exchange(previous, address));
    counts.constant_lines += constant.weight * std::min(1.0, step / kConstantLineBytes);
    counts.constant_loads +=
        constant.weight * std::min(step, std::max<double>(constant.width, kWidestLoad)) / kWidestLoad;
  }
}

Counts Tally::counts(const Neighbours& neighbours, double scale, double progress) const {
  Counts counts{
      .phases = std::vector<Phase>(program_.machine.phases), .accesses = profiles(), .busiest_warp = busiest_};
  Visits visits = all_;
  for (std::vector<double>* sums : {&visits.blocks, &visits.loops})
    for (double& sum : *sums) sum *= scale;
  count_machine_code(program_, visits, counts.accesses, counts);
  add_constants(counts);
  double products = 0;
  for (size_t i = 0; const Instruction& instruction : program_.instructions) {
    products += visits.blocks[instruction.block] * instruction.products;
    if (const Sample& sample = samples_[i++]; sample.space != Space::generic)
      add_access(instruction, sample, scale, counts);
  }
  // The machine code says in which phase the tensor cores work, and the PTX how much.
  const double tensor_instructions = sum_of(counts.phases).pipes[Pipe::tensor];
  for (Phase& phase : counts.phases)
    if (tensor_instructions > 0) phase.pipes[Pipe::tensor] *= products / tensor_instructions;

  std::erase_if(counts.hazards, [](const Hazard& hazard) { return hazard.spent <= kWasteful * hazard.needed; });
  footprint_.add_to(counts, neighbours, scale, progress);
  return counts;
}

}  // namespace winnow::model
