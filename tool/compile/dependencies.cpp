#include "compile/dependencies.hpp"

#include <algorithm>
#include <set>

namespace winnow {
namespace {

std::string escaped(const std::string& path) {
  std::string text;
  for (const char c : path) text.append(c == ' ' || c == '#' ? "\\" : c == '$' ? "$" : "").push_back(c);
  return text;
}

/// The words of a rule's first logical line, as they are written, and the rest of the text.
std::pair<std::vector<std::string>, std::string_view> first_rule(std::string_view text) {
  std::vector<std::string> words(1);
  size_t at = 0;
  for (; at < text.size() && text[at] != '\n'; ++at) {
    const bool escape = text[at] == '\\' && at + 1 < text.size();
    if (escape && text[at + 1] != '\n')
      words.back() += text.substr(at++, 2);
    else if (!escape && text[at] != ' ' && text[at] != '\t')
      words.back() += text[at];
    else if (at += escape ? 1 : 0; !words.back().empty())
      words.emplace_back();
  }
  std::erase(words, "");
  return {words, text.substr(at)};
}

}  // namespace

bool reaches_word(const fs::path& file, const SourceOptions& options, std::string_view word) {
  std::vector<fs::path> folders = {""}, pending = {file};
  for (size_t i = 0; i + 1 < options.preprocessor.size(); ++i) {
    const fs::path value = options.preprocessor[i + 1];
    if (options.preprocessor[i] == "-I" && !fs::exists(value / "cuda_runtime_api.h")) folders.push_back(value);
    if (options.preprocessor[i] == "-include") pending.push_back(value);
  }
  std::set<fs::path> seen;
  while (!pending.empty()) {
    const fs::path path = std::move(pending.back());
    pending.pop_back();
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || !seen.insert(fs::canonical(path)).second) continue;
    const std::string text = read_file(path);
    if (text.find(word) != std::string::npos) return true;
    folders.front() = path.parent_path();
    constexpr std::string_view kInclude = "include";
    for (size_t at = text.find(kInclude); at != std::string::npos; at = text.find(kInclude, at + 1)) {
      const size_t hash = at == 0 ? std::string::npos : text.find_last_not_of(" \t", at - 1),
                   open = text.find_first_not_of(" \t", at + kInclude.size());
      if (hash == std::string::npos || text[hash] != '#' || open == std::string::npos) continue;
      if (open > at + kInclude.size() && text[open] != '"' && text[open] != '<') return true;
      for (const fs::path& folder : folders)
        pending.push_back(folder / text.substr(open + 1, text.find_first_of("\">\n", open + 1) - open - 1));
    }
  }
  return false;
}

std::string with_dependencies(std::string_view rule, const std::map<std::string, std::string>& renamed,
                              const std::vector<std::string>& more) {
  auto [words, rest] = first_rule(rule);
  for (const auto& [generated, original] : renamed) {
    std::ranges::replace(words, escaped(generated), escaped(original));
    std::erase_if(words, [folder = escaped(fs::path(generated).parent_path() / "")](const std::string& word) {
      return word.starts_with(folder);
    });
  }
  std::string text, phony;
  for (const std::string& path : more) {
    if (std::ranges::find(words, escaped(path)) != words.end()) continue;
    words.push_back(escaped(path));
    // With -MP the compiler gives each header a rule of its own, so that Make goes on when one is deleted.
    if (rest.find(':') != std::string_view::npos) phony += escaped(path) + ":\n";
  }
  for (const std::string& word : words) text += text.empty() ? word : word == ":" ? " :" : " \\\n    " + word;
  return text.append(rest).append("\n").append(phony);
}

}  // namespace winnow
