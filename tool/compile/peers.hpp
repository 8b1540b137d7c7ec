// Which other sources of a build one source shares device code with. It goes by the text alone, since it is asked for
// every source; Clang then reads only those that it names.
#pragma once

#include "core/source_options.hpp"

namespace winnow {

struct Kin {
  std::vector<std::string> launchers;        ///< They launch kernels of this source.
  std::vector<std::string> linked;           ///< They define device functions or variables that it needs.
  std::vector<std::string> owners;           ///< They define kernels that it launches...
  std::vector<std::string> foreign_kernels;  ///< ...of these names.
};

/// Only pairs count of which one source has pragmas. `relocatable` is whether device code is linked.
Kin find_kin(const SourceOptions& options, const std::vector<std::string>& peers, bool relocatable);

}  // namespace winnow
