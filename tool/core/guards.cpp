#include "core/guards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace winnow {
namespace {

/// All that the conditions say of one scalar, or of one count.
struct Range {
  Expr quantity;
  std::optional<Value> low, high;
  int64_t divisor = 1, remainder = 0;

  bool is_point() const { return low && low == high; }
};

bool is_below(const Value& a, const Value& b) { return Expr::make(Op::less, {a, b}).holds({}); }

/// Joins `quantity % divisor == remainder` with what the range has. False if the two do not make one such condition.
bool add_divisor(Range& range, int64_t divisor, int64_t remainder) {
  constexpr int64_t kLargest = int64_t{1} << 31;
  if (divisor < 1 || divisor > kLargest || range.divisor > kLargest || remainder < 0) return false;
  const int64_t joint = std::lcm(divisor, range.divisor), step = std::max(divisor, range.divisor);
  // C++ gives negative numbers negative remainders, which only 0 is the same for.
  if ((remainder == 0) != (range.remainder == 0) && range.divisor > 1 && !(range.low && range.low->real() >= 0))
    return false;
  for (int64_t value = step == divisor ? remainder : range.remainder; value < joint; value += step) {
    if (value % divisor != remainder || value % range.divisor != range.remainder) continue;
    range.divisor = joint;
    range.remainder = value;
    return true;
  }
  return false;
}

/// False if the condition is no bound and no divisor.
bool add_to_ranges(const Expr& condition, std::vector<Range>& ranges) {
  const Op op = condition.op();
  const std::optional<Value> limit = op == Op::less_equal || op == Op::greater_equal || op == Op::equal
                                         ? condition.operands()[1].constant()
                                         : std::nullopt;
  if (!limit) return false;
  const Expr& left = condition.operands()[0];
  const std::optional<Value> divisor =
      op == Op::equal && left.op() == Op::remainder ? left.operands()[1].constant() : std::nullopt;
  const Expr& quantity = divisor ? left.operands()[0] : left;
  auto range = std::ranges::find(ranges, quantity, &Range::quantity);
  if (range == ranges.end()) range = ranges.insert(range, {quantity});
  if (divisor) return add_divisor(*range, divisor->integer(), limit->integer());
  if (op != Op::less_equal && (!range->low || is_below(*range->low, *limit))) range->low = limit;
  if (op != Op::greater_equal && (!range->high || is_below(*limit, *range->high))) range->high = limit;
  return true;
}

}  // namespace

std::vector<Expr> simplified(const std::vector<Expr>& conditions) {
  std::vector<Range> ranges;
  std::vector<Expr> others, result;
  for (const Expr& condition : conditions)
    if (!add_to_ranges(condition, ranges)) others.push_back(condition);
  std::ranges::sort(ranges, {},
                    [](const Range& range) { return std::pair(range.quantity.size(), to_string(range.quantity)); });
  Bindings pinned;
  const auto add = [&](const Expr& condition) {
    if (!condition.holds(pinned) && std::ranges::count(result, condition) == 0) result.push_back(condition);
  };
  for (const Range& range : ranges) {
    if (range.is_point()) add(equals(range.quantity, *range.low));
    if (range.is_point() && range.quantity.op() == Op::name) pinned[range.quantity.name()] = *range.low;
    if (range.low && !range.is_point()) add(Expr::make(Op::greater_equal, {range.quantity, *range.low}));
    if (range.high && !range.is_point()) add(at_most(range.quantity, *range.high));
    if (range.divisor > 1) add(equals(range.quantity % range.divisor, range.remainder));
  }
  for (const Expr& condition : others) {
    // A value that is excluded may lie outside the range anyway.
    const bool excludes = condition.op() == Op::not_equal && condition.operands()[0].op() == Op::name &&
                          condition.operands()[1].constant();
    const auto rules_it_out = [&](const Expr& kept) {
      const Expr known = kept.substitute({{condition.operands()[0].name(), *condition.operands()[1].constant()}});
      return known.constant() && !known.holds({});
    };
    if (!excludes || std::ranges::none_of(result, rules_it_out)) add(condition);
  }
  return result;
}

std::vector<PointerPair> pairs_kept_apart(const Guards& guards) {
  std::vector<PointerPair> pairs;
  for (const auto& [output, extent] : guards.extents)
    for (const auto& [other, its] : guards.extents)
      if (extent.written && (!its.written || output < other)) pairs.emplace_back(output, other);
  return pairs;
}

bool may_be_same(const Guards& guards, const PointerPair& pair) {
  return std::ranges::any_of(guards.may_be_same, [&](const PointerPair& listed) {
    return listed == pair || listed == PointerPair(pair.second, pair.first);
  });
}

std::string to_string(const Guards& guards) {
  std::vector<std::string> parts;
  const std::vector<Expr>& conditions = guards.conditions;
  for (size_t i = 0; i < conditions.size(); ++i) {
    const bool starts_range = i + 1 < conditions.size() && conditions[i].op() == Op::greater_equal &&
                              conditions[i + 1].op() == Op::less_equal &&
                              conditions[i].operands()[0] == conditions[i + 1].operands()[0];
    const std::string low = starts_range ? to_string(conditions[i++].operands()[1]) + " <= " : "";
    parts.push_back(low + to_string(conditions[i]));
  }
  for (const auto& [pointer, bytes] : guards.alignment)
    parts.push_back(fmt::format("{} aligned to {}", pointer, bytes));
  std::map<std::pair<std::string, bool>, std::vector<std::string>> others;
  for (const PointerPair& pair : pairs_kept_apart(guards))
    others[{pair.first, may_be_same(guards, pair)}].push_back(pair.second);
  for (const auto& [output, names] : others)
    parts.push_back(fmt::format("{} {}apart from {}", output.first, output.second ? "the same as or " : "",
                                fmt::join(names, " and ")));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace winnow
