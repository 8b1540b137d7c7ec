#include "measure/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/diagnostic.hpp"

namespace winnow {
namespace {

struct Cell {
  std::string text;
  int column = 1;
};

std::vector<Cell> cells_of(std::string_view line, char separator) {
  std::vector<Cell> cells(1);
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"')
      quoted = !quoted;
    else if (line[i] == separator && !quoted)
      cells.push_back({"", static_cast<int>(i) + 2});
    else if (std::isspace(line[i] & 0xFF) == 0)
      cells.back().text += line[i];
  }
  return cells;
}

class Reader {
 public:
  Reader(const fs::path& path, const RecordingKey& key) : key_(key), where_{path.string()} {}

  std::vector<Trial> run(std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    if (text.find('\0') != std::string_view::npos)
      fail_input(where_, "this is not UTF-8 text", "save it as CSV in UTF-8");
    const char ending = text.find('\n') == std::string_view::npos ? '\r' : '\n';
    for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      end = std::min(text.find(ending, begin), text.size());
      const std::string_view line = text.substr(begin, end - begin);
      ++where_.line;
      if (line.find_first_not_of(" \t\r,;\"") == std::string_view::npos) continue;
      if (!header_.empty())
        read_row(cells_of(line, separator_));
      else if (line.find("time_ms") != std::string_view::npos)
        read_header(line);
    }
    where_.line = 0;
    if (header_.empty())
      fail_input(where_, "no line names a column 'time_ms'",
                 "a recording has a column for each tunable, then status and time_ms");
    if (rows_.empty())
      fail_input(where_, fmt::format("there is no row for kernel '{}' at this workload", key_.kernel),
                 "replay a recording of this kernel");
    return std::move(rows_);
  }

 private:
  void read_header(std::string_view line) {
    separator_ = line.find(';') != std::string_view::npos    ? ';'
                 : line.find('\t') != std::string_view::npos ? '\t'
                                                             : ',';
    for (const Cell& cell : cells_of(line, separator_)) header_.push_back(cell.text);
    std::vector<std::string> needed = {"time_ms"};
    for (const Parameter& parameter : key_.parameters) needed.push_back(parameter.name);
    for (const std::string& name : needed)
      if (std::ranges::count(header_, name) != 1)
        fail_input(where_, fmt::format("there must be one column '{}'", name),
                   suggest(name, header_, fmt::format("replay a recording of kernel '{}'", key_.kernel)));
  }

  const Cell* find(const std::vector<Cell>& cells, const std::string& name) const {
    const size_t index = std::ranges::find(header_, name) - header_.begin();
    if (index < header_.size() && index >= cells.size())
      fail_input(where_, fmt::format("this row has no value for '{}'", name), "complete the row, or remove it");
    return index < header_.size() ? &cells[index] : nullptr;
  }

  [[noreturn]] void refuse(const Cell& cell, std::string_view expected, std::string way_out) const {
    fail_input({where_.file, where_.line, cell.column}, fmt::format("'{}' is not {}", cell.text, expected),
               std::move(way_out));
  }

  double number(const Cell& cell) const {
    std::string text = cell.text;
    if (separator_ == ';') std::ranges::replace(text, ',', '.');
    double value = 0;
    const std::from_chars_result read = std::from_chars(text.data(), text.data() + text.size(), value);
    if (read.ec != std::errc() || read.ptr != text.data() + text.size() || !std::isfinite(value))
      refuse(cell, "a number", "write it in plain digits, with a decimal point");
    return value;
  }

  void read_row(const std::vector<Cell>& cells) {
    if (const Cell* kernel = find(cells, "kernel"); kernel && kernel->text != key_.kernel) return;
    for (const auto& [name, value] : key_.scalars)
      if (const Cell* scalar = find(cells, name); scalar && number(*scalar) != value.real()) return;
    if (std::any_of(cells.begin() + std::min(cells.size(), header_.size()), cells.end(),
                    [](const Cell& cell) { return !cell.text.empty(); }))
      fail_input(where_, "this row has more values than there are columns",
                 "write numbers with a decimal point, and without separators");
    Trial trial{.fidelity = Fidelity::measured};
    for (const Parameter& parameter : key_.parameters) {
      const Cell& cell = *find(cells, parameter.name);
      const double value = number(cell);
      if (value != std::floor(value) || std::abs(value) > 0x1p53)
        refuse(cell, "an integer", "a tunable's value is a whole number");
      trial.config.push_back(static_cast<int64_t>(value));
    }
    if (const Cell* status = find(cells, "status")) {
      if (!status_named(status->text))
        refuse(*status, "a status",
               "write ok, compile_failed, launch_failed, wrong_result, out_of_bounds, faulted or timed_out");
      trial.status = *status_named(status->text);
    }
    if (trial.ok()) trial.time_ms = number(*find(cells, "time_ms"));
    if (trial.ok() && trial.time_ms <= 0)
      refuse(*find(cells, "time_ms"), "a time", "a time is positive; give a failure another status");
    if (!trial.ok()) trial.detail = "as recorded";
    if (const auto [earlier, fresh] = lines_.try_emplace(trial.config, where_.line); !fresh)
      fail_input(where_, fmt::format("line {} has this configuration already", earlier->second),
                 "keep one row, or tell them apart by a column for the workload's size");
    rows_.push_back(std::move(trial));
  }

  const RecordingKey& key_;
  Location where_;
  char separator_ = ',';
  std::vector<std::string> header_;
  std::vector<Trial> rows_;
  std::map<Config, int> lines_;
};

}  // namespace

std::vector<Trial> read_recording(const fs::path& path, const RecordingKey& key) {
  return Reader(path, key).run(read_file(path));
}

std::string format_recording(std::span<const Parameter> parameters, std::span<const Trial> trials) {
  std::string text;
  for (const Parameter& parameter : parameters) text += parameter.name + ",";
  text += "status,time_ms\n";
  std::map<Config, const Trial*> sorted;
  for (const Trial& trial : trials)
    if (trial.fidelity == Fidelity::measured) sorted[trial.config] = &trial;
  for (const auto& [config, trial] : sorted)
    text += fmt::format("{},{},{}\n", fmt::join(config, ","), to_string(trial->status),
                        trial->ok() ? fmt::format("{:.5g}", trial->time_ms) : "");
  return text;
}

Replay::Replay(std::span<const Trial> rows) {
  for (const Trial& row : rows) rows_[row.config] = row;
}

std::vector<Trial> Replay::evaluate(std::span<const Config> configs, Fidelity fidelity) {
  std::vector<Trial> trials;
  for (const Config& config : configs) {
    const auto row = rows_.find(config);
    trials.push_back(row != rows_.end() ? row->second
                                        : Trial{.config = config,
                                                .fidelity = fidelity,
                                                .status = Status::not_recorded,
                                                .detail = "the recording has no such row"});
  }
  return trials;
}

}  // namespace winnow
