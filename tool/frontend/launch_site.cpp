#include "frontend/launch_site.hpp"

#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

#include "frontend/untuned_launch.hpp"

namespace winnow::frontend {
namespace {

using llvm::dyn_cast;

/// A token that is written where the launch is: in the file, or in the body of one macro.
clang::SourceLocation anchor_of(const clang::SourceManager& sources, const LaunchCall& launch) {
  clang::SourceLocation anchor = launch.form.is_call()
                                     ? launch.call->getRParenLoc()
                                     : llvm::cast<clang::CUDAKernelCallExpr>(launch.call)->getConfig()->getBeginLoc();
  while (sources.isMacroArgExpansion(anchor)) anchor = sources.getImmediateSpellingLoc(anchor);
  return anchor;
}

class TextReader {
 public:
  explicit TextReader(const SiteContext& context)
      : context_(context),
        index_(context.tu.index()),
        sources_(context.tu.ast().getSourceManager()),
        call_(*context.site.call),
        anchor_(anchor_of(sources_, context.site)) {}

  void run(Site& site) const {
    const Range begin = token_at(call_.getBeginLoc()), end = token_at(call_.getRParenLoc(), ")");
    site.text = index_.span({begin.file, begin.begin, end.end});
    if (anchor_.isMacroID()) site.macro = macro_use(begin);
    if (!site.form.is_call()) {
      const clang::CallExpr& config = *llvm::cast<clang::CUDAKernelCallExpr>(call_).getConfig();
      const Range open = token_at(config.getBeginLoc(), "<<<"), close = token_at(config.getRParenLoc(), ">>>");
      const std::string rest = one_line(close, end);
      if (!rest.starts_with('(')) refuse();
      site.configuration = one_line(open, close);
      site.passed = rest.substr(1);
      return;
    }
    const unsigned kernel = site.form.configured ? 1 : 0;
    const std::string after = kernel + 1 < call_.getNumArgs() ? one_line(before_argument(kernel + 1), end) : "";
    site.configuration = kernel == 0 ? after : one_line(before_argument(0), before_argument(1));
    if (kernel > 0 && site.form.packed) site.configuration += ", " + after;
    if (!site.form.packed) site.passed = after;
  }

 private:
  [[noreturn]] void refuse() const {
    throw UntunedLaunch(context_.where(), "this launch is put together from the bodies or arguments of several macros",
                        "write it out in one place: in the file, or in one macro");
  }

  /// The token of the launch's own text that makes `location`: it may be a macro's name, or a parameter.
  std::optional<clang::SourceLocation> lifted(clang::SourceLocation location) const {
    if (sources_.getFileID(location) == sources_.getFileID(anchor_)) return location;
    if (location.isFileID()) return std::nullopt;
    if (sources_.isMacroArgExpansion(location))
      if (const auto found = lifted(sources_.getImmediateSpellingLoc(location))) return found;
    return lifted(sources_.getImmediateExpansionRange(location).getBegin());
  }

  Range token_at(clang::SourceLocation location, std::string_view expected = "") const {
    const Position at = context_.tu.spelled(lifted(location).value_or(clang::SourceLocation()));
    const std::span<const RawToken> tokens = index_.tokens({at.file, at.offset, std::string::npos});
    if (tokens.empty() || (!expected.empty() && index_.text(at.file, tokens.front()) != expected)) refuse();
    return {at.file, tokens.front().begin, tokens.front().end};
  }

  /// The comma or the parenthesis.
  Range before_argument(unsigned number) const {
    const Range first = token_at(call_.getArg(number)->getBeginLoc());
    if (number > 0 && token_at(call_.getArg(number - 1)->getBeginLoc()) == first) refuse();
    const RawToken& before = index_.tokens({first.file, 0, first.begin}).back();
    return {first.file, before.begin, before.end};
  }

  /// What stands between two tokens, without comments and line breaks.
  std::string one_line(Range after, Range before) const {
    std::string text;
    size_t done = 0;
    for (const RawToken& token : index_.tokens({after.file, after.end, before.begin})) {
      if (token.skipped || token.in_directive != anchor_.isMacroID()) continue;
      text.append(token.begin > done && !text.empty() ? " " : "").append(index_.text(after.file, token));
      done = token.end;
    }
    return text;
  }

  MacroUse macro_use(Range within) const {
    const std::vector<Directive>& directives = index_.files()[within.file].directives;
    const auto definition =
        std::ranges::find_if(directives, [&](const Directive& one) { return one.range.overlaps(within); });
    const Range expansion = context_.tu.exactly(sources_.getExpansionRange(anchor_).getAsRange());
    if (definition == directives.end() || !expansion.valid()) refuse();
    return {std::string(index_.text(within.file, index_.tokens(definition->arguments).front())),
            index_.span(definition->arguments), index_.span(expansion)};
  }

  const SiteContext& context_;
  const TextIndex& index_;
  const clang::SourceManager& sources_;
  const clang::CallExpr& call_;
  clang::SourceLocation anchor_;
};

/// One text serves all instantiations of a launcher, so the generated code tells them apart by their arguments.
void read_instantiation(const SiteContext& context, Site& site) {
  const clang::FunctionDecl& launcher = *context.site.launcher;
  const auto value = [](const auto& number) {
    return fmt::format("::winnow::runtime::Number<static_cast<long long>({})>", number);
  };
  const std::function<void(const clang::TemplateArgument&)> add = [&](const clang::TemplateArgument& argument) {
    if (argument.getKind() == clang::TemplateArgument::Pack)
      std::ranges::for_each(argument.pack_elements(), add);
    else if (argument.getKind() == clang::TemplateArgument::Integral)
      site.template_arguments += ", " + value(argument.getAsIntegral().getExtValue());
    else if (argument.getKind() == clang::TemplateArgument::Type && !argument.getAsType()->hasUnnamedOrLocalType())
      site.template_arguments += ", " + context.spell(argument.getAsType());
    else
      throw UntunedLaunch(context.where(),
                          "its launcher has a template argument that is neither an integer nor a type with a name",
                          "pass a type that is declared at namespace scope");
  };
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&launcher);
  if (method && clang::isTemplateInstantiation(method->getParent()->getTemplateSpecializationKind())) {
    site.template_parameters += ", " + method->getParent()->getNameAsString();
    add(clang::TemplateArgument(context.tu.ast().getCanonicalTagType(method->getParent())));
  }
  const clang::FunctionTemplateDecl* pattern = as_written(&launcher)->getDescribedFunctionTemplate();
  if (!pattern) return;
  for (const auto& [parameter, argument] :
       llvm::zip(*pattern->getTemplateParameters(), launcher.getTemplateSpecializationArgs()->asArray())) {
    const std::string name = parameter->getNameAsString();
    if (name.empty()) continue;
    if (parameter->isImplicit())
      throw UntunedLaunch(context.where(), "its launcher has an auto parameter", "give that type a name");
    site.template_parameters +=
        fmt::format(", {}{}", llvm::isa<clang::NonTypeTemplateParmDecl>(parameter) ? value(name) : name,
                    parameter->isParameterPack() ? "..." : "");
    add(argument);
  }
}

}  // namespace

Site read_site(const SiteContext& context) {
  const LaunchCall& launch = context.site;
  const Unit& unit = context.declarations.units[launch.unit];
  Site site{.where = context.where(),
            .form = launch.form,
            .foreign = !context.tu.is_own(unit.range.file),
            .declare_at = context.tu.index().span({unit.range.file, unit.range.begin, unit.range.begin})};
  TextReader(context).run(site);
  site.arguments = launch.form.packed ? context.instance.getNumParams()
                                      : llvm::count_if(launch.arguments, [](const clang::Expr* argument) {
                                          return !llvm::isa<clang::CXXDefaultArgExpr>(argument);
                                        });
  for (const Unit::Scope& scope : unit.scopes) site.namespaces.push_back(scope.opening);
  if (launch.launcher->isTemplateInstantiation()) read_instantiation(context, site);
  if (launch.launcher->isTemplateInstantiation() && (site.foreign || site.template_parameters.empty()))
    throw UntunedLaunch(site.where,
                        "its launcher is a template in another source than the kernel, or has no named parameter",
                        "move the kernel to a header, and name the parameters");
  return site;
}

bool share_text(const TranslationUnit& tu, const LaunchCall& a, const LaunchCall& b) {
  const clang::SourceManager& sources = tu.ast().getSourceManager();
  const auto place = [&](const LaunchCall& launch) {
    const clang::SourceLocation anchor = anchor_of(sources, launch);
    return std::tuple(launch.launcher, sources.getSpellingLoc(anchor), sources.getExpansionLoc(anchor));
  };
  return place(a) == place(b);
}

}  // namespace winnow::frontend
