#include "verify/witness/differences.hpp"

#include <fmt/format.h>

#include <cmath>

#include "verify/comparison.hpp"

namespace winnow::witness {
namespace {

using Kind = Difference::Kind;
const Region::Page kUntouched{};

/// Compares one buffer of two runs. Each `in_` function returns the first difference in one respect.
class Comparer {
 public:
  Comparer(Run& standard, Run& variant, const Workload& workload, size_t buffer)
      : standard_(standard),
        variant_(variant),
        workload_(workload),
        buffer_(buffer),
        wanted_(standard.memory.regions()[buffer]),
        got_(variant.memory.regions()[buffer]),
        layout_(wanted_.buffer.layout) {}

  /// A guard sees to the alignment of an argument, but not to that of a pointer in memory.
  std::optional<Difference> in_alignment() const {
    int granted = wanted_.widest;
    for (const Field& field : layout_.fields) granted = std::max(granted, size_of(field.type));
    if (!wanted_.buffer.is_linked_to || wanted_.widest == 0 || got_.widest <= granted) return std::nullopt;
    return Difference{
        Kind::footprint, buffer_,
        fmt::format("it needs {} aligned to {}, which no guard can check", wanted_.buffer.name, got_.widest)};
  }

  std::optional<Difference> of_whole_grids() {
    const Compared how = wanted_.buffer.compared;
    if (how == Compared::as_total) return in_totals();
    if (std::optional<Difference> found = in_reach()) return found;
    if (how == Compared::not_at_all) return std::nullopt;
    if (how == Compared::as_multiset) return in_multisets();
    return first_cell([&](uint64_t at, const Cell& a, const Cell& b) { return in_cell(at, a, b); });
  }

  /// For runs of a few blocks. The two kernels' blocks cover other elements, so only plain stores of both are compared.
  std::optional<Difference> of_samples() {
    if (wanted_.buffer.compared != Compared::by_element || standard_.depends_on_order || variant_.depends_on_order)
      return std::nullopt;
    return first_cell([&](uint64_t at, const Cell& a, const Cell& b) {
      return a.written_at != 0 && b.written_at != 0 && !a.last_atomic && !b.last_atomic ? in_value(at, a, b)
                                                                                        : std::nullopt;
    });
  }

 private:
  /// Calls `test` with both runs' cells, in the order of their addresses, until it finds something.
  template <class Test>
  std::optional<Difference> first_cell(const Test& test) const {
    std::set<uint64_t> numbers;
    for (const Region* region : {&wanted_, &got_})
      for (const auto& [number, page] : region->pages) numbers.insert(number);
    for (const uint64_t number : numbers) {
      const Region::Page& wanted = wanted_.pages.contains(number) ? wanted_.pages.at(number) : kUntouched;
      const Region::Page& got = got_.pages.contains(number) ? got_.pages.at(number) : kUntouched;
      for (uint64_t i = 0; i < Region::kPageCells; ++i)
        if (std::optional<Difference> found =
                test((number * Region::kPageCells + i) * wanted_.cell_bytes, wanted[i], got[i]))
          return found;
    }
    return std::nullopt;
  }

  Difference at(Kind kind, uint64_t offset, fmt::format_string<std::string> format) const {
    return {kind, buffer_, fmt::format(format, wanted_.element_name(static_cast<int64_t>(offset)))};
  }

  /// The caller's buffer may end where the default's accesses do. Where data picks the addresses, it cannot.
  std::optional<Difference> in_reach() const {
    if (got_.end == 0 || wanted_.buffer.grows || !wanted_.buffer.variable.empty() ||
        (standard_.indirect && (!got_.written || wanted_.buffer.compared == Compared::by_element)))
      return std::nullopt;
    uint64_t start = wanted_.lowest;
    for (const auto& [name, index] : workload_.buffer_of)
      if (index == buffer_) start = std::min<uint64_t>(start, workload_.displacement_of.at(name));
    if (got_.end <= wanted_.end && got_.lowest >= start) return std::nullopt;
    return at(Kind::footprint, got_.end > wanted_.end ? got_.end - 1 : got_.lowest,
              "it reaches {}, which is beyond all that the default touches");
  }

  std::optional<Difference> in_cell(uint64_t offset, const Cell& wanted, const Cell& got) {
    if ((wanted.written_at != 0) == (got.written_at != 0))
      return wanted.written_at != 0 ? in_value(offset, wanted, got) : std::nullopt;
    // An atomic that adds nothing is no write, and neither is a store of whatever was there.
    const Cell& written = wanted.written_at != 0 ? wanted : got;
    const Number before = wanted_.initial(offset, wanted_.cell_bytes);
    if (written.bits == before.bits && (written.last_atomic || (before.symbolic && &written == &wanted)))
      return std::nullopt;
    return &written == &wanted ? at(Kind::footprint, offset, "it never writes {}")
                               : at(Kind::footprint, offset, "it writes {}, which the default does not");
  }

  std::optional<Difference> in_value(uint64_t offset, const Cell& wanted_cell, const Cell& got_cell) {
    if (wanted_cell.bits == got_cell.bits && !wanted_cell.has_lineage && !got_cell.has_lineage) return std::nullopt;
    // A cell may hold several scalars, or a part of one. Padding is not compared.
    for (uint64_t byte = offset; byte < offset + wanted_.cell_bytes; ++byte) {
      const Field* field = field_at(layout_, byte);
      if (!field) continue;
      const int size = size_of(field->type);
      const uint64_t start = byte - (byte % layout_.size - field->offset) % size;
      const std::string name = wanted_.element_name(static_cast<int64_t>(start));
      if (auto found = in_numbers(field->type, name, wanted_.peek(start, size), got_.peek(start, size))) return found;
      if (!have_same_lineage(start, size)) return other_operands(name);
      byte = start + size - 1;
    }
    return std::nullopt;
  }

  /// One kernel may store a word where the other stores its parts. Then only the lineage of the whole word can agree.
  bool have_same_lineage(uint64_t offset, int size) const {
    for (int width = size; width <= 8; width *= 2) {
      const uint64_t start = offset - offset % width;
      if (standard_.memory.lineage_of(wanted_, start, width) == variant_.memory.lineage_of(got_, start, width))
        return true;
    }
    return false;
  }

  Difference other_operands(const std::string& name) const {
    return {Kind::operands, buffer_, name + " comes from the minimum or maximum of other values"};
  }

  std::optional<Difference> in_numbers(ScalarType type, const std::string& name, const Number& wanted,
                                       const Number& got) {
    if (wanted.bits == got.bits) return std::nullopt;
    if (wanted.symbolic || got.symbolic)
      return Difference{Kind::symbolic_value, buffer_, name + " is not computed from the same inputs in the same way"};
    if (standard_.arithmetic.algebra == Algebra::real && is_real(type)) {
      const double relative = std::max(workload_.tolerance.relative.value_or(0), verify::usual_tolerance(type));
      const double absolute = std::max(workload_.tolerance.absolute.value_or(0), relative * magnitude(type));
      if (verify::is_close(type, got.bits, wanted.bits, relative, absolute, nullptr)) return std::nullopt;
    }
    return Difference{
        Kind::known_value, buffer_,
        fmt::format("{} is {} instead of {}", name, scalar_text(type, got.bits), scalar_text(type, wanted.bits))};
  }

  /// The first bytes of the scalars of that type which either run has written.
  std::vector<uint64_t> written_scalars(ScalarType type) const {
    std::vector<uint64_t> offsets;
    first_cell([&](uint64_t offset, const Cell& wanted, const Cell& got) {
      for (uint64_t byte = offset;
           (wanted.written_at != 0 || got.written_at != 0) && byte < offset + wanted_.cell_bytes; ++byte)
        if (const Field* field = field_at(layout_, byte);
            field && field->type == type && (byte % layout_.size - field->offset) % size_of(type) == 0)
          offsets.push_back(byte);
      return std::optional<Difference>();
    });
    return offsets;
  }

  /// The geometric mean of the default's results, as on a GPU.
  double magnitude(ScalarType type) {
    if (magnitudes_.contains(type)) return magnitudes_.at(type);
    double exponents = 0, count = 0;
    for (const uint64_t offset : written_scalars(type)) {
      const Number number = wanted_.peek(offset, size_of(type));
      const double value = decode_real(type, number.bits);
      if (number.symbolic || !std::isfinite(value) || value == 0) continue;
      exponents += std::log2(std::abs(value));
      ++count;
    }
    return magnitudes_[type] = count > 0 ? std::exp2(exponents / count) : 0;
  }

  std::optional<Difference> in_totals() {
    for (const Field& field : layout_.fields) {
      const Step addition{.combine = Op::add, .type = field.type};
      for (size_t part = 0; part < field.count; ++part) {
        Number wanted, got;
        for (const uint64_t offset : written_scalars(field.type)) {
          if (offset % layout_.size != field.offset + part * size_of(field.type)) continue;
          wanted = standard_.arithmetic.combine(addition, wanted, wanted_.peek(offset, size_of(field.type)));
          got = variant_.arithmetic.combine(addition, got, got_.peek(offset, size_of(field.type)));
        }
        if (auto found = in_numbers(field.type, "the total of " + wanted_.buffer.name, wanted, got)) return found;
        if (standard_.arithmetic.extrema.settled(wanted.lineage) != variant_.arithmetic.extrema.settled(got.lineage))
          return other_operands("the total of " + wanted_.buffer.name);
      }
    }
    return std::nullopt;
  }

  std::optional<Difference> in_multisets() {
    std::map<uint64_t, std::pair<uint64_t, uint64_t>> elements;
    for (const ScalarType type : types())
      for (const uint64_t offset : written_scalars(type)) {
        auto& [wanted, got] = elements[offset / layout_.size];
        wanted += mixed(wanted_.peek(offset, size_of(type)).bits, offset % layout_.size);
        got += mixed(got_.peek(offset, size_of(type)).bits, offset % layout_.size);
      }
    uint64_t balance = 0;
    for (const auto& [index, hashes] : elements) balance += mixed(hashes.first) - mixed(hashes.second);
    if (balance == 0) return std::nullopt;
    return Difference{Kind::symbolic_value, buffer_,
                      wanted_.buffer.name + " does not hold the same elements, in any order"};
  }

  std::set<ScalarType> types() const {
    std::set<ScalarType> all;
    for (const Field& field : layout_.fields) all.insert(field.type);
    return all;
  }

  Run &standard_, &variant_;
  const Workload& workload_;
  size_t buffer_;
  const Region &wanted_, &got_;
  const Layout& layout_;
  std::map<ScalarType, double> magnitudes_;
};

}  // namespace

std::vector<Difference> differences(Run& standard, Run& variant, const Workload& workload, bool whole_grid) {
  std::vector<Difference> found;
  for (size_t buffer = 0; buffer < workload.buffers.size(); ++buffer) {
    Comparer comparer(standard, variant, workload, buffer);
    std::optional<Difference> one = comparer.in_alignment();
    if (!one) one = whole_grid ? comparer.of_whole_grids() : comparer.of_samples();
    if (one) found.push_back(*one);
  }
  return found;
}

}  // namespace winnow::witness
