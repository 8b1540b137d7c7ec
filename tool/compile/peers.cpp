#include "compile/peers.hpp"

#include <algorithm>
#include <set>

#include "compile/dependencies.hpp"

namespace winnow {
namespace {

using Words = std::set<std::string>;

bool is_word(char c) { return std::isalnum(c & 0xFF) != 0 || c == '_'; }

/// Words and single other characters, without comments.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const std::string_view rest = text.substr(at);
    end = at + 1;
    while (is_word(text[at]) && end < text.size() && is_word(text[end])) ++end;
    if (rest.starts_with("//"))
      end = text.find('\n', at);
    else if (rest.starts_with("/*"))
      end = std::min(text.find("*/", at + 2), text.size()) + 2;
    else if (std::isspace(text[at] & 0xFF) == 0)
      tokens.push_back(text.substr(at, end - at));
  }
  return tokens;
}

struct Summary {
  Words words, kernels, device_names;
  bool launches = false;
};

/// The name that the declaration after `at` defines. Empty if it only declares one.
std::string defined_name(const std::vector<std::string_view>& tokens, size_t at) {
  std::string_view function, variable;
  int depth = 0;
  bool external = at > 0 && tokens[at - 1] == "extern";
  for (size_t i = at + 1; i < tokens.size(); ++i) {
    const std::string_view token = tokens[i], previous = tokens[i - 1];
    if (depth == 0 && token == "(" && function.empty() && !previous.starts_with("__")) function = previous;
    if (depth == 0 && (token == "[" || token == "=" || token == ";") && variable.empty()) variable = previous;
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    external = external || token == "extern";
    if (depth == 0 && token == "{") return std::string(variable.empty() ? function : variable);
    if (token == ";") return std::string(function.empty() && !external ? variable : "");
  }
  return "";
}

Summary summarize(const std::string& file) {
  const std::string text = read_file(file);
  const std::vector<std::string_view> tokens = tokens_of(text);
  Summary summary{.launches = text.find("<<<") != std::string::npos || text.find("cudaLaunch") != std::string::npos};
  for (size_t i = 0; i < tokens.size(); ++i) {
    summary.words.emplace(tokens[i]);
    if (tokens[i] == "__global__") summary.kernels.insert(defined_name(tokens, i));
    if (tokens[i] == "__device__" || tokens[i] == "__constant__") summary.device_names.insert(defined_name(tokens, i));
  }
  return summary;
}

/// Those of `names` that `user` mentions and does not define itself.
std::vector<std::string> needed(const Summary& user, const Words& names) {
  std::vector<std::string> found;
  for (const std::string& name : names)
    if (user.words.contains(name) && !user.kernels.contains(name) && !user.device_names.contains(name))
      found.push_back(name);
  return found;
}

}  // namespace

Kin find_kin(const SourceOptions& options, const std::vector<std::string>& peers, bool relocatable) {
  std::map<std::string, Summary> others;
  for (const std::string& peer : peers) {
    std::error_code missing;
    if (fs::is_regular_file(peer, missing) && !fs::equivalent(peer, options.file, missing))
      others[fs::absolute(peer).lexically_normal()] = summarize(peer);
  }
  Kin kin;
  if (others.empty()) return kin;
  const Summary own = summarize(options.file);
  const bool annotated = reaches_word(options.file, options, "winnow");
  for (const auto& [path, other] : others) {
    const bool launches = other.launches && !needed(other, own.kernels).empty();
    const std::vector<std::string> launched = own.launches ? needed(own, other.kernels) : std::vector<std::string>();
    if ((!launches && launched.empty()) || (!annotated && !reaches_word(path, options, "winnow"))) continue;
    if (launches) kin.launchers.push_back(path);
    if (!launched.empty()) kin.owners.push_back(path);
    kin.foreign_kernels.insert(kin.foreign_kernels.end(), launched.begin(), launched.end());
  }
  std::vector<const Summary*> users = {&own};
  for (size_t i = 0; relocatable && i < users.size(); ++i)
    for (const auto& [path, other] : others)
      if (std::ranges::find(users, &other) == users.end() && !needed(*users[i], other.device_names).empty()) {
        users.push_back(&other);
        kin.linked.push_back(path);
      }
  return kin;
}

}  // namespace winnow
