#include "store/lock_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/diagnostic.hpp"
#include "core/expr_parser.hpp"
#include "store/json.hpp"

namespace winnow {
namespace {

constexpr int kVersion = 1;
constexpr const char* kWayOut = "restore the file from version control, or delete it to tune again";

Location locate(const fs::path& path, std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return {path.string(), static_cast<int>(std::ranges::count(before, '\n')) + 1,
          static_cast<int>(before.size() - (before.rfind('\n') + 1)) + 1};
}

Bindings bindings_in(const Json& object) {
  Bindings bindings;
  for (const auto& [name, value] : object.get<std::map<std::string, Json>>())
    bindings[name] = value.is_number_integer() ? Value(value.get<int64_t>()) : Value(value.get<double>());
  return bindings;
}

Selection read_entry(const Json& json) {
  Selection entry{json.value("target", ""),
                  json.at("file"),
                  json.at("kernel"),
                  json.at("fingerprint"),
                  json.at("gpu"),
                  json.at("device"),
                  json.at("arch"),
                  bindings_in(json.at("workload")),
                  bindings_in(json.at("config"))};
  const std::string source = json.at("source");
  entry.source = source == "measured"    ? Selection::Source::measured
                 : source == "predicted" ? Selection::Source::predicted
                                         : Selection::Source::fallback;
  if (to_string(entry.source) != source)
    throw std::invalid_argument(fmt::format("'{}' is not measured, predicted or default", source));
  entry.timed = json.at("timed");
  entry.verified = json.at("verified");
  entry.time_ms = json.at("time_ms");
  entry.default_ms = json.at("default_ms");
  for (const std::string& guard : json.at("guards").get<std::vector<std::string>>())
    entry.guards.conditions.push_back(parse_expression(guard));
  entry.guards.alignment = json.at("alignment").get<std::map<std::string, int>>();
  entry.toolkit = json.at("toolkit");
  return entry;
}

Json entry_json(const Selection& entry) {
  Json guards = Json::array();
  for (const Expr& condition : entry.guards.conditions) guards.push_back(to_string(condition));
  Json json = {{"file", entry.file},
               {"kernel", entry.kernel},
               {"gpu", entry.gpu},
               {"workload", to_json(entry.workload)},
               {"config", to_json(entry.config)},
               {"source", to_string(entry.source)},
               {"timed", entry.timed},
               {"verified", entry.verified},
               {"time_ms", rounded(entry.time_ms)},
               {"default_ms", rounded(entry.default_ms)},
               {"guards", guards},
               {"alignment", entry.guards.alignment},
               {"arch", entry.arch},
               {"device", entry.device},
               {"toolkit", entry.toolkit},
               {"fingerprint", entry.fingerprint}};
  if (!entry.target.empty()) json["target"] = entry.target;
  return json;
}

}  // namespace

std::vector<Selection> read_lock(const fs::path& path) {
  if (!fs::exists(path)) return {};
  const std::string text = read_file(path);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) return {};
  if (const size_t mark = ("\n" + text).find("\n<<<<<<<"); mark != std::string::npos)
    fail_input(locate(path, text, mark), "the lock file has merge-conflict marks",
               "resolve the conflict: either side's entry is valid");
  std::vector<Selection> entries;
  const auto refuse = [&](const std::string& cause) {
    fail_input({path.string()}, fmt::format("cannot read entry {} of the lock file: {}", entries.size() + 1, cause),
               kWayOut);
  };
  try {
    const Json json = Json::parse(text);
    if (!json.is_object() || !json.contains("version") || !json["version"].is_number_integer() ||
        !json.contains("entries") || !json["entries"].is_array())
      fail_input({path.string()}, "this is not a lock file: it needs a version and entries",
                 "name another file with --lock");
    if (json["version"] != kVersion)
      throw Error(Fault::input, {Severity::error,
                                 {path.string()},
                                 fmt::format("the lock file has version {}, and this Winnow reads version {}",
                                             json["version"].dump(), kVersion),
                                 "use a newer Winnow"});
    for (const Json& entry : json["entries"]) entries.push_back(read_entry(entry));
  } catch (const Json::parse_error& error) {
    fail_input(locate(path, text, std::min(error.byte, text.size()) - 1), "the lock file is not valid JSON", kWayOut);
  } catch (const Error& error) {
    if (!error.diagnostic().where.file.empty()) throw;
    refuse("in a guard, " + error.diagnostic().message);
  } catch (const std::exception& error) {
    const std::string message = error.what();
    refuse(message.starts_with('[') ? message.substr(message.find(' ') + 1) : message);
  }
  return entries;
}

std::string format_lock(std::vector<Selection> entries) {
  const auto key = [](const Selection& entry) {
    return std::tie(entry.file, entry.kernel, entry.target, entry.fingerprint, entry.gpu);
  };
  std::ranges::sort(entries, [&](const Selection& a, const Selection& b) {
    return key(a) != key(b) ? key(a) < key(b) : a.workload < b.workload;
  });
  Json json = {{"version", kVersion}, {"entries", Json::array()}};
  for (const Selection& entry : entries) json["entries"].push_back(entry_json(entry));
  return dump(json);
}

void update_lock(const fs::path& path, LockTime time, const std::function<void(std::vector<Selection>&)>& change) {
  std::error_code ignored;
  fs::create_directories(fs::absolute(path).parent_path(), ignored);
  const FileLock turn(fs::absolute(path).parent_path());
  std::vector<Selection> entries = read_lock(path);
  // A new file gets a time from before any compiler of this build can have started.
  const fs::file_time_type before =
      fs::exists(path) ? fs::last_write_time(path) : fs::file_time_type::clock::now() - std::chrono::hours(24);
  change(entries);
  write_file(path, format_lock(std::move(entries)), time == LockTime::unchanged ? std::optional(before) : std::nullopt);
}

}  // namespace winnow
