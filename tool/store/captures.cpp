#include "store/captures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/texture_json.hpp"
#include "support/hash.hpp"

namespace winnow {
namespace {

using nlohmann::json;
constexpr int kVersion = 1;
constexpr const char* kAgain = "run the program under winnow capture again";

std::set<fs::path> files_in(const fs::path& folder) {
  std::error_code missing;
  return {fs::directory_iterator(folder, missing), fs::directory_iterator()};
}

/// Its name is `<key>.<size>.json`.
bool has_key(const fs::path& file, const std::string& key) {
  return file.extension() == ".json" && file.stem().stem() == key;
}

bool is_data_name(const std::string& name) {
  return name.size() == 36 && name.find_first_not_of("0123456789abcdef") == 32 && name.ends_with(".bin");
}

Capture parse_capture(const fs::path& file, const json& all) {
  if (const int version = all.at("version"); version != kVersion)
    fail_input({file.string()},
               fmt::format("this capture has version {}, and this Winnow reads version {}", version, kVersion),
               "use a newer Winnow");
  Capture capture;
  for (const auto& [name, value] : all.at("scalars").items())
    capture.scalars[name] = value.is_number_float() ? Value(value.get<double>()) : Value(value.get<int64_t>());
  for (const auto& [name, entry] : all.at("data").items()) {
    const std::string stored = entry.at("file");
    Capture::Data data{file.parent_path() / stored, entry.at("bytes"), entry.at("offset"), entry.at("allocation")};
    if (!is_data_name(stored) || data.offset >= data.bytes)
      fail_input({file.string()}, fmt::format("the data of '{}' is damaged", name), kAgain);
    if (entry.contains("texture")) data.texture = entry["texture"].get<Texture>();
    capture.data[name] = std::move(data);
  }
  return capture;
}

/// Data is named by its hash, so launches share it, and it goes only when no launch names it.
void remove_unused_data(const fs::path& folder) {
  std::string launches;
  for (const fs::path& file : files_in(folder)) launches += file.extension() == ".json" ? read_file(file) : "";
  for (const fs::path& file : files_in(folder))
    if (is_data_name(file.filename()) && launches.find(file.filename()) == std::string::npos) fs::remove(file);
}

StoredCapture store(const fs::path& staged, json launch, const fs::path& folder) {
  StoredCapture stored{folder / (staged.filename().string() + ".json")};
  std::map<int, json> files;
  for (json& entry : launch.at("data")) {
    const int allocation = entry.at("allocation");
    if (!files.contains(allocation)) {
      const std::string bytes = read_file(staged / std::to_string(allocation)), name = hash_of({bytes}) + ".bin";
      write_file(folder / name, bytes);
      files[allocation] = {{"file", name}, {"bytes", bytes.size()}};
      stored.bytes += bytes.size();
    }
    entry.update(files[allocation]);
  }
  write_file(stored.file, launch.dump(2) + "\n");
  return stored;
}

}  // namespace

std::vector<Capture> read_captures(const std::string& folder, const std::string& key) {
  std::vector<Capture> captures;
  for (const fs::path& file : files_in(folder)) {
    try {
      if (has_key(file, key)) captures.push_back(parse_capture(file, json::parse(read_file(file))));
    } catch (const json::exception& error) {
      fail_input({file.string()}, fmt::format("this is not a capture: {}", error.what()), kAgain);
    }
  }
  return captures;
}

std::string captured_bytes(const WorkloadItem& item, const Layout& layout) {
  const std::string bytes = fs::exists(item.other) ? read_file(item.other) : "";
  const auto length = static_cast<size_t>(item.value.constant()->integer());
  if (hash_of({bytes}) != fs::path(item.other).stem() || item.begin + length > bytes.size())
    fail_input(item.where, fmt::format("the captured data of '{}' is missing or damaged: {}", item.name, item.other),
               kAgain);
  return bytes.substr(item.begin, item.texture ? length : length - length % layout.size);
}

std::vector<StoredCapture> store_captures(const fs::path& staging, const std::string& folder,
                                          const DiagnosticSink& report) {
  std::vector<StoredCapture> stored;
  for (const fs::path& staged : files_in(staging)) {
    const json launch =
        json::parse(fs::exists(staged / "launch.json") ? read_file(staged / "launch.json") : "", nullptr, false);
    if (!launch.is_discarded())
      stored.push_back(store(staged, launch, folder.empty() ? read_file(staged / "destination") : folder));
    else
      report({Severity::warning,
              {},
              fmt::format("a launch of '{}' is not captured: {}", staged.stem().stem().string(),
                          fs::exists(staged / "problem") ? read_file(staged / "problem")
                                                         : "the program ended, or the disk was full"),
              fs::exists(staged / "problem") ? "write its workload out instead" : "set TMPDIR to a folder with room"});
  }
  for (const StoredCapture& one : stored) {
    const fs::path file = one.file;
    for (const fs::path& other : files_in(file.parent_path()))
      if (has_key(other, file.stem().stem()) &&
          std::ranges::find(stored, other.string(), &StoredCapture::file) == stored.end())
        fs::remove(other);
    remove_unused_data(file.parent_path());
  }
  return stored;
}

}  // namespace winnow
