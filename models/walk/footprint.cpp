#include "models/walk/footprint.hpp"

#include <algorithm>

namespace winnow::model {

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
    found = {.key = line + 1, .instruction = instruction, .first_time = clock_};
    ++used_;
  }
  return found;
}

size_t Footprint::region_number(uint64_t line) const {
  const std::optional<Memory::Place> place = memory_.locate(line * kLineBytes);
  return place ? place->region : regions_.size() - 1;
}

RegionTraffic& Footprint::region_of(uint64_t line) { return regions_[region_number(line)]; }

bool Footprint::load(int instruction, const Lines& lines, bool bypasses_l1, double weight) {
  ++clock_;
  ++requests_;
  line_touches_ += lines.count;
  bool earlier = !bypasses_l1;
  for (const auto [line, sectors] : lines.all()) {
    Entry& seen = entry(line, instruction);
    const unsigned fresh = sectors & ~seen.read_mask;
    const unsigned missed = bypasses_l1 ? sectors : fresh & ~seen.written_mask;
    earlier = earlier && missed == 0 && seen.first_time < clock_;
    RegionTraffic& region = region_of(line);
    region.first_sectors += weight * std::popcount(missed);
    region.first_lines += missed != 0 ? weight : 0;
    if (const int hits = std::popcount(sectors & ~missed); hits > 0) {
      Reuse& reuse = reuse_[std::min<size_t>(std::bit_width(static_cast<unsigned>(std::abs(clock_ - seen.last_time))),
                                             kDistances - 1)];
      reuse.sectors += weight * hits;
      reuse.requests += missed == 0 ? weight : 0;
    }
    weighted_lines_ += seen.read_mask == 0 ? weight : 0;
    for_lanes(fresh, [&](int sector) { seen.read[sector] = static_cast<float>(weight); });
    lines_new_to_warp_ += seen.warp != warp_ ? 1 : 0;
    seen.read_mask |= sectors;
    seen.warp = warp_;
    seen.first_time = std::min(seen.first_time, clock_);
    seen.last_time = clock_;
  }
  return earlier;
}

void Footprint::store(int instruction, const Lines& lines, double weight) {
  for (const auto [line, sectors] : lines.all()) {
    Entry& seen = entry(line, instruction);
    for_lanes(sectors & ~seen.written_mask, [&](int sector) { seen.written[sector] = static_cast<float>(weight); });
    seen.written_mask |= sectors;
    seen.last_time = clock_;
  }
}

bool Footprint::touches(uint64_t address) const {
  const Entry& found = table_[slot_of(address / kLineBytes)];
  return ((found.read_mask | found.written_mask) >> (address / kSectorBytes % 4) & 1) != 0;
}

// The previous block's footprint is this one's, moved back by the shift. So it holds an address exactly when this one
// holds that address moved forward.
void Footprint::add_to(Counts& counts, const std::array<Shifts, 3>& shifts) const {
  counts.regions = regions_;
  for (size_t i = 0; i < memory_.regions().size(); ++i)
    counts.regions[i].size = static_cast<double>(memory_.regions()[i].size);
  for (const Entry& seen : table_) {
    if (seen.key == 0) continue;
    RegionTraffic& region = counts.regions[region_number(seen.key - 1)];
    for_lanes(seen.read_mask | seen.written_mask, [&](int sector) {
      const uint64_t middle =
          (seen.key - 1) * kLineBytes + static_cast<uint64_t>(sector) * kSectorBytes + kSectorBytes / 2;
      size_t sharing = 0;
      bool partner_wanted = ((seen.read_mask | seen.written_mask) >> (sector ^ 1) & 1) != 0;
      for (size_t axis = 0; axis < 3; ++axis) {
        if (shifts[axis].empty() || !shifts[axis][seen.instruction]) continue;
        const int64_t shift = *shifts[axis][seen.instruction];
        sharing |= touches(middle + shift) ? 1U << axis : 0;
        partner_wanted =
            partner_wanted || touches((middle ^ kSectorBytes) + shift) || touches((middle ^ kSectorBytes) - shift);
      }
      region.read_bytes[sharing] += kSectorBytes * seen.read[sector];
      region.written_bytes[sharing] += kSectorBytes * seen.written[sector];
      if (!partner_wanted && sharing == 0) region.padding_bytes += kSectorBytes * seen.read[sector];
    });
  }
  // While one warp makes a request, so does every other. Of the lines that they touch, only some are distinct.
  const double lines_per_step = line_touches_ / std::max(1.0, requests_) * warp_ *
                                std::min(1.0, static_cast<double>(used_) / std::max(1.0, lines_new_to_warp_));
  counts.distinct_lines = weighted_lines_;
  for (size_t i = 0; i < kDistances; ++i)
    if (reuse_[i].sectors > 0)
      counts.reuse.push_back({std::min(static_cast<double>(used_), 0.75 * static_cast<double>(1 << i) * lines_per_step),
                              reuse_[i].sectors, reuse_[i].requests});
}

}  // namespace winnow::model
