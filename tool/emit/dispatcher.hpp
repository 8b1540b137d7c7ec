// The function that a launch calls in place of its kernel: it tries the table's entries, and last the default.
#pragma once

#include "emit/launch_table.hpp"

namespace winnow {

/// The dispatcher's result, name and parameters.
std::string dispatcher_signature(const KernelSpec& kernel, const Site& site, const std::string& name);

/// `tables` is the namespace of the file's tables.
std::string dispatcher_body(const LaunchTable& table, const Site& site, const std::string& tables);

}  // namespace winnow
