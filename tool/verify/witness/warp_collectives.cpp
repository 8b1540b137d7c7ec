// What the lanes of a warp do together.
#include "verify/witness/warp.hpp"

namespace winnow::witness {
namespace {

/// The result of a vote among the lanes of `group`, of which those in `yes` vote yes.
uint64_t vote_result(Mode mode, Mask group, Mask yes) {
  const Mask in_favour = group & yes;
  if (mode == Mode::ballot) return in_favour;
  if (mode == Mode::any) return in_favour != 0;
  return in_favour == group || (mode == Mode::uniform && in_favour == 0);
}

/// The lanes of `group` that hold the same value as `lane`.
Mask matching_lanes(const Lanes& values, ScalarType type, Mask group, int lane) {
  Mask equal = 0;
  for_lanes(group, [&](int other) {
    if (extended(values.bits[other] ^ values.bits[lane], type) == 0) equal |= Mask{1} << other;
  });
  return equal;
}

}  // namespace

/// The lanes that the active ones name in their member masks.
Mask Warp::members(const Step& step, Mask active) const {
  Mask named = 0;
  if (!step.operands.empty())
    for_lanes(active, [&](int lane) { named |= static_cast<Mask>(read(step.operands.back()).bits[lane]); });
  return named;
}

void Warp::shuffle(const Step& step, Mask active) {
  if (step.operands.size() < 3) throw Stop{Stop::Kind::unknown, "a shuffle of an unusual form"};
  const Lanes &values = read(step.operands[0]), &choices = read(step.operands[1]), &limits = read(step.operands[2]);
  Lanes &out = results_[0], &in_range = results_[1];
  out.sources = values.sources;
  block_.run.used |= marks_of(step.operands[1], active);
  for_lanes(active, [&](int lane) {
    const int choice = static_cast<int>(choices.bits[lane] & 31),
              segment = static_cast<int>(limits.bits[lane] >> 8 & 31);
    const int bound = (lane & segment) | (static_cast<int>(limits.bits[lane] & 31) & ~segment);
    const int wanted = step.mode == Mode::up          ? lane - choice
                       : step.mode == Mode::down      ? lane + choice
                       : step.mode == Mode::butterfly ? lane ^ choice
                                                      : (lane & segment) | (choice & ~segment);
    const bool within = step.mode == Mode::up ? wanted >= bound : wanted <= bound;
    const int from = within ? wanted : lane;
    out.set(lane, (active >> from & 1) != 0 ? values.at(from) : block_.run.memory.garbage(from));
    in_range.set(lane, {within});
  });
}

/// Runs a shuffle, vote, match, reduction or warp barrier, or a query of the active lanes or of an address's space.
void Warp::collective(const Step& step, Mask active) {
  if (step.op != Op::active_mask && step.op != Op::in_space) synced_ = ++block_.moment.now;
  if (step.op == Op::warp_sync) return;
  Lanes& out = results_[0];
  const Lanes& in = step.operands.empty() ? out : read(step.operands[0]);
  const Mask yes = step.op == Op::vote ? truth_of(step.operands.at(0), step.first_negated) : 0;
  out.sources = in.sources;
  // The last group that was reduced, with its total, since most lanes name the same group.
  std::optional<std::pair<Mask, Number>> reduced;
  const auto result_for = [&](int lane) -> Number {
    if (step.op == Op::active_mask) return {active};
    if (step.op == Op::in_space) {
      const size_t region = place_of(in.bits[lane], Space::generic).region;
      return {region < block_.run.memory.regions().size() && block_.run.memory.regions()[region].space == step.space};
    }
    const Mask group = active & members(step, Mask{1} << lane);
    if (step.op == Op::vote) return {vote_result(step.mode, group, yes)};
    if (step.op == Op::match) return {matching_lanes(in, step.type, group, lane)};
    if (!reduced || reduced->first != group) {
      Number total = in.at(std::countr_zero(group | Mask{1} << lane));
      for_lanes(group & (group - 1),
                [&](int other) { total = block_.run.arithmetic.combine(step, total, in.at(other)); });
      reduced = {group, total};
    }
    return reduced->second;
  };
  if ((step.op == Op::match || (step.op == Op::reduce && step.combine != Op::add)) && (in.symbolic & active) != 0) {
    block_.run.lossy = true;
    if (step.op == Op::match) make_known(in.sources);
  }
  if (step.op == Op::shuffle) {
    shuffle(step, active);
  } else {
    const Marks marks = marks_of_operands(step, active);
    for_lanes(active, [&](int lane) {
      out.set(lane, result_for(lane));
      out.mark(lane, marks);
    });
  }
  for (size_t i = 0; i < step.results.size(); ++i) write(step.results[i], results_[i], active);
}

}  // namespace winnow::witness
