#include "models/walk/warp.hpp"

#include <algorithm>
#include <utility>

#include "models/walk/texels.hpp"

namespace winnow::model {
namespace {

/// Bounds the walk of one warp at a few milliseconds, whatever the kernel.
constexpr int64_t kMaxStepsPerWarp = 100'000;
/// A loop whose end depends on what the walk cannot know is given this many iterations.
constexpr int kUnknownIterations = 8;

/// The value in one lane of %lanemask_eq, %lanemask_lt, %lanemask_le, %lanemask_gt or %lanemask_ge.
Mask lane_mask(const std::string& name, int lane) {
  const Mask own = Mask{1} << lane, below = own - 1, above = ~(below | own);
  if (name.ends_with("eq")) return own;
  const Mask others = name[name.size() - 2] == 'l' ? below : above;
  return name.ends_with('t') ? others : own | others;
}

}  // namespace

WarpWalker::WarpWalker(const Program& program, const Launch& launch, Memory& memory)
    : program_(program),
      launch_(launch),
      memory_(memory),
      registers_(program.slots),
      margins_(program.linear_tests),
      iterations_(program.loops.size()) {
  for (const Register& known : program.registers) {
    if (known.slot < 0) continue;
    if (known.kind == Register::Kind::literal) registers_[known.slot].set(known.value);
    if (known.kind == Register::Kind::address) registers_[known.slot].set(memory.address_of(known.value));
    if (known.kind == Register::Kind::special) specials_.push_back(&known);
  }
}

const Lanes& WarpWalker::value(int operand) const {
  const int slot = program_.registers[operand].slot;
  return slot < 0 ? unknown_ : registers_[slot];
}

void WarpWalker::set_special(const Register& special, const BlockIndex& block, int warp) {
  const std::string& name = special.name;
  const size_t axis = std::min<size_t>(name.back() - 'x', 2);
  Lanes& lanes = registers_[special.slot];
  if (name.starts_with("%ntid")) return lanes.set(launch_.block[axis]);
  if (name.starts_with("%ctaid")) return lanes.set(block[axis]);
  if (name.starts_with("%nctaid")) return lanes.set(launch_.grid[axis]);
  if (name == "%warpid" || name == "WARP_SZ") return lanes.set(name == "%warpid" ? warp : kLanes);
  if (name == "%dynamic_smem_size") return lanes.set(launch_.dynamic_shared_bytes);
  const bool thread_index = name.starts_with("%tid"), mask = name.starts_with("%lanemask");
  const int64_t divisor = axis == 0 ? 1 : axis == 1 ? launch_.block[0] : launch_.block[0] * launch_.block[1];
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto thread = static_cast<uint32_t>(warp * kLanes + lane);
    if (thread_index)
      lanes.values[lane] = thread / static_cast<uint32_t>(divisor) % static_cast<uint32_t>(launch_.block[axis]);
    else if (mask)
      lanes.values[lane] = lane_mask(name, lane);
    else
      lanes.values[lane] = lane;
  }
  lanes.known = kAllLanes;
  lanes.uniform = std::ranges::count(lanes.values, lanes.values[0]) == kLanes;
}

double WarpWalker::walk(const BlockIndex& block, int warp, Detail detail, Observer& observer) {
  observer_ = &observer;
  detail_ = detail;
  weight_ = 1;
  work_ = 0;
  exact_ = true;
  step_limit_ = steps_ + kMaxStepsPerWarp;
  for (const Register* special : specials_) set_special(*special, block, warp);
  waiting_.assign(program_.blocks.size(), 0);
  const int64_t lanes = std::min<int64_t>(kLanes, launch_.threads() - int64_t{warp} * kLanes);
  alive_ = waiting_[0] = first_lanes(static_cast<int>(lanes));
  run_loop(0);
  return work_;
}

void WarpWalker::run_loop(int number) {
  const Loop& loop = program_.loops[number];
  const double outer_weight = weight_;
  observer_->enter_loop(number, weight_);
  Extrapolation extrapolation(program_, loop, detail_);
  double stretch = 1;
  const auto stretch_to = [&](double next) {
    if (stretch > 1 && next != stretch) observer_->end_window(stretch);
    if (next > 1 && next != stretch) observer_->begin_window();
    stretch = next;
    weight_ = outer_weight * next;
  };
  do {
    if (number > 0 && steps_ > step_limit_) {
      if (loop.way_out >= 0) waiting_[loop.way_out] |= waiting_[loop.header];
      waiting_[loop.header] = 0;
      doubts_.cut_short = true;
      exact_ = false;
      break;
    }
    const Mask active = waiting_[loop.header];
    if (number > 0) stretch_to(extrapolation.begin_iteration({registers_, margins_, active, work_}));
    iterations_[number] = extrapolation.iterations();
    exact_ = exact_ && extrapolation.exact();
    for (const auto& [index, is_loop] : loop.items) {
      if (waiting_[is_loop ? program_.loops[index].header : index] == 0) continue;
      is_loop ? run_loop(index) : run_block(index);
    }
  } while (number > 0 && waiting_[loop.header] != 0);
  stretch_to(1);
}

/// The lanes for which the instruction's predicate holds. Where that is unknown, it guesses about half of them. But at
/// a loop's exit they all stay for kUnknownIterations, and then all leave.
Mask WarpWalker::guarded(int index, Mask active) {
  const Instruction& instruction = program_.instructions[index];
  if (instruction.guard < 0) return active;
  const Lanes& guard = value(instruction.guard);
  const Mask holds = instruction.guard_negated ? ~guard.truth() : guard.truth();
  if ((active & ~guard.known) == 0) return active & holds;
  doubts_.unknown_branch = true;
  exact_ = false;
  auto guess = static_cast<Mask>(scramble(steps_ + index));
  if (instruction.op == Op::branch || instruction.op == Op::exit) {
    const auto leaves = [&](int block) { return block < 0 || !program_.in_loop(block, program_.blocks[block_].loop); };
    const bool time_to_leave = iterations_[program_.blocks[block_].loop] >= kUnknownIterations;
    const bool taken_leaves = leaves(instruction.target), other_leaves = leaves(program_.blocks[block_].next);
    if (taken_leaves != other_leaves) guess = taken_leaves == time_to_leave ? kAllLanes : 0;
  }
  return active & ((holds & guard.known) | (guess & ~guard.known));
}

void WarpWalker::run_block(int number) {
  const Block& block = program_.blocks[number];
  Mask active = std::exchange(waiting_[number], 0);
  const std::vector<int>& steps = block.steps[static_cast<size_t>(detail_)];
  block_ = number;
  steps_ += static_cast<int64_t>(steps.size()) + 1;
  work_ += block.issued * weight_;
  observer_->enter(number, active, weight_);
  for (const int index : steps) {
    const Instruction& instruction = program_.instructions[index];
    const Mask lanes = guarded(index, active);
    if (instruction.op == Op::branch || instruction.op == Op::exit) {
      if (instruction.op == Op::branch) waiting_[instruction.target] |= lanes;
      if (instruction.op == Op::exit) alive_ &= ~lanes;
      active &= ~lanes;
    } else if (lanes != 0) {
      accesses_memory(instruction) ? access(index, lanes) : evaluate(instruction, lanes);
    }
  }
  if (block.next >= 0) waiting_[block.next] |= active;
}

void WarpWalker::write(const Instruction& instruction, size_t result, const Lanes& lanes, Mask active) {
  const int slot = program_.registers[instruction.results[result]].slot;
  if (slot >= 0) registers_[slot].assign(lanes, instruction.overwrites || active == alive_ ? kAllLanes : active);
}

void WarpWalker::evaluate(const Instruction& instruction, Mask active) {
  std::array<const Lanes*, 4> operands = {&unknown_, &unknown_, &unknown_, &unknown_};
  for (size_t i = 0; i < std::min(operands.size(), instruction.operands.size()); ++i)
    operands[i] = &value(instruction.operands[i]);
  if (instruction.linear_test >= 0) margins_[instruction.linear_test].record(instruction, *operands[0], *operands[1]);
  // The CPU rounds differently from the GPU.
  if (is_float(instruction.type) && instruction.op != Op::move && instruction.op != Op::select) exact_ = false;
  for (size_t i = 1; i < std::min(instruction.results.size(), scratch_.size()); ++i) scratch_[i].forget();
  compute(instruction, operands, active, scratch_);
  for (size_t i = 0; i < instruction.results.size(); ++i)
    write(instruction, i, i < scratch_.size() ? scratch_[i] : unknown_, active);
}

void WarpWalker::access(int index, Mask active) {
  const Instruction& instruction = program_.instructions[index];
  const Lanes& base = value(instruction.operands[0]);
  Mask known = base.known & active;
  Space space = instruction.space;
  if (space == Space::generic)
    space = known == 0
                ? Space::global
                : std::clamp(static_cast<Space>(base[std::countr_zero(known)] >> 60), Space::global, Space::parameter);
  const uint64_t shift = instruction.offset - (instruction.space == Space::generic ? window_of(space) : 0);
  const uint64_t kept = space == Space::global || space == Space::constant ? ~uint64_t{0} : 0xFFFFFFFF;
  Request request;
  request.active = active;
  request.width = instruction.width;
  for (int lane = 0; lane < kLanes; ++lane) request.addresses[lane] = (base[lane] + shift) & kept;
  if (instruction.coordinates > 0) known &= fetch_texels(instruction, request);
  // An unknown address is taken to be scattered: over 16 KiB of shared memory, or over memory that is no buffer.
  for_lanes(active & ~known, [&](int lane) {
    request.addresses[lane] = scramble(steps_ * kLanes + int64_t{index} * 977 + lane) %
                              (space == Space::global ? 1 << 20 : 1 << 10) * std::max(4, request.width);
  });
  if (instruction.value_needed <= detail_ && instruction.coordinates == 0)
    move_data(instruction, space, request, base.uniform && known == active ? kAllLanes : known);
  if (instruction.observed > detail_) return;
  doubts_.unknown_address |= known != active;
  if (instruction.is_bulk) return report_bulk(index, request);
  if (instruction.rows > 0) return report_matrix(index, space, request);
  if (instruction.merged_width > request.width) {
    request.width = instruction.merged_width;
    for (uint64_t& address : request.addresses) address &= 0 - static_cast<uint64_t>(request.width);
  }
  const bool may_be_cut = instruction.op == Op::async_copy || instruction.coordinates > 0;
  observer_->access(index, space, request, exact_ && known == active && !may_be_cut, weight_);
}

/// The texture that a fetch reads, or null if that is not known.
const TextureShape* WarpWalker::texture_of(const Instruction& instruction, const Request& request) const {
  const std::optional<Memory::Place> place = memory_.locate(request.addresses[std::countr_zero(request.active)]);
  if (!place || std::ssize(instruction.operands) <= instruction.coordinates) return nullptr;
  const std::optional<TextureShape>& shape = memory_.regions()[place->region].texture;
  return shape ? &*shape : nullptr;
}

/// Moves each address from the texture to its texel, and returns the lanes for which that is known. The results are the
/// nearest texel's, since the walk does not filter.
Mask WarpWalker::fetch_texels(const Instruction& instruction, Request& request) {
  const TextureShape* shape = texture_of(instruction, request);
  std::array<uint64_t, kLanes> texels{};
  Mask known = 0;
  if (shape) {
    const Lanes &x = value(instruction.operands[1]), &y = value(instruction.operands[instruction.coordinates]);
    const auto number = [&](uint64_t bits) -> double {
      const auto low = static_cast<uint32_t>(bits);
      if (is_float(instruction.source_type)) return std::bit_cast<float>(low);
      return static_cast<int32_t>(low);
    };
    request.width = shape->texel_bytes;
    for (int lane = 0; lane < kLanes; ++lane) {
      const double across = number(x[lane]), down = instruction.coordinates > 1 ? number(y[lane]) : 0;
      request.addresses[lane] += offset_of_texel(*shape, across, down);
      texels[lane] = number_of_texel(*shape, across, down);
    }
    known = x.known & y.known & request.active;
  }
  if (instruction.value_needed > detail_) return known;
  exact_ = false;
  for (size_t channel = 0; channel < instruction.results.size(); ++channel) {
    Lanes fetched;
    fetched.uniform = false;
    fetched.values.fill(0);
    fetched.known = shape && shape->fetch ? known : 0;
    for_lanes(fetched.known, [&](int lane) { fetched.values[lane] = shape->fetch(texels[lane], channel); });
    write(instruction, channel, fetched, request.active);
  }
  return known;
}

// A bulk copy counts as the requests that a warp would make for the same bytes.
void WarpWalker::report_bulk(int index, const Request& starts) {
  constexpr uint64_t kMostBytes = 1 << 18;
  const Lanes& sizes = value(program_.instructions[index].operands.back());
  doubts_.unknown_address |= (starts.active & ~sizes.known) != 0;
  for_lanes(starts.active & sizes.known, [&](int issuer) {
    const auto pieces = static_cast<int>(std::min(sizes[issuer], kMostBytes)) / starts.width;
    Request request = starts;
    for (int first = 0; first < pieces; first += kLanes, ++steps_) {
      request.active = first_lanes(pieces - first);
      for (int lane = 0; lane < kLanes; ++lane)
        request.addresses[lane] = starts.addresses[issuer] + static_cast<uint64_t>(first + lane) * starts.width;
      observer_->access(index, Space::global, request, false, weight_);
    }
  });
}

void WarpWalker::move_data(const Instruction& instruction, Space space, const Request& request, Mask known) {
  if (gives_out_places(instruction)) return take_places(instruction, space, request, known);
  if (instruction.op == Op::store) store_operands(instruction, space, request, known);
  for (size_t result = 0; result < instruction.results.size(); ++result)
    load_result(instruction, result, space, request, known);
}

/// The lanes add in turn, as if no other block did.
void WarpWalker::take_places(const Instruction& instruction, Space space, const Request& request, Mask known) {
  const Lanes& amounts = value(instruction.operands[1]);
  Lanes places;
  places.uniform = false;
  places.values.fill(0);
  places.known = known & request.active & amounts.known;
  for_lanes(places.known, [&](int lane) {
    places.values[lane] = memory_.count_up(space, request.addresses[lane], request.width, amounts[lane]);
  });
  exact_ = false;
  write(instruction, 0, places, request.active);
}

void WarpWalker::store_operands(const Instruction& instruction, Space space, const Request& request, Mask known) {
  const int size = std::max(1, bits_of(instruction.type) / 8);
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    const Lanes& stored = value(instruction.operands[i]);
    for_lanes(known & request.active, [&](int lane) {
      memory_.store(space, request.addresses[lane] + (i - 1) * size, lane,
                    (stored.known >> lane & 1) != 0 ? std::optional(stored[lane]) : std::nullopt);
    });
  }
}

/// Sets one result of an access. Only those of a plain load are known, and not those of an atomic or a matrix load.
void WarpWalker::load_result(const Instruction& instruction, size_t result, Space space, const Request& request,
                             Mask known) {
  Lanes& loaded = scratch_[0];
  loaded.forget();
  if (instruction.op != Op::load) return write(instruction, result, loaded, request.active);

  const int width = bits_of(instruction.type), size = std::max(1, width / 8);
  const auto widened = [&](uint64_t bits) -> uint64_t {
    if (instruction.type == Type::s32 && program_.registers[instruction.results[result]].bits == 64)
      return sign_extended(bits, width);
    if (is_signed(instruction.type) && width < 32) return static_cast<uint32_t>(sign_extended(bits, width));
    return bits & ~uint64_t{0} >> (64 - width);
  };
  loaded.uniform = value(instruction.operands[0]).uniform && space != Space::local;
  if (!loaded.uniform) loaded.values.fill(0);
  for_lanes(loaded.uniform ? known & 1 : known, [&](int lane) {
    const Memory::Loaded found = memory_.load(space, request.addresses[lane] + result * size, size, lane);
    loaded.values[lane] = widened(found.bits);
    if (found.known) loaded.known |= loaded.uniform ? kAllLanes : Mask{1} << lane;
    // The kernel may have changed what a plain load reads.
    exact_ = exact_ && found.exact && instruction.read_only;
  });
  write(instruction, result, loaded, request.active);
}

// A tile moves as rows of 16 bytes, eight to a wavefront. ldmatrix takes each row's address from a lane; wmma takes
// one address and a stride.
void WarpWalker::report_matrix(int index, Space space, Request request) {
  constexpr int kRowBytes = 16;
  const Instruction& instruction = program_.instructions[index];
  request.width = kRowBytes;
  if (instruction.mode == Mode::index) {
    request.active = first_lanes(instruction.rows);
    return observer_->access(index, space, request, false, weight_);
  }
  const uint64_t origin = request.addresses[std::countr_zero(request.active)];
  const uint64_t pitch = value(instruction.operands.back())[0] * std::max(1, bits_of(instruction.type) / 8);
  const int pieces = instruction.rows * std::max(1, instruction.width / kRowBytes);
  for (int first = 0; first < pieces; first += kLanes) {
    request.active = first_lanes(pieces - first);
    for (int lane = 0; lane < kLanes; ++lane)
      request.addresses[lane] = origin + (first + lane) % instruction.rows * pitch +
                                static_cast<uint64_t>((first + lane) / instruction.rows) * kRowBytes;
    observer_->access(index, space, request, false, weight_);
  }
}

}  // namespace winnow::model
