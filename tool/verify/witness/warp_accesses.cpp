// A warp's loads, stores, atomics and asynchronous copies.
#include "verify/witness/warp.hpp"

namespace winnow::witness {
namespace {

int width_of(const Step& step) { return size_of(step.type) * (step.paired ? 2 : 1); }

}  // namespace

Moment Warp::moment_of(int lane) const {
  Moment moment = block_.moment;
  moment.warp_synced = synced_;
  moment.thread = static_cast<uint16_t>(number_ * kLanes + lane);
  return moment;
}

/// A symbolic address serves as it is while it stays in bounds, as that of a table that a byte indexes does.
Place Warp::locate(const Lanes& address, int lane, int64_t offset, Space space, int size, bool writes) {
  const Place place = place_of(address.bits[lane] + offset, space);
  const bool symbolic = (address.symbolic >> lane & 1) != 0;
  block_.run.indirect = block_.run.indirect || symbolic;
  if (writes) block_.run.used |= address.marks_at(lane);
  if (block_.run.memory.contains(place, size)) {
    int& widest = block_.run.memory.regions()[place.region].widest;
    widest = std::max(widest, size);
    return place;
  }
  if (symbolic) make_known(address.sources);
  if (symbolic) throw Stop{Stop::Kind::unknown, "an address that comes from a texture or an unset value"};
  throw Stop{Stop::Kind::fault, block_.run.memory.stray(place, size, writes)};
}

void Warp::load(const Step& step, Mask active) {
  Memory& memory = block_.run.memory;
  const Lanes& address = read(step.operands[0]);
  const int width = width_of(step), count = static_cast<int>(step.results.size());
  const int first = std::countr_zero(active), last = std::bit_width(active) - 1;
  const Place common = locate(address, first, step.offset, step.space, width * count, false);
  bool uniform = memory.regions()[common.region].space != Space::local;
  for_lanes(active, [&](int lane) { uniform = uniform && address.bits[lane] == address.bits[first]; });
  Sources sources = 0;
  // Of lanes that read one address, two are enough to show any race.
  const Mask readers = uniform ? Mask{1} << first | Mask{1} << last : active;
  for_lanes(readers, [&](int lane) {
    Place place = locate(address, lane, step.offset, step.space, width * count, false);
    sources |= memory.regions()[place.region].sources;
    block_.busy = block_.busy || place.region < block_.buffers;
    for (int i = 0; i < count; ++i, place.offset += width) {
      Number number = memory.load(place, width, moment_of(lane));
      if (is_signed(step.type)) number.bits = extended(number.bits, step.type);
      results_[i].set(lane, number);
    }
    block_.run.work += int64_t{lane % 2} * count;
  });
  for (int i = 0; i < count; ++i) {
    Lanes& out = results_[i];
    const Number shared_value = out.at(first);
    for_lanes(active & ~readers, [&](int lane) { out.set(lane, shared_value); });
    for_lanes(active & address.marked, [&](int lane) { out.mark(lane, out.marks_at(lane) | address.marks_at(lane)); });
    out.sources = sources;
    write(step.results[i], out, active);
  }
}

void Warp::store(const Step& step, Mask active) {
  Memory& memory = block_.run.memory;
  const int width = width_of(step), count = static_cast<int>(step.operands.size()) - (step.has_policy ? 2 : 1);
  for_lanes(active, [&](int lane) {
    Place place = locate(read(step.operands[0]), lane, step.offset, step.space, width * count, true);
    block_.busy = block_.busy || place.region < block_.buffers;
    for (int i = 0; i < count; ++i, place.offset += width) {
      const Lanes& values = read(step.operands[i + 1]);
      memory.store(place, width, values.at(lane), moment_of(lane));
      memory.regions()[place.region].sources |= values.sources;
      if (place.region < block_.buffers) block_.run.used |= values.marks_at(lane);
    }
    block_.run.work += int64_t{lane % 2} * count;
  });
}

void Warp::atomic(const Step& step, Mask active) {
  Run& run = block_.run;
  const int width = width_of(step);
  const Lanes& operand = read(step.operands[1]);
  const bool returns = !step.results.empty() && block_.code.registers[step.results[0]].is_read;
  Lanes& out = results_[0];
  out.sources = 0;
  for_lanes(active, [&](int lane) {
    const Place place = locate(read(step.operands[0]), lane, step.offset, step.space, width, true);
    Region& region = run.memory.regions()[place.region];
    const Number before = run.memory.load(place, width, moment_of(lane), true);
    Number after = operand.at(lane);
    if (step.combine == Op::compare_exchange || step.combine == Op::increment || step.combine == Op::decrement)
      if (before.symbolic) make_known(region.sources & block_.integer_sources);
    if (step.combine == Op::compare_exchange)
      after = extended(before.bits ^ after.bits, step.type) == 0 ? read(step.operands.at(2)).at(lane) : before;
    else if (step.combine != Op::exchange)
      after = run.arithmetic.combine(step, before, after);
    after.marks = before.marks | marks_of_operands(step, Mask{1} << lane);
    if (place.region < block_.buffers) run.used |= after.marks;
    run.memory.store(place, width, after, moment_of(lane), true);
    out.set(lane, before);
    out.sources |= region.sources |= operand.sources;

    const bool changes = after.bits != before.bits || operand.at(lane).symbolic;
    block_.busy = block_.busy || (place.region < block_.buffers && (changes || returns));
    run.contended = run.contended || (is_real(step.type) && region.cell_at(place.offset).atomics > 2);
    run.lossy = run.lossy || (step.combine != Op::add && after.symbolic);
    run.work += 4;
  });
  run.depends_on_order = run.depends_on_order || returns;
  if (returns) write(step.results[0], out, active);
}

// The operands are the two addresses, the second one's offset, the size, and maybe how much of that is read.
void Warp::start_copy(const Step& step, Mask active) {
  constexpr int kWord = 4;
  Memory& memory = block_.run.memory;
  const int size = static_cast<int>(std::clamp<uint64_t>(read(step.operands[3]).bits[0], kWord, 16));
  const bool is_partial = step.operands.size() > (step.has_policy ? 5 : 4);
  if (is_partial && block_.code.is_predicate(step.operands[4]))
    throw Stop{Stop::Kind::unknown, "a predicated cp.async"};
  for_lanes(active, [&](int lane) {
    const int taken = is_partial ? static_cast<int>(read(step.operands[4]).bits[lane]) : size;
    if (taken % kWord != 0) throw Stop{Stop::Kind::unknown, "a cp.async of a part of a word"};
    const Place to = locate(read(step.operands[0]), lane, step.offset, Space::shared, size, true);
    for (int done = 0; done < size; done += kWord) {
      Number value;
      if (done < taken) {
        const auto offset = static_cast<int64_t>(read(step.operands[2]).bits[0]) + done;
        const Place from = locate(read(step.operands[1]), lane, offset, Space::global, kWord, false);
        value = memory.load(from, kWord, moment_of(lane));
        value.marks |= read(step.operands[1]).marks_at(lane);
        memory.regions()[from.region].widest = std::max(memory.regions()[from.region].widest, size);
        memory.regions()[to.region].sources |= memory.regions()[from.region].sources;
      }
      // Until the warp waits for the copy, its target holds anything.
      const Place target = {to.region, to.offset + done};
      memory.store(target, kWord, memory.garbage(target.offset), moment_of(lane));
      copies_.back().push_back({target, kWord, value, static_cast<uint16_t>(lane)});
    }
    block_.run.work += size / kWord;
  });
  block_.busy = true;
}

void Warp::finish_copies(size_t groups_left) {
  for (; copies_.size() > groups_left; copies_.pop_front())
    for (const Copy& copy : copies_.front())
      block_.run.memory.store(copy.to, copy.size, copy.value, moment_of(copy.thread));
  if (copies_.empty()) copies_.emplace_back();
}

}  // namespace winnow::witness
