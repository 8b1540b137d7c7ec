// The warp's flow of control.
#include "verify/witness/warp.hpp"

namespace winnow::witness {
namespace {

/// A loop whose test is symbolic ends at random. If a warp takes this many symbolic branches, it may never end.
constexpr int kMostSymbolicBranches = 1 << 14;
constexpr size_t kMostResults = 8;

bool needs_all_members(Op op) { return (op >= Op::shuffle && op <= Op::match) || op == Op::warp_sync; }

uint64_t lane_mask(Mode mode, int lane) {
  const uint64_t below = low_bits(lane), own = uint64_t{1} << lane;
  const uint64_t mask = mode == Mode::eq   ? own
                        : mode == Mode::lt ? below
                        : mode == Mode::le ? below | own
                        : mode == Mode::gt ? ~(below | own)
                                           : ~below;
  return mask & kAllLanes;
}

/// Whether a known operand without marks decides the result alone: the zeros of an `and`, or the ones of an `or`.
bool is_masked(const Step& step, std::span<const Lanes* const> operands, int lane) {
  const bool is_comparison = step.op == Op::compare;
  const Op op = is_comparison ? step.combine : step.op;
  if (op != Op::bit_and && op != Op::bit_or) return false;
  const uint64_t all = is_comparison ? 1 : low_bits(bits_of(step.type));
  const uint64_t deciding = (op == Op::bit_or) != (is_comparison && step.last_negated) ? all : 0;
  return std::ranges::any_of(is_comparison ? operands.last(1) : operands, [&](const Lanes* operand) {
    const Number number = operand->at(lane);
    return !number.symbolic && number.marks == 0 && (number.bits & all) == deciding;
  });
}

}  // namespace

Warp::Warp(Block& block) : block_(block), registers_(block.code.slots), results_(kMostResults) {}

void Warp::start(int number) {
  number_ = number;
  synced_ = block_.moment.now;
  symbolic_branches_ = 0;
  copies_.assign(1, {});
  const auto& size = block_.invocation.block;
  const int64_t first = int64_t{number} * kLanes;
  paths_ = {{.lanes = static_cast<Mask>(
                 low_bits(static_cast<int>(std::min<int64_t>(kLanes, size[0] * size[1] * size[2] - first))))}};
  for (const int id : block_.code.specials) {
    const Register& special = block_.code.registers[id];
    auto& bits = registers_[special.slot].bits;
    const auto stride = static_cast<uint32_t>(special.value == 0   ? 1
                                              : special.value == 1 ? size[0]
                                                                   : size[0] * size[1]);
    switch (special.kind) {
      case Register::Kind::thread:
        for (uint32_t lane = 0; lane < kLanes; ++lane)
          bits[lane] = (static_cast<uint32_t>(first) + lane) / stride % static_cast<uint32_t>(size[special.value]);
        break;
      case Register::Kind::block:
        bits.fill(block_.index[special.value]);
        break;
      case Register::Kind::block_size:
        bits.fill(size[special.value]);
        break;
      case Register::Kind::grid_size:
        bits.fill(block_.invocation.grid[special.value]);
        break;
      case Register::Kind::shared_size:
        bits.fill(block_.invocation.shared_bytes);
        break;
      default:
        for (int lane = 0; lane < kLanes; ++lane)
          bits[lane] = special.kind == Register::Kind::lane ? lane : lane_mask(static_cast<Mode>(special.value), lane);
    }
  }
}

const Lanes& Warp::read(int id) const {
  const Register& named = block_.code.registers[id];
  return named.is_constant() ? block_.constants[named.slot] : registers_[named.slot];
}

void Warp::write(int id, const Lanes& value, Mask lanes) {
  registers_[block_.code.registers[id].slot].assign(value, lanes);
}

Mask Warp::truth_of(int id, bool negated) const { return negated ? ~read(id).truth() : read(id).truth(); }

/// The marks that a register has in any of those lanes.
Marks Warp::marks_of(int id, Mask lanes) const {
  const Lanes& value = read(id);
  Marks marks = 0;
  for_lanes(lanes & value.marked, [&](int lane) { marks |= value.marks[lane]; });
  return marks;
}

Marks Warp::marks_of_operands(const Step& step, Mask lanes) const {
  Marks marks = 0;
  for (const int id : step.operands) marks |= marks_of(id, lanes);
  return marks;
}

/// Gives each lane of the results the marks of its operands. A choice takes none from the one that it passes over, and
/// a result none at all if an unmarked operand decides it alone.
void Warp::mark_results(const Step& step, Mask active) {
  Mask marked = 0;
  for (const Lanes* operand : operands_) marked |= operand->marked & active;
  for_lanes(marked, [&](int lane) {
    if (is_masked(step, operands_, lane)) marked &= ~(Mask{1} << lane);
  });
  for (Lanes& result : std::span(results_).first(step.results.size())) {
    for_lanes(marked, [&](int lane) {
      result.mark(lane, step.op == Op::select ? result.marks_at(lane) | operands_.at(2)->marks_at(lane)
                                              : marks_of_operands(step, Mask{1} << lane));
    });
    result.marked &= marked;
  }
}

/// If any of those regions is still symbolic, the run starts again with them known.
void Warp::make_known(Sources sources) {
  if (block_.run.memory.make_known(sources)) throw Stop{Stop::Kind::again};
}

/// Joins the paths that have met, and gives the one to run. Null if all wait at the block's barrier.
Warp::Path* Warp::next_path() {
  using State = Path::State;
  std::ranges::sort(paths_, {}, &Path::next);
  for (size_t i = 1; i < paths_.size(); ++i) {
    if (paths_[i].next != paths_[i - 1].next) continue;
    paths_[i - 1] = {paths_[i].next, paths_[i].lanes | paths_[i - 1].lanes, State::running};
    paths_.erase(paths_.begin() + static_cast<std::ptrdiff_t>(i--));
  }
  for (Path& path : paths_)
    if (path.state == State::running) return &path;
  // The lanes that it waits for will never come, so it goes on without them, as a GPU does.
  for (Path& path : paths_) {
    if (path.state != State::waits_for_lanes) continue;
    path.state = State::released;
    return &path;
  }
  return nullptr;
}

bool Warp::run() {
  while (Path* chosen = next_path()) {
    const Path path = *chosen;
    paths_.erase(paths_.begin() + (chosen - paths_.data()));
    size_t limit = block_.code.steps.size();
    for (const Path& other : paths_)
      if (other.next > path.next) limit = std::min(limit, other.next);
    follow(path, limit);
    if (block_.run.exceeds(block_.work_limit)) throw Stop{Stop::Kind::too_long};
  }
  if (paths_.empty()) finish_copies(0);
  return !paths_.empty();
}

/// Runs a path until it reaches step `limit`, branches, waits or ends. What is left of it goes back among the paths.
void Warp::follow(Path path, size_t limit) {
  using State = Path::State;
  for (; path.next < limit; ++path.next, path.state = State::running) {
    const Step& step = block_.code.steps[path.next];
    const Mask active = step.guard < 0 ? path.lanes : path.lanes & truth_of(step.guard, step.guard_negated);
    ++block_.run.work;
    if (step.guard >= 0) block_.run.used |= marks_of(step.guard, path.lanes);
    if (step.op == Op::branch && step.guard >= 0) note_branch(step, path.lanes);
    if (active == 0) continue;
    if (is_lanewise(step.op)) {
      calculate(step, active);
      if (step.op == Op::compare) note_coverage(path.next, active);
      continue;
    }
    if (needs_all_members(step.op) && path.state != State::released) {
      const auto is_awaited = [&](const Path& other) { return (other.lanes & members(step, active)) != 0; };
      if (std::ranges::any_of(paths_, is_awaited))
        return paths_.push_back({path.next, path.lanes, State::waits_for_lanes});
    }
    switch (step.op) {
      case Op::barrier:
        if (step.operands.size() != (step.results.empty() ? 1 : 2) || read(step.operands[0]).bits[0] != 0)
          throw Stop{Stop::Kind::unknown, "a barrier for a part of a block"};
        block_.run.used |= marks_of_operands(step, active);
        [[fallthrough]];
      case Op::branch:
      case Op::exit:
        if (step.op == Op::barrier) paths_.push_back({path.next, active, State::at_barrier});
        if (step.op == Op::branch) paths_.push_back({static_cast<size_t>(step.target), active});
        if (active != path.lanes) paths_.push_back({path.next + 1, path.lanes & ~active});
        return;
      case Op::load:
        load(step, active);
        break;
      case Op::store:
        store(step, active);
        break;
      case Op::atomic:
        atomic(step, active);
        break;
      case Op::async_copy:
        start_copy(step, active);
        break;
      case Op::async_commit:
        copies_.emplace_back();
        break;
      case Op::async_wait:
        finish_copies(step.operands.empty() ? 0 : read(step.operands[0]).bits[0] + 1);
        break;
      case Op::trap:
        throw Stop{Stop::Kind::fault, "an assertion fails"};
      case Op::unknown:
        throw Stop{Stop::Kind::unknown, step.text};
      case Op::nothing:
        break;
      default:
        collective(step, active);
    }
  }
  paths_.push_back(path);
}

/// Notes the data that decides a branch. After too many symbolic branches, the run starts again with that data known.
void Warp::note_branch(const Step& step, Mask lanes) {
  const Lanes& test = read(step.guard);
  if ((test.symbolic & lanes) == 0) return;
  block_.run.branched_on |= test.sources;
  if (++symbolic_branches_ > kMostSymbolicBranches) make_known(test.sources);
}

void Warp::note_coverage(size_t comparison, Mask active) {
  Coverage& coverage = block_.run.coverage;
  if (coverage[2 * comparison] && coverage[2 * comparison + 1]) return;
  const Mask holds = results_[0].truth();
  if ((active & ~holds) != 0) coverage[2 * comparison] = true;
  if ((active & holds) != 0) coverage[2 * comparison + 1] = true;
}

void Warp::calculate(const Step& step, Mask active) {
  if (step.op == Op::move && step.offset == 0) return write(step.results[0], read(step.operands.at(0)), active);
  Lanes& out = results_[0];
  if (step.op == Op::move || step.op == Op::to_shared || step.op == Op::from_shared) {
    out.assign(read(step.operands.at(0)), kAllLanes);
    for (uint64_t& address : out.bits) {
      address += step.offset;
      if (step.op == Op::to_shared) address = shared_address(place_of(address, Space::generic));
      if (step.op == Op::from_shared) address = generic_address(place_of(address, Space::shared));
    }
    return write(step.results[0], out, active);
  }
  operands_.clear();
  for (const int id : step.operands) operands_.push_back(&read(id));
  block_.run.arithmetic.compute(step, operands_, active, std::span(results_).first(step.results.size()));
  mark_results(step, active);
  if (block_.looks_for_overflow && !block_.run.wraps)
    block_.run.wraps = overflows(step, operands_, active & ~out.symbolic);
  if ((out.symbolic & active) != 0) {
    // Random bits would hardly ever come near a bound or hit a special value.
    if (step.op == Op::compare && !is_real(step.type) && (out.sources & block_.integer_sources) != 0)
      make_known(out.sources & block_.integer_sources);
    const bool masks_data = (step.op == Op::bit_and || step.op == Op::bit_or) && operands_.size() == 2 &&
                            (operands_[0]->symbolic & operands_[1]->symbolic & active) != 0;
    block_.run.lossy =
        block_.run.lossy || masks_data || step.op == Op::compare || step.op == Op::min || step.op == Op::max;
  }
  for (size_t i = 0; i < step.results.size(); ++i) write(step.results[i], results_[i], active);
}

std::pair<int, int> Warp::barrier_votes() const {
  std::pair<int, int> votes;
  for (const Path& path : paths_) {
    const Step& step = block_.code.steps[path.next];
    votes.first += std::popcount(path.lanes);
    if (!step.results.empty())
      votes.second += std::popcount(path.lanes & truth_of(step.operands[1], step.last_negated));
  }
  return votes;
}

void Warp::pass_barrier(int voters, int in_favour) {
  synced_ = block_.moment.now;
  for (Path& path : paths_) {
    const Step& step = block_.code.steps[path.next++];
    path.state = Path::State::running;
    if (step.results.empty()) continue;
    Lanes verdict{};
    verdict.bits.fill(step.combine == Op::add      ? in_favour
                      : step.combine == Op::bit_or ? in_favour > 0
                                                   : in_favour == voters);
    write(step.results[0], verdict, path.lanes);
  }
}

}  // namespace winnow::witness
