#include "models/sass/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>

namespace winnow::model {
namespace {

constexpr size_t kInstructionBytes = 16;

std::string_view part_of(std::string_view bytes, size_t offset, size_t size = std::string_view::npos) {
  return bytes.substr(std::min(offset, bytes.size()), size);
}

/// Past the end, it reads zeros.
template <class T>
T read_at(std::string_view bytes, size_t offset) {
  T value{};
  if (const std::string_view part = part_of(bytes, offset, sizeof value); !part.empty())
    std::memcpy(&value, part.data(), part.size());
  return value;
}

class Elf {
 public:
  explicit Elf(std::string_view file) : file_(file), header_(read_at<Elf64_Ehdr>(file, 0)) {}

  /// Version 8 of NVIDIA's ABI moved the architecture from the first byte of the flags to the second.
  int arch() const { return static_cast<int>(header_.e_flags >> (header_.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xFF); }

  /// 0, which is the empty section, if there is none.
  size_t find(std::string_view name) const {
    for (size_t index = 1; index < header_.e_shnum; ++index) {
      const std::string_view text = part_of(contents(header_.e_shstrndx), section(index).sh_name);
      if (text.substr(0, text.find('\0')) == name) return index;
    }
    return 0;
  }

  std::string_view contents(size_t index) const {
    return part_of(file_, section(index).sh_offset, index == 0 ? 0 : section(index).sh_size);
  }

  /// The places in section `name` that hold an address in section `target`, each with what is added to it.
  std::map<size_t, uint64_t> relocations(const std::string& name, size_t target) const {
    std::map<size_t, uint64_t> found;
    const std::string_view symbols = contents(find(".symtab"));
    for (const bool with_addend : {false, true}) {
      const std::string_view table = contents(find((with_addend ? ".rela" : ".rel") + name));
      const size_t size = with_addend ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
      for (size_t at = 0; at < table.size(); at += size) {
        const auto entry = read_at<Elf64_Rela>(table.substr(at, size), 0);
        const auto symbol = read_at<Elf64_Sym>(symbols, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
        if (symbol.st_shndx == target) found[entry.r_offset] = symbol.st_value + entry.r_addend;
      }
    }
    return found;
  }

 private:
  Elf64_Shdr section(size_t index) const {
    return read_at<Elf64_Shdr>(file_, header_.e_shoff + index * sizeof(Elf64_Shdr));
  }

  std::string_view file_;
  Elf64_Ehdr header_;
};

/// Runs a line-number program of DWARF version 2 or 3, and marks each instruction at which a line starts.
class LineProgram {
 public:
  LineProgram(std::string_view bytes, std::map<size_t, uint64_t> starts, std::vector<Encoded>& code)
      : bytes_(bytes), starts_(std::move(starts)), code_(code) {}

  void run() {
    constexpr size_t kFixedHeader = 10;
    for (size_t unit = 0; unit + kFixedHeader < bytes_.size(); unit = at_) {
      const size_t end = std::min(bytes_.size(), unit + 4 + read_at<uint32_t>(bytes_, unit));
      header_ = read_at<Header>(bytes_, unit + kFixedHeader);
      if (header_.line_range == 0) return;
      for (at_ = unit + kFixedHeader + read_at<uint32_t>(bytes_, unit + 6); at_ < end;)
        step(unit + kFixedHeader + sizeof header_);
    }
  }

 private:
  struct Header {
    uint8_t address_unit, is_statement;
    int8_t line_base;
    uint8_t line_range, first_special;
  };
  enum Standard { extended, copy, advance_address, advance_line, add_constant = 8, advance_fixed };
  enum Extended { end_sequence = 1, set_address };

  uint8_t byte() { return read_at<uint8_t>(bytes_, at_++); }

  uint64_t leb128(bool is_signed) {
    uint64_t value = 0;
    for (int shift = 0; shift < 57; shift += 7) {
      const uint8_t part = byte();
      value |= uint64_t{part & 0x7FU} << shift;
      if (part < 0x80) return is_signed && (part & 0x40) != 0 ? value | ~uint64_t{0} << (shift + 7) : value;
    }
    return value;
  }

  void add_row() {
    if (in_kernel_ && address_ / kInstructionBytes < code_.size())
      code_[address_ / kInstructionBytes].ptx_line = static_cast<int>(line_ & 0x7FFFFFFF);
  }

  void step_extended() {
    const size_t length = std::min<uint64_t>(leb128(false), bytes_.size()), end = at_ + std::max<size_t>(1, length);
    const uint8_t opcode = byte();
    if (opcode == end_sequence) line_ = 1;
    if (opcode == set_address) {
      in_kernel_ = starts_.contains(at_);
      address_ = read_at<uint64_t>(bytes_, at_) + (in_kernel_ ? starts_.at(at_) : 0);
    }
    at_ = end;
  }

  void step(size_t operand_counts) {
    const int opcode = byte();
    const auto advance = [&](int special) {
      address_ += uint64_t{header_.address_unit} * ((special - header_.first_special) / header_.line_range);
    };
    if (opcode >= header_.first_special) {
      advance(opcode);
      line_ += header_.line_base + (opcode - header_.first_special) % header_.line_range;
      return add_row();
    }
    switch (opcode) {
      case extended:
        return step_extended();
      case copy:
        return add_row();
      case advance_address:
        address_ += leb128(false) * header_.address_unit;
        return;
      case advance_line:
        line_ += leb128(true);
        return;
      case add_constant:
        return advance(255);
      case advance_fixed:
        address_ += read_at<uint16_t>(bytes_, at_);
        at_ += 2;
        return;
      default:
        for (int count = read_at<uint8_t>(bytes_, operand_counts + opcode - 1); count > 0; --count) leb128(false);
    }
  }

  std::string_view bytes_;
  std::map<size_t, uint64_t> starts_;
  std::vector<Encoded>& code_;
  Header header_{};
  size_t at_ = 0;
  uint64_t address_ = 0, line_ = 1;
  bool in_kernel_ = false;
};

}  // namespace

KernelImage read_cubin(std::string_view cubin, std::string_view kernel) {
  const Elf elf(cubin);
  const size_t section = elf.find(".text." + std::string(kernel));
  const std::string_view text = elf.contents(section);
  KernelImage image{elf.arch(), {}};
  for (size_t at = 0; at + kInstructionBytes <= text.size(); at += kInstructionBytes)
    image.code.push_back({read_at<uint64_t>(text, at), read_at<uint64_t>(text, at + sizeof(uint64_t))});
  const std::string lines = ".nv_debug_line_sass";
  LineProgram(elf.contents(elf.find(lines)), elf.relocations(lines, section), image.code).run();
  for (size_t i = 1; i < image.code.size(); ++i)
    if (image.code[i].ptx_line == 0) image.code[i].ptx_line = image.code[i - 1].ptx_line;
  return image;
}

}  // namespace winnow::model
