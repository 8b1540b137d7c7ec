#include "models/walk/memory.hpp"

#include <cstring>
#include <utility>

namespace winnow::model {
namespace {

constexpr size_t kMaxParameterBytes = 32'768;

uint64_t read_bytes(const std::string& bytes, uint64_t offset, size_t size) {
  uint64_t bits = 0;
  if (offset < bytes.size()) std::memcpy(&bits, bytes.data() + offset, std::min(size, bytes.size() - offset));
  return bits;
}

}  // namespace

Memory::Memory(const Program& program, const Launch& launch) : regions_(launch.regions) {
  for (const Variable& variable : program.variables) {
    const auto given = launch.variables.find(variable.name);
    const bool is_region = variable.space == Space::global || variable.space == Space::constant;
    if (is_region && given == launch.variables.end())
      regions_.push_back({variable.name, variable.size, [&variable](uint64_t offset, size_t size) {
                            return read_bytes(variable.initial, offset, size);
                          }});
    addresses_.push_back(is_region
                             ? region_address(given == launch.variables.end() ? regions_.size() - 1 : given->second)
                             : variable.offset);
  }
  for (size_t i = 0; i < std::min(program.parameters.size(), launch.parameters.size()); ++i) {
    const uint64_t offset = addresses_[program.parameters[i]];
    if (offset > kMaxParameterBytes) break;
    parameters_.resize(offset);
    parameters_ += launch.parameters[i];
  }
}

std::optional<Memory::Place> Memory::locate(uint64_t address) const {
  const size_t region = (address >> kRegionShift) - 1;
  if (region >= regions_.size()) return std::nullopt;
  return Place{region, static_cast<int64_t>(address - region_address(region))};
}

uint64_t Memory::key_of(Space space, uint64_t address, int lane) {
  return (address & 0xFFFFFFFF) | (space == Space::local ? uint64_t{1U + lane} << 32 : 0);
}

Memory::Loaded Memory::load(Space space, uint64_t address, int size, int lane) const {
  if (space == Space::parameter) return {read_bytes(parameters_, address, size), address < parameters_.size()};
  if (space == Space::shared || space == Space::local) {
    if (const auto found = stored_.find(key_of(space, address, lane)); found != stored_.end())
      return {found->second.value_or(0), found->second.has_value(), false};
    // Warps are walked one by one, so what another would have stored is drawn from what has been.
    if (space == Space::local || shared_values_.empty()) return {};
    return {shared_values_[scramble(address) % shared_values_.size()], true, false};
  }
  const std::optional<Place> place = locate(address);
  if (!place || !regions_[place->region].read || place->offset < 0 ||
      static_cast<uint64_t>(place->offset + size) > regions_[place->region].size)
    return {};
  return {regions_[place->region].read(place->offset, size), true};
}

void Memory::store(Space space, uint64_t address, int lane, std::optional<uint64_t> bits) {
  stored_[key_of(space, address, lane)] = bits;
  if (space == Space::shared && bits) shared_values_.push_back(*bits);
}

uint64_t Memory::count_up(Space space, uint64_t address, int size, uint64_t amount) {
  const uint64_t initial = space == Space::global ? load(space, address, size, 0).bits : 0;
  uint64_t& added = added_[address];
  return (initial + std::exchange(added, added + amount)) & ~uint64_t{0} >> (64 - 8 * std::min(size, 8));
}

void Memory::begin_block() {
  if (!added_.empty()) added_.clear();
  if (!stored_.empty()) stored_.clear();
  shared_values_.clear();
}

}  // namespace winnow::model
