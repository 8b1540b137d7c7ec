#include "models/walk/footprint.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace winnow::model {
namespace {

void scale_by(double scale, RegionTraffic& region) {
  for (double* sum : {&region.first_sectors, &region.first_lines, &region.atomic_turns, &region.padding_bytes,
                      &region.runs, &region.continued_runs})
    *sum *= scale;
  for (BySharing* bytes : {&region.read_bytes, &region.written_bytes})
    for (double& part : *bytes) part *= scale;
}

/// The typical number of requests between two uses that lie at an index into Counts::reuse.
double requests_at(size_t distance) {
  return distance <= 1 ? static_cast<double>(distance) : 0.75 * std::ldexp(1, static_cast<int>(distance));
}

}  // namespace

size_t Footprint::slot_of(uint64_t line) const {
  size_t slot = (line * 0x9E3779B97F4A7C15ULL >> 40) & (table_.size() - 1);
  while (table_[slot].key != 0 && table_[slot].key != line + 1) slot = (slot + 1) & (table_.size() - 1);
  return slot;
}

Footprint::Entry& Footprint::entry(uint64_t line, int instruction) {
  if (2 * used_ > table_.size()) {
    std::vector<Entry> old(4 * table_.size());
    old.swap(table_);
    for (const Entry& moved : old)
      if (moved.key != 0) table_[slot_of(moved.key - 1)] = moved;
  }
  Entry& found = table_[slot_of(line)];
  if (found.key == 0) {
    found = {.key = line + 1, .instruction = instruction, .first_time = static_cast<float>(clock_)};
    ++used_;
  }
  return found;
}

size_t Footprint::region_number(uint64_t line) const {
  const std::optional<Memory::Place> place = memory_.locate(line * kLineBytes);
  return place ? place->region : regions_.size() - 1;
}

RegionTraffic& Footprint::region_of(uint64_t line) { return regions_[region_number(line)]; }

size_t Footprint::distance_of(double requests) {
  return std::min<size_t>(std::bit_width(static_cast<uint64_t>(std::min(requests, 1e9))), kDistances - 2);
}

// The time from now to the nearest touch of the line. The warps are walked one after another but run together, so that
// need not be the touch that was walked last. It adds the line's first and last touch to its moments.
double Footprint::time_apart(Entry& seen) const {
  const double since_last = std::abs(clock_ - seen.last_time);
  if (moment_ == 0) return since_last;
  const auto moment_of = [&](double time) { return static_cast<int>(std::min<double>(kMoments - 1, time / moment_)); };
  seen.moments |= uint64_t{1} << moment_of(seen.first_time) | uint64_t{1} << moment_of(seen.last_time);
  const int now = moment_of(clock_);
  const int nearest =
      std::min(std::countr_zero(seen.moments >> now), std::countl_zero(seen.moments << (kMoments - 1 - now)));
  return std::min(since_last, moment_ * std::max<double>(0.5, nearest));
}

// Counts a touch of the line, and returns the index into `touches_` for the time since the one before. Warps are taken
// to advance together, so the same clock serves for a line that another warp has touched.
size_t Footprint::touch(Entry& seen, double weight) {
  const bool is_new = (seen.read_mask | seen.written_mask) == 0;
  const size_t distance = is_new ? kDistances - 1 : distance_of(time_apart(seen));
  touches_[distance] += weight;
  seen.last_time = static_cast<float>(clock_);
  return distance;
}

std::optional<size_t> Footprint::load(int instruction, const Lines& lines, bool bypasses_l1, double weight) {
  ++clock_;
  bool earlier = !bypasses_l1;
  size_t furthest = 0;
  for (const auto [line, sectors] : lines.all()) {
    Entry& seen = entry(line, instruction);
    const unsigned fresh = sectors & ~seen.read_mask;
    const unsigned missed = bypasses_l1 ? sectors : fresh & ~seen.written_mask;
    earlier = earlier && missed == 0 && seen.first_time < clock_;
    const size_t number = region_number(line);
    RegionTraffic& region = regions_[number];
    region.first_sectors += weight * std::popcount(missed);
    region.first_lines += missed != 0 ? weight : 0;
    const size_t distance = touch(seen, weight);
    furthest = std::max(furthest, distance);
    Span& span = spans_[number];
    span.lowest = std::min(span.lowest, line);
    span.highest = std::max(span.highest, line);
    span.touches[distance] += weight;
    span.bypasses_l1 = span.bypasses_l1 || bypasses_l1;
    reuse_[distance].sectors += weight * std::popcount(sectors & ~missed);
    reuse_[distance].requests += missed == 0 ? weight : 0;
    for_lanes(fresh, [&](int sector) {
      seen.read[sector] = static_cast<float>(weight);
      seen.read_time[sector] = static_cast<float>(clock_);
    });
    seen.read_mask |= sectors;
    seen.first_time = std::min(seen.first_time, seen.last_time);
  }
  return earlier ? std::optional(furthest) : std::nullopt;
}

void Footprint::store(int instruction, const Lines& lines, Stored stored, double weight) {
  ++clock_;
  for (const auto [line, sectors] : lines.all()) {
    Entry& seen = entry(line, instruction);
    const size_t distance = touch(seen, weight);
    if (stored == Stored::parts)
      reuse_[distance].patches += weight * std::popcount<unsigned>(sectors & seen.written_mask & ~seen.read_mask);
    if (std::exchange(seen.writer, warp_) != warp_) {
      seen.stores_then = stored_lines_;
    } else if (const int again = std::popcount<unsigned>(sectors & seen.written_mask); again > 0) {
      seen.rewritten += static_cast<float>(weight * again);
      seen.open_for = std::max(seen.open_for, stored_lines_ + static_cast<float>(lines.count) - seen.stores_then);
    }
    for_lanes(sectors & ~seen.written_mask, [&](int sector) { seen.written[sector] = static_cast<float>(weight); });
    seen.written_mask |= sectors;
    seen.filled_mask |= stored == Stored::sectors ? sectors : 0;
  }
  stored_lines_ += static_cast<float>(lines.count);
}

bool Footprint::touches(uint64_t address) const {
  const Entry& found = table_[slot_of(address / kLineBytes)];
  return ((found.read_mask | found.written_mask) >> (address / kSectorBytes % 4) & 1) != 0;
}

// Whether the neighbour touches the address too. Its footprint is this block's, moved by the instruction's shift. So it
// holds an address exactly when this one holds that address moved the other way, which `direction` gives.
bool Footprint::shares(const Neighbour& neighbour, int instruction, uint64_t address, int direction) const {
  if (neighbour.shifts.empty()) return false;
  if (const std::optional<int64_t>& shift = neighbour.shifts[instruction]) return touches(address + direction * *shift);
  return neighbour.sectors.contains(address / kSectorBytes);
}

void Footprint::add_sector(const Entry& seen, int sector, const Neighbours& neighbours, RegionTraffic& region) const {
  const auto is_wanted_by = [&](const Neighbour& neighbour, uint64_t address) {
    return shares(neighbour, seen.instruction, address, 1) || shares(neighbour, seen.instruction, address, -1);
  };
  const uint64_t middle = (seen.key - 1) * kLineBytes + static_cast<uint64_t>(sector) * kSectorBytes + kSectorBytes / 2;
  // DRAM moves sectors in pairs. The other one of this pair is wasted unless this block or a neighbour wants it.
  bool partner_wanted = ((seen.read_mask | seen.written_mask) >> (sector ^ 1) & 1) != 0;
  size_t sharing = 0;
  for (size_t axis = 0; axis < 3; ++axis) {
    sharing |= shares(neighbours[axis], seen.instruction, middle, 1) ? 1U << axis : 0;
    partner_wanted = partner_wanted || is_wanted_by(neighbours[axis], middle ^ kSectorBytes);
  }
  const uint64_t before = middle - kSectorBytes;
  const bool starts_run = !touches(before);
  if (starts_run) {
    const double weight = std::max(seen.read[sector], seen.written[sector]);
    region.runs += weight;
    if (is_wanted_by(neighbours[0], before)) region.continued_runs += weight;
  }
  region.read_bytes[sharing] += kSectorBytes * seen.read[sector];
  // Another block would race with this one if it wrote to a sector that this one fills.
  const bool is_filled = (seen.filled_mask >> sector & 1) != 0;
  region.written_bytes[is_filled ? 0 : sharing] += kSectorBytes * seen.written[sector];
  if (!partner_wanted && sharing == 0) region.padding_bytes += kSectorBytes * seen.read[sector];
}

// DRAM sees a stretch of addresses as one only as far as it is asked for in one burst. The second sector of a pair is
// another matter: it comes with the first, and waits in L2.
void Footprint::add_gap(const Entry& seen, int sector, double scale, RegionTraffic& region, Counts& counts) const {
  const Entry& before = sector > 0 ? seen : table_[slot_of(seen.key - 2)];
  const int previous = (sector + 3) % 4;
  if ((before.read_mask >> previous & 1) == 0) return;
  if (sector % 2 == 1) {
    const double gap = std::abs(seen.read_time[sector] - before.read_time[previous]);
    counts.reuse[distance_of(gap)].partners += scale * seen.read[sector];
    region.again[distance_of(gap)] += scale * seen.read[sector];
    return;
  }
  const auto pair_time = [](const Entry& line, int one) {
    const bool has_both = (line.read_mask >> (one ^ 1) & 1) != 0;
    return has_both ? std::min(line.read_time[one], line.read_time[one ^ 1]) : line.read_time[one];
  };
  const double gap = std::abs(pair_time(seen, sector) - pair_time(before, previous));
  region.runs += seen.read[sector] * std::min(1.0, gap / counts.burst);
}

// Adds to each distance the number of distinct lines that the block touches in that much time. A touch counts by the
// chance that the previous touch of its line lies outside such a stretch of time.
void Footprint::add_lines_between(std::span<Reuse> reuse, const ByDistance& touches) const {
  const double life = std::max({1.0, longest_, clock_});
  for (size_t i = 0; i < kDistances; ++i)
    for (size_t other = 0; other < kDistances; ++other)
      reuse[i].lines += touches[other] * std::min(life, requests_at(std::min(i, other))) / life;
  for (Reuse& one : reuse) one.lines = std::min(one.lines, touches.back());
}

// A walked load that finds a new sector counts for all those that it stands for. But a gather from a small table soon
// runs out of new ones: a block cannot read more than lies between its lowest and its highest address. The rest of its
// loads come back to data that it has had, after as long as those that were seen to.
void Footprint::keep_within(const Span& span, double scale, RegionTraffic& region, std::span<Reuse> reuse,
                            ByDistance& touches) {
  const double lines = static_cast<double>(span.highest - span.lowest + 1);
  const double bytes = std::reduce(region.read_bytes.begin(), region.read_bytes.end());
  const double seen_again = std::reduce(span.touches.begin(), span.touches.end() - 1);
  if (bytes <= lines * kLineBytes || span.bypasses_l1 || seen_again == 0) return;
  const double kept = lines * kLineBytes / bytes, spare_lines = std::max(0.0, scale * span.touches.back() - lines);
  touches.back() -= spare_lines;
  for (size_t distance = 0; distance + 1 < kDistances; ++distance) {
    const double share = span.touches[distance] / seen_again;
    reuse[distance].sectors += share * (1 - kept) * region.first_sectors;
    reuse[distance].requests += share * (1 - kept) * region.first_lines;
    touches[distance] += share * spare_lines;
    region.again[distance] += share * spare_lines;
  }
  for (double* sum :
       {&region.first_sectors, &region.first_lines, &region.padding_bytes, &region.runs, &region.continued_runs})
    *sum *= kept;
  for (double& part : region.read_bytes) part *= kept;
}

double Footprint::window_of(size_t region, double progress) const {
  const Span& span = spans_[region];
  if (span.lowest > span.highest) return 0;
  const auto offset_of = [&](uint64_t line) { return static_cast<double>(memory_.locate(line * kLineBytes)->offset); };
  const double in_order = progress * static_cast<double>(memory_.regions()[region].size);
  return std::max(in_order, offset_of(span.highest) + kLineBytes) - std::min(in_order, offset_of(span.lowest));
}

void Footprint::add_to(Counts& counts, const Neighbours& neighbours, double scale, double progress) const {
  counts.regions = regions_;
  for (size_t i = 0; i < memory_.regions().size(); ++i) {
    counts.regions[i].size = static_cast<double>(memory_.regions()[i].size);
    counts.regions[i].window = window_of(i, progress);
  }
  for (size_t i = 0; i < spans_.size(); ++i) {
    for (const double touches : spans_[i].touches) counts.regions[i].again.push_back(scale * touches);
    counts.regions[i].again.back() = 0;
  }
  for (const Reuse& one : reuse_)
    counts.reuse.push_back({.sectors = one.sectors * scale,
                            .requests = one.requests * scale,
                            .patches = one.patches * scale,
                            .apart = std::min(1.0, requests_at(counts.reuse.size()) / counts.burst)});
  for (const Entry& seen : table_) {
    if (seen.key == 0) continue;
    if (seen.rewritten > 0) counts.rewrites[seen.open_for] += scale * seen.rewritten;
    RegionTraffic& region = counts.regions[region_number(seen.key - 1)];
    for_lanes(seen.read_mask, [&](int sector) { add_gap(seen, sector, scale, region, counts); });
    for_lanes(seen.read_mask | seen.written_mask, [&](int sector) { add_sector(seen, sector, neighbours, region); });
  }
  ByDistance touches = touches_;
  for (double& count : touches) count *= scale;
  for (size_t i = 0; RegionTraffic& region : counts.regions) {
    scale_by(scale, region);
    keep_within(spans_[i++], scale, region, counts.reuse, touches);
  }
  add_lines_between(counts.reuse, touches);
}

}  // namespace winnow::model
