// Integer and bit operations. They are the same for known and for symbolic lanes.
#include <algorithm>

#include "verify/witness/arithmetic.hpp"

namespace winnow::witness {
namespace {

using Word = uint64_t;
__extension__ using Wide = unsigned __int128;
__extension__ using SignedWide = __int128;

Word permuted(Word low, Word high, Word selectors) {
  const Word bytes = (low & 0xFFFFFFFF) | high << 32;
  Word result = 0;
  for (int i = 0; i < 4; ++i) {
    const Word selector = selectors >> (4 * i) & 15, byte = bytes >> (8 * (selector & 7)) & 0xFF;
    result |= (selector < 8 ? byte : (byte >> 7) * 0xFF) << (8 * i);
  }
  return result;
}

Word looked_up(Word a, Word b, Word c, Word table) {
  Word result = 0;
  for (int row = 0; row < 8; ++row)
    if ((table >> row & 1) != 0)
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  return result;
}

class Integers {
 public:
  Integers(const Step& step, const std::array<const Lanes*, 4>& operands, std::span<Lanes> results)
      : step_(step), in_(operands), results_(results), width_(bits_of(step.type)), signed_(is_signed(step.type)) {}

  void run() {
    if (step_.takes_carry || step_.gives_carry) return with_carry();
    switch (step_.op) {
      case Op::add:
        return each([](Word a, Word b, Word, Word) { return a + b; });
      case Op::subtract:
        return each([](Word a, Word b, Word, Word) { return a - b; });
      case Op::multiply:
      case Op::mad:
        if (step_.has_short_factors)
          return each([&](Word a, Word b, Word c, Word) { return low_24(a) * low_24(b) + c; });
        if (step_.mode == Mode::none) return each([](Word a, Word b, Word c, Word) { return a * b + c; });
        if (step_.mode == Mode::high) return each([&](Word a, Word b, Word c, Word) { return high_product(a, b) + c; });
        return each([&](Word a, Word b, Word c, Word) { return whole(a) * whole(b) + c; }, 2 * width_);
      case Op::divide:
      case Op::remainder:
        return each([&](Word a, Word b, Word, Word) { return divided(whole(a), whole(b)); });
      case Op::min:
        return each([&](Word a, Word b, Word, Word) { return is_less(b, a) ? b : a; });
      case Op::max:
        return each([&](Word a, Word b, Word, Word) { return is_less(a, b) ? b : a; });
      case Op::abs:
        return each([&](Word a, Word, Word, Word) { return is_less(a, 0) ? 0 - a : a; });
      case Op::negate:
        return each([](Word a, Word, Word, Word) { return 0 - a; });
      case Op::increment:
        return each([&](Word a, Word b, Word, Word) { return is_less(a, b) ? a + 1 : 0; });
      case Op::decrement:
        return each([&](Word a, Word b, Word, Word) { return whole(a) == 0 || is_less(b, a) ? b : a - 1; });
      case Op::compare:
        return compare();
      default:
        return on_bits();
    }
  }

 private:
  template <class Function>
  void each(const Function& function, int result_width = 0) {
    const Word mask = low_bits(result_width > 0 ? result_width : width_);
    const auto &a = in_[0]->bits, &b = in_[1]->bits, &c = in_[2]->bits, &d = in_[3]->bits;
    auto& out = results_[0].bits;
    for (int lane = 0; lane < kLanes; ++lane) out[lane] = function(a[lane], b[lane], c[lane], d[lane]) & mask;
  }

  Word whole(Word value) const { return signed_ ? sign_extended(value, width_) : value & low_bits(width_); }

  Word low_24(Word value) const { return signed_ ? sign_extended(value, 24) : value & low_bits(24); }

  /// Unsigned numbers that are ordered as the values are.
  Word ranked(Word value) const { return (value << (64 - width_)) ^ (signed_ ? Word{1} << 63 : 0); }
  bool is_less(Word a, Word b) const { return ranked(a) < ranked(b); }

  Word high_product(Word a, Word b) const {
    if (!signed_) return static_cast<Word>(Wide{whole(a)} * whole(b) >> width_);
    return static_cast<Word>(SignedWide{sign_extended(a, width_)} * sign_extended(b, width_) >> width_);
  }

  Word divided(Word a, Word b) const {
    const bool wants_rest = step_.op == Op::remainder;
    if (b == 0) return ~Word{0};
    if (!signed_) return wants_rest ? a % b : a / b;
    if (b == ~Word{0}) return wants_rest ? 0 : 0 - a;
    const auto numerator = static_cast<int64_t>(a), divisor = static_cast<int64_t>(b);
    return wants_rest ? numerator % divisor : numerator / divisor;
  }

  void compare() {
    const Mode test = step_.mode;
    const Word if_less = test == Mode::lt || test == Mode::le || test == Mode::ne;
    const Word if_equal = test == Mode::eq || test == Mode::le || test == Mode::ge;
    const Word if_greater = test == Mode::gt || test == Mode::ge || test == Mode::ne;
    each([&](Word a, Word b, Word, Word) { return is_less(a, b)   ? if_less
                                                  : is_less(b, a) ? if_greater
                                                                  : if_equal; },
         1);
  }

  void with_carry() {
    const Word mask = low_bits(width_);
    const bool multiplies = step_.op == Op::mad;
    for (int lane = 0; lane < kLanes; ++lane) {
      const Word a = in_[0]->bits[lane], b = in_[1]->bits[lane], c = in_[2]->bits[lane];
      const Wide first = (!multiplies ? a : step_.mode == Mode::high ? high_product(a, b) : a * b) & mask;
      const Wide second = Wide{(multiplies ? c : b) & mask} + (in_[multiplies ? 3 : 2]->bits[lane] & 1);
      const Wide total = step_.op == Op::subtract ? first - second : first + second;
      results_[0].bits[lane] = static_cast<Word>(total) & mask;
      if (step_.gives_carry) results_.back().bits[lane] = static_cast<Word>(total >> width_) & 1;
    }
  }

  Word extracted(Word value, Word position, Word length) const {
    const int start = static_cast<int>(std::min<Word>(position & 0xFF, width_));
    const int count = static_cast<int>(std::min<Word>(length & 0xFF, width_ - start));
    if (count == 0) return signed_ && (length & 0xFF) != 0 && is_less(value, 0) ? ~Word{0} : 0;
    return signed_ ? sign_extended(value >> start, count) : value >> start & low_bits(count);
  }

  Word highest_bit(Word value) const {
    const int position = std::bit_width(signed_ && is_less(value, 0) ? ~whole(value) : whole(value)) - 1;
    return position >= 0 && step_.mode == Mode::shift_amount ? width_ - 1 - position : position;
  }

  void on_bits() {
    const auto amount = [](Word count) { return static_cast<uint32_t>(count); };
    const auto funnel = [&](Word count) { return step_.saturates ? std::min(amount(count), 32U) : amount(count) & 31; };
    const auto joined = [](Word low, Word high) { return (low & 0xFFFFFFFF) | high << 32; };
    switch (step_.op) {
      case Op::bit_and:
        return each([](Word a, Word b, Word, Word) { return a & b; });
      case Op::bit_or:
        return each([](Word a, Word b, Word, Word) { return a | b; });
      case Op::bit_xor:
        return each([](Word a, Word b, Word, Word) { return a ^ b; });
      case Op::bit_not:
        return each([](Word a, Word, Word, Word) { return ~a; });
      case Op::lookup:
        return each(looked_up);
      case Op::shift_left:
        return each([&](Word a, Word b, Word, Word) { return amount(b) < 64 ? a << amount(b) : 0; });
      case Op::shift_right:
        return each([&](Word a, Word b, Word, Word) -> Word {
          if (signed_) return sign_extended(a, width_) >> std::min(amount(b), 63U);
          return amount(b) < 64 ? whole(a) >> amount(b) : 0;
        });
      case Op::funnel_left:
        return each([&](Word a, Word b, Word c, Word) { return joined(a, b) << funnel(c) >> 32; });
      case Op::funnel_right:
        return each([&](Word a, Word b, Word c, Word) { return joined(a, b) >> funnel(c); });
      case Op::extract:
        return each([&](Word a, Word b, Word c, Word) { return extracted(a, b, c); });
      case Op::insert:
        return each([](Word part, Word into, Word position, Word length) {
          if ((position & 0xFF) >= 64) return into;
          const Word field = low_bits(static_cast<int>(length & 0xFF)) << (position & 0xFF);
          return (into & ~field) | (part << (position & 0xFF) & field);
        });
      case Op::permute:
        return each([](Word a, Word b, Word c, Word) { return permuted(a, b, c); });
      case Op::count_ones:
        return each([&](Word a, Word, Word, Word) -> Word { return std::popcount(whole(a)); });
      case Op::count_leading:
        return each([&](Word a, Word, Word, Word) -> Word { return width_ - std::bit_width(whole(a)); });
      case Op::find_bit:
        return each([&](Word a, Word, Word, Word) { return highest_bit(a); }, 32);
      default:
        return each([&](Word a, Word, Word, Word) {
          Word reversed = 0;
          for (int bit = 0; bit < width_; ++bit) reversed = reversed << 1 | (a >> bit & 1);
          return reversed;
        });
    }
  }

  const Step& step_;
  const std::array<const Lanes*, 4>& in_;
  std::span<Lanes> results_;
  int width_;
  bool signed_;
};

}  // namespace

bool overflows(const Step& step, std::span<const Lanes* const> operands, Mask lanes) {
  if ((step.op != Op::multiply && step.op != Op::mad) || step.mode != Mode::none || is_real(step.type) ||
      bits_of(step.type) != 32)
    return false;
  bool found = false;
  for_lanes(lanes, [&](int lane) {
    const int64_t product = sign_extended(operands[0]->bits[lane], 32) * sign_extended(operands[1]->bits[lane], 32);
    found = found || product < INT32_MIN || product > int64_t{UINT32_MAX};
  });
  return found;
}

void compute_integers(const Step& step, const std::array<const Lanes*, 4>& operands, std::span<Lanes> results) {
  Integers(step, operands, results).run();
}

}  // namespace winnow::witness
