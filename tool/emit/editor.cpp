#include "emit/editor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "emit/render.hpp"
#include "support/hash.hpp"

namespace winnow {
namespace {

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

}  // namespace

std::string edited(const SourcePlan& plan, std::vector<Edit> edits) {
  return Editor(plan, std::move(edits)).render(plan.files.front());
}

}  // namespace winnow
