// Every compilation and measurement, by a hash of all that it depends on, so that a run resumes where one stopped.
//
// It is one SQLite file. Version 1, kept in `user_version`, has the tables
//   compilations(key, result)   measurements(key, status, time_ms, noise_ms, detail)   studies(key, study)
// of which the last is added to a file that lacks it. For an inexact trial, `noise_ms` holds its `rtol`.
#pragma once

#include <memory>
#include <mutex>

#include "core/diagnostic.hpp"
#include "core/study.hpp"
#include "support/files.hpp"

struct sqlite3;

namespace winnow {

/// Any number of threads and processes may use one cache.
class Cache {
 public:
  /// A damaged file is set aside with a warning.
  Cache(const fs::path& folder, DiagnosticSink warn);

  std::optional<std::string> compilation(const std::string& key);
  void put_compilation(const std::string& key, const std::string& result);
  /// Without its configuration.
  std::optional<Trial> measurement(const std::string& key);
  void put_measurement(const std::string& key, const Trial& trial);
  /// The latest search for each kernel, GPU and workload, for reports.
  std::vector<Study> studies();
  /// `origin` tells apart kernels of one name.
  void put_study(const std::string& origin, const Study& study);

 private:
  struct Close {
    void operator()(sqlite3* database) const;
  };
  class Statement;
  void open();
  template <class Work>
  auto guarded(const Work& work);

  fs::path path_;
  DiagnosticSink warn_;
  std::mutex mutex_;
  std::unique_ptr<sqlite3, Close> database_;
};

}  // namespace winnow
