#include "emit/generated_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "emit/dispatcher.hpp"
#include "emit/render.hpp"
#include "support/hash.hpp"

namespace winnow {
namespace {

struct Edit {
  Span span;
  std::string text;
  bool own_lines = false;  ///< The text has directives. Otherwise it goes on the line, and no line moves.
};

/// Applies edits to the main file. If any is in a header, all the user's headers are written into the result.
class Editor {
 public:
  Editor(const SourcePlan& plan, std::vector<Edit> edits) : plan_(plan), edits_(std::move(edits)) {
    for (const SourceFile& file : plan.files)
      for (const Span& pragma : file.pragmas) edits_.push_back({pragma, ""});
    inlines_ = std::ranges::any_of(edits_, [&](const Edit& edit) { return edit.span.file != plan.files.front().path; });
  }

  std::string render(const SourceFile& file) {
    open_.insert(file.path);
    std::vector<Edit> edits;
    std::ranges::copy_if(edits_, std::back_inserter(edits),
                         [&](const Edit& edit) { return edit.span.file == file.path; });
    for (const Include& include : file.includes) edits.push_back(edit_for(file, include));
    if (file.pragma_once) edits.push_back({*file.pragma_once, "#define " + once_macro(file)});
    std::vector<std::tuple<size_t, size_t, bool, size_t>> order;
    order.reserve(edits.size());
    for (const Edit& edit : edits) order.emplace_back(edit.span.begin, edit.span.end, !edit.own_lines, order.size());
    std::ranges::sort(order);

    const std::string_view text = file.text;
    size_t done = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    std::string out = line_directive(1, file.path);
    for (const auto& [begin, end, on_the_line, index] : order) {
      if (begin < done) continue;
      out.append(text.substr(done, begin - done));
      if (on_the_line)
        out.append(edits[index].text).append(std::ranges::count(text.substr(begin, end - begin), '\n'), '\n');
      if (!on_the_line)
        out +=
            fmt::format("\n{}\n{}", edits[index].text,
                        line_directive(static_cast<int>(std::ranges::count(text.substr(0, end), '\n')) + 1, file.path));
      done = end;
    }
    open_.erase(file.path);
    return out.append(text.substr(done)).append("\n");
  }

 private:
  static std::string once_macro(const SourceFile& file) { return "WINNOW_ONCE_" + hash_of({file.path}).substr(0, 16); }

  // The generated source stands in another folder, so a header that the original found is named by its full path.
  Edit edit_for(const SourceFile& file, const Include& include) {
    const auto header = std::ranges::find(plan_.files, include.target, &SourceFile::path);
    const std::string path = '"' + include.target + '"';
    if (!inlines_ || header == plan_.files.end() || include.begin == include.name_begin)
      return {{file.path, include.name_begin, include.name_end}, path};
    const std::string contents =
        include.entered && !open_.contains(header->path) ? render(*header) : "#include " + path + "\n";
    return {{file.path, include.begin, include.end},
            header->pragma_once ? fmt::format("#ifndef {}\n{}#endif", once_macro(*header), contents) : contents,
            true};
  }

  const SourcePlan& plan_;
  std::vector<Edit> edits_;
  bool inlines_ = false;
  Names open_;
};

void add_fixed_values(const LaunchTable& table, std::vector<Edit>& edits) {
  for (size_t i = 0; const Tunable& tunable : table.kernel->tunables) {
    const int64_t value = table.base[i++];
    if (value == tunable.default_value) continue;
    for (const Span& definition : tunable.definitions) edits.push_back({definition, tunable.spelling(value)});
  }
}

void add_copies(const LaunchTable& table, std::vector<Edit>& edits) {
  Names done = {""};
  for (const TableEntry& entry : table.entries) {
    const std::string suffix = suffix_of(table, entry);
    if (!is_dispatched(table, entry) || !done.insert(suffix).second) continue;
    for (Insertion& copy : render_copies(*entry.kernel, {entry.config, table.base, suffix, entry.code_arch}))
      edits.push_back({copy.at, std::move(copy.text), true});
  }
}

// `kernel<<<config>>>(arguments)` becomes `dispatcher(Launch(config), launcher's scalars, arguments)`.
void add_call(const Site& site, const Dispatcher& dispatcher, std::vector<Edit>& edits) {
  std::string uses, scalars;
  for (const std::string& local : site.callee_locals) uses += fmt::format("static_cast<void>({}), ", local);
  for (const auto& [name, spelling] : site.launcher_scalars)
    scalars +=
        fmt::format(", static_cast<{}>({})", site.real_scalars.contains(name) ? "double" : "long long", spelling);
  edits.push_back({site.declare_at, dispatcher.signature + "; "});
  edits.push_back({site.opening, fmt::format("({}{}(::winnow::runtime::Launch(", uses, dispatcher.name)});
  edits.push_back({site.middle, fmt::format("){}{}", scalars, site.arguments > 0 ? ", " : "")});
  edits.push_back({site.closing, "))"});
}

}  // namespace

std::string generated_source(const SourcePlan& plan, const std::string& stem, std::span<const LaunchTable> tables,
                             bool allow_unverified) {
  std::vector<Edit> edits;
  std::string definitions;
  for (const LaunchTable& table : tables) {
    add_fixed_values(table, edits);
    add_copies(table, edits);
    for (size_t i = 0; const Site& site : table.kernel->sites) {
      const Dispatcher dispatcher =
          write_dispatcher(table, site, fmt::format("winnow_launch_{}_{}", table.identifier, i++),
                           "::winnow::tables::" + as_identifier(stem));
      add_call(site, dispatcher, edits);
      definitions +=
          fmt::format("\n{}{}{} {}{}\n", fmt::join(site.namespaces, " "), site.namespaces.empty() ? "" : "\n",
                      dispatcher.signature, dispatcher.body, std::string(site.namespaces.size(), '}'));
    }
  }
  return fmt::format(
      "// Written by Winnow. Do not edit.\n#ifndef WINNOW_ALLOW_UNVERIFIED\n#define WINNOW_ALLOW_UNVERIFIED "
      "{:d}\n#endif\n"
      "#include \"{}.winnow.hpp\"\n#include \"winnow/dispatch.hpp\"\n{}\n{}{}",
      allow_unverified, stem, Editor(plan, std::move(edits)).render(plan.files.front()),
      line_directive(1, "<winnow dispatchers>"), definitions);
}

}  // namespace winnow
