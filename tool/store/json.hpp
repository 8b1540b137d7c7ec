// Winnow's values as JSON, for files and for --json alike.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/expr.hpp"

namespace winnow {

using Json = nlohmann::ordered_json;

inline Json to_json(const Bindings& bindings) {
  Json object = Json::object();
  for (const auto& [name, value] : bindings)
    object[name] = value.is_real() ? Json(value.real()) : Json(value.integer());
  return object;
}

/// To the five digits that a timing has at best.
inline double rounded(double value) { return std::stod(fmt::format("{:.5g}", value)); }

inline std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace winnow
