// What the tests share: a scratch folder with files in it, and ways to run Winnow on them.
#pragma once

#include <doctest/doctest.h>

#include "frontend/frontend.hpp"
#include "store/json.hpp"
#include "support/process.hpp"

namespace winnow::test {

bool has_gpu();
/// A file of the source tree.
std::string in_tree(const std::string& path);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
std::string replaced(std::string text, std::string_view from, std::string_view to);
size_t occurrences(std::string_view text, std::string_view part);

// `text` is evaluated once, ahead of the check: doctest holds a lock while it builds a message.
#define CHECK_CONTAINS(text, part)                                                                         \
  do {                                                                                                     \
    const std::string whole_text = std::string().append(text), wanted_part = std::string().append(part);   \
    CHECK_MESSAGE(::winnow::test::contains(whole_text, wanted_part), "expected '", wanted_part, "' in:\n", \
                  whole_text);                                                                             \
  } while (false)

/// The text of the Error that `work` throws.
std::string error_of(const std::function<void()>& work);

class Scratch {
 public:
  const fs::path& path() const { return folder_.path(); }
  std::string write(const std::string& name, std::string_view text) const;
  std::string read(const std::string& name) const { return read_file(path() / name); }

  Finished run(const CommandLine& command) const;
  /// Fails the test unless the command succeeds. Returns all that it printed.
  std::string must(const CommandLine& command) const;
  /// `winnow ARGUMENTS`, with a cache that all tests share unless they name their own.
  CommandLine winnow(CommandLine arguments) const;
  /// What `winnow ARGUMENTS --json` prints on standard output.
  Json json(CommandLine arguments) const;

  CommandLine environment;  ///< Settings for Winnow, as NAME=VALUE.

 private:
  TemporaryFolder folder_;
};

/// Winnow finds tests/fake_driver.cpp in place of the CUDA driver.
struct FakeGpu : Scratch {
  FakeGpu() { environment = {"LD_LIBRARY_PATH=" + (this_program().parent_path() / "fake-driver").string()}; }
};

Analysis analyze_text(std::string_view source, const CommandLine& flags = {});

}  // namespace winnow::test
