#include "verify/witness/memory.hpp"

#include <fmt/format.h>

namespace winnow::witness {
namespace {

/// A region starts in the middle of its window. An address in shared memory has only 32 bits.
constexpr int kGenericWindowBits = 44, kSharedWindowBits = 21;

uint64_t address_in(int window_bits, Place place) {
  return ((place.region + 1) << window_bits) + (uint64_t{1} << (window_bits - 1)) + place.offset;
}

bool is_per_block(Space space) { return space == Space::shared || space == Space::local; }

}  // namespace

uint64_t generic_address(Place place) { return address_in(kGenericWindowBits, place); }
uint64_t shared_address(Place place) { return address_in(kSharedWindowBits, place); }

Place place_of(uint64_t address, Space space) {
  const int window_bits = space == Space::shared ? kSharedWindowBits : kGenericWindowBits;
  if (space == Space::shared) address &= low_bits(32);
  return {(address >> window_bits) - 1,
          static_cast<int64_t>(address & low_bits(window_bits)) - (int64_t{1} << (window_bits - 1))};
}

Cell& Region::cell_at(uint64_t offset) {
  const uint64_t index = offset >> (cell_bytes / 2), number = index / kPageCells;
  auto& [known, page] = recent_[(number ^ number >> 6) % kRecent];
  if (!page || known != number) {
    known = number;
    page = &pages[number];
  }
  return (*page)[index % kPageCells];
}

const Cell* Region::find(uint64_t offset) const {
  const auto page = pages.find(offset / cell_bytes / kPageCells);
  return page == pages.end() ? nullptr : &page->second[offset / cell_bytes % kPageCells];
}

__attribute__((noinline)) Number Region::initial(uint64_t offset, int size) const {
  const Field* field = symbolic && !touches_link(buffer, offset, size) ? field_at(buffer.layout, offset) : nullptr;
  if (!field) return {read_initial(buffer, offset, std::min<uint64_t>(size, buffer.bytes() - offset))};
  uint64_t word = random_at(seed, offset / 8);
  if (field->type == ScalarType::boolean) word &= 0x0101010101010101;
  for (int shift = 0; is_real(field->type) && shift < 64; shift += bits_of(field->type))
    word ^= (made_finite(field->type, word >> shift) ^ word >> shift) << shift;
  return {word >> (8 * (offset % 8)) & low_bits(8 * size), true};
}

Number Region::peek(uint64_t offset, int size) const {
  Number number;
  for (int done = 0; done < size; done += cell_bytes) {
    const uint64_t at = offset + done, start = at - at % cell_bytes;
    const Cell* cell = find(start);
    const Number part = cell && cell->is_set ? Number{cell->bits, cell->symbolic} : initial(start, cell_bytes);
    number.bits |= part.bits >> (8 * (at - start)) << (8 * done);
    number.symbolic = number.symbolic || part.symbolic;
    if (done == 0 && cell && cell->has_lineage) number.lineage = lineages.at(start);
  }
  number.bits &= low_bits(8 * size);
  return number;
}

std::string Region::element_name(int64_t offset) const {
  const auto size = static_cast<int64_t>(buffer.layout.size);
  if (space != Space::global || buffer.count <= 1 || buffer.layout.fields.empty())
    return offset == 0 && buffer.count == 1 ? buffer.name + "[0]" : fmt::format("byte {} of {}", offset, buffer.name);
  return fmt::format("{}[{}]", buffer.name, offset >= 0 ? offset / size : -((size - 1 - offset) / size));
}

size_t Memory::add(Buffer buffer, Space space, bool writable, bool symbolic) {
  Region& region = regions_.emplace_back();
  region.space = space;
  region.writable = writable;
  region.symbolic = symbolic && !hints_.concrete.contains(buffer.name);
  region.seed = std::hash<std::string>()(buffer.name);
  region.sources = region.symbolic ? source_bit(regions_.size() - 1) : 0;
  if (hints_.cell.contains(buffer.name)) region.cell_bytes = hints_.cell.at(buffer.name);
  region.buffer = std::move(buffer);
  return regions_.size() - 1;
}

uint64_t Memory::lineage_of(const Region& region, uint64_t offset, int size) const {
  uint64_t sum = 0;
  for (int done = 0; done < size && !region.lineages.empty(); done += region.cell_bytes) {
    const uint64_t at = offset + done, start = at - at % region.cell_bytes;
    if (const Cell* cell = region.find(start); cell && cell->has_lineage)
      sum = extrema_.add(sum, region.lineages.at(start), done);
  }
  return sum;
}

bool Memory::make_known(Sources sources) {
  bool changed = false;
  for (size_t index = 0; const Region& region : regions_)
    if ((sources & source_bit(index++)) != 0 && region.symbolic)
      changed = hints_.concrete.insert(region.buffer.name).second || changed;
  return changed;
}

std::string Memory::stray(Place place, int size, bool writes) const {
  const std::string_view verb = writes ? "writes" : "reads";
  if (place.region >= regions_.size()) return fmt::format("it {} through a null or wild pointer", verb);
  const Region& region = regions_[place.region];
  if (place.offset % size != 0)
    return fmt::format("it {} {} bytes at {}, which is not aligned so", verb, size, region.element_name(place.offset));
  return fmt::format("it {} {}, which is out of bounds", verb, region.element_name(place.offset));
}

/// Extends the range that has been touched. Each thread has its own copy of local memory, so `place` is moved to that.
Region& Memory::begin_access(Place& place, int size, const Moment& moment) {
  Region& region = regions_[place.region];
  if (size < region.cell_bytes) {
    hints_.cell[region.buffer.name] = size;
    throw Stop{Stop::Kind::again};
  }
  region.lowest = std::min<uint64_t>(region.lowest, place.offset);
  region.end = std::max<uint64_t>(region.end, place.offset + size);
  if (region.space == Space::local)
    place.offset += static_cast<int64_t>(moment.thread * ((region.buffer.bytes() | 7) + 1));
  return region;
}

Cell& Memory::initialized_cell(Region& region, uint64_t offset, const Moment& moment) {
  const size_t pages_before = region.pages.size();
  Cell& cell = region.cell_at(offset);
  pages_ += static_cast<int64_t>(region.pages.size() - pages_before);
  if (is_per_block(region.space) && std::max(cell.written_at, cell.read_at) < moment.block_began) cell = {};
  if (cell.is_set) return cell;
  const Number first = is_per_block(region.space) ? garbage(offset) : region.initial(offset, region.cell_bytes);
  cell.bits = static_cast<uint32_t>(first.bits & low_bits(8 * region.cell_bytes));
  cell.symbolic = first.symbolic;
  if (marker_) cell.marks = marker_({static_cast<size_t>(&region - regions_.data()), static_cast<int64_t>(offset)});
  cell.is_set = true;
  return cell;
}

__attribute__((noinline)) void Memory::note(Hazard hazard, const Region& region, uint64_t offset) {
  std::string& text = hazards_[static_cast<size_t>(hazard)];
  if (!text.empty()) return;
  text = fmt::format("{} race for {}", hazard == Hazard::within_warp ? "lanes of a warp" : "threads",
                     region.element_name(static_cast<int64_t>(offset)));
}

/// Notes a hazard unless something orders the earlier access, made at `time` by `thread`, before the one at `moment`.
void Memory::check_order(const Region& region, uint64_t offset, uint32_t time, uint16_t thread, bool atomic,
                         const Moment& moment) {
  const bool same_block = time >= moment.block_began;
  if (time == 0 || (same_block && (time < moment.barrier || thread == moment.thread))) return;
  if (!same_block || thread / kLanes != moment.thread / kLanes)
    note(atomic ? Hazard::race_with_atomic : Hazard::race, region, offset);
  else if (time >= moment.warp_synced)
    note(Hazard::within_warp, region, offset);
}

__attribute__((flatten)) Number Memory::load(Place place, int size, const Moment& moment, bool atomic) {
  Region& region = begin_access(place, size, moment);
  Number number;
  for (int done = 0; done < size; done += region.cell_bytes) {
    const uint64_t offset = place.offset + done;
    Cell& cell = initialized_cell(region, offset, moment);
    number.bits |= uint64_t{cell.bits} << (8 * done);
    number.symbolic = number.symbolic || cell.symbolic;
    number.marks |= cell.marks;
    if (cell.has_lineage)
      number.lineage =
          done == 0 ? region.lineages.at(offset) : lineage_of(region, place.offset, done + region.cell_bytes);
    if (!(atomic && cell.last_atomic))
      check_order(region, offset, cell.written_at, cell.writer, atomic || cell.last_atomic, moment);
    if (atomic) continue;
    const bool since_barrier = cell.read_at >= moment.barrier,
               same_warp = cell.reader / kLanes == moment.thread / kLanes;
    cell.read_by_blocks = cell.read_by_blocks || (cell.read_at != 0 && cell.read_at < moment.block_began);
    cell.read_by_warps = since_barrier && (cell.read_by_warps || !same_warp);
    cell.read_by_lanes = cell.read_at >= moment.warp_synced && (cell.read_by_lanes || cell.reader != moment.thread);
    cell.read_at = moment.now;
    cell.reader = moment.thread;
  }
  return number;
}

void Memory::store(Place place, int size, const Number& value, const Moment& moment, bool atomic) {
  Region& region = begin_access(place, size, moment);
  if (!region.writable) throw Stop{Stop::Kind::unknown, "a store to " + region.buffer.name};
  region.written = true;
  for (int done = 0; done < size; done += region.cell_bytes) {
    const uint64_t offset = place.offset + done;
    Cell& cell = initialized_cell(region, offset, moment);
    const auto bits = static_cast<uint32_t>(value.bits >> (8 * done) & low_bits(8 * region.cell_bytes));
    // Threads that store what is there already can do so in any order.
    if (bits != cell.bits) {
      const Hazard hazard = atomic ? Hazard::race_with_atomic : Hazard::race;
      if (!(atomic && cell.last_atomic))
        check_order(region, offset, cell.written_at, cell.writer, atomic || cell.last_atomic, moment);
      check_order(region, offset, cell.read_at, cell.reader, atomic, moment);
      if (cell.read_by_blocks || (cell.read_by_warps && cell.read_at >= moment.barrier)) note(hazard, region, offset);
      if (cell.read_by_lanes && cell.read_at >= moment.warp_synced) note(Hazard::within_warp, region, offset);
    }
    if (bits != cell.bits || cell.written_at == 0) {
      cell.written_at = moment.now;
      cell.writer = moment.thread;
      cell.last_atomic = atomic;
    }
    if (atomic && bits != cell.bits && cell.atomics < 3) ++cell.atomics;
    cell.bits = bits;
    cell.symbolic = value.symbolic;
    cell.marks = value.marks;
    cell.has_lineage = done == 0 && value.lineage != 0;
    if (cell.has_lineage) region.lineages[offset] = value.lineage;
  }
}

}  // namespace winnow::witness
