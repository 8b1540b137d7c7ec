// Launch tables, and the order in which their entries are tried. It needs no CUDA header.
#ifndef WINNOW_TABLE_HPP
#define WINNOW_TABLE_HPP

#include <cstdint>

// Not `winnow::runtime`: programs that are built as C++14 include this too.
namespace winnow {
namespace runtime {

enum class Source { measured, predicted, fallback };

struct Entry {
  const char* gpu;
  const char* device;       ///< As the CUDA runtime names that GPU.
  const long long* config;  ///< One value for each of the table's tunables.
  const double* sizes;      ///< One for each of its scalars: the workload that was tuned.
  Source source;            ///< `fallback` says that the default configuration won.
  bool verified;
  double time_ms;
};

constexpr int kMaxEntries = 64;

struct ArchTable {
  int arch;
  const Entry* entries;
  int entry_count;
};

constexpr bool same_text(const char* left, const char* right) {
  for (; *left != 0 && *left == *right; ++left) ++right;
  return *left == *right;
}

struct Table {
  const char* kernel;
  const char* const* tunables;
  const long long* defaults;
  int tunable_count;
  const char* const* scalars;
  int scalar_count;
  const ArchTable* archs;
  int arch_count;

  /// Null if the table has nothing for that architecture.
  constexpr const ArchTable* for_arch(int arch) const {
    for (int index = 0; index < arch_count; ++index)
      if (archs[index].arch == arch) return &archs[index];
    return nullptr;
  }

  /// The position of a tunable in `config` and `defaults`, or -1.
  constexpr int tunable(const char* name) const {
    for (int index = 0; index < tunable_count; ++index)
      if (same_text(tunables[index], name)) return index;
    return -1;
  }
};

/// Bit i stands for entry i of an architecture's table.
using EntrySet = std::uint64_t;

constexpr EntrySet entries_for_device(const ArchTable& table, const char* device) {
  EntrySet found = 0;
  for (int index = 0; index < table.entry_count; ++index)
    if (same_text(table.entries[index].device, device)) found |= EntrySet{1} << index;
  return found;
}

/// Of `among`, the entry whose sizes differ from `sizes` by the least factor; the first of equals. -1 if there is none.
constexpr int nearest_entry(const ArchTable& table, EntrySet among, const double* sizes, int size_count) {
  int nearest = -1;
  // Each factor is kept as a fraction, since a division would take longer than all the rest.
  double least_above = 0, least_below = 1;
  for (int index = 0; index < table.entry_count; ++index) {
    if (among == EntrySet{1} << index) return index;
    if ((among >> index & 1) == 0) continue;
    double above = 1, below = 1;
    for (int scalar = 0; scalar < size_count; ++scalar) {
      const double tuned = table.entries[index].sizes[scalar];
      const double left = 1 + (tuned < 0 ? -tuned : tuned),
                   right = 1 + (sizes[scalar] < 0 ? -sizes[scalar] : sizes[scalar]);
      above *= left > right ? left : right;
      below *= left > right ? right : left;
    }
    if (nearest >= 0 && above * least_below >= least_above * below) continue;
    nearest = index;
    least_above = above;
    least_below = below;
  }
  return nearest;
}

}  // namespace runtime
}  // namespace winnow

#endif
