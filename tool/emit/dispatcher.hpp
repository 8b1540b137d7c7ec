// The function that a launch calls in place of its kernel: it tries the table's entries, and last the default.
#pragma once

#include "emit/launch_table.hpp"

namespace winnow {

struct Dispatcher {
  std::string name;
  std::string signature;
  std::string body;
};

/// `tables` is the namespace of the file's tables.
Dispatcher write_dispatcher(const LaunchTable& table, const Site& site, const std::string& name,
                            const std::string& tables);

}  // namespace winnow
