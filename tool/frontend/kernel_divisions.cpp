#include "frontend/kernel_divisions.hpp"

namespace winnow::frontend {
namespace {

/// Stands for a divisor that cannot be followed. No size but the tuned one leaves the same remainder.
constexpr int64_t kUnknownDivisor = int64_t{1} << 40;

void define_inputs(const SiteContext& context, const KernelSpec& kernel, const Signature& signature,
                   Resolver& resolver) {
  const Names tunables = tunable_names(kernel);
  for (const Slot& slot : kernel.slots) {
    if (slot.kind != Slot::Kind::scalar || is_real(slot.layout.fields.front().type)) continue;
    const bool follows = slot.from_site && slot.from_site->mentions(tunables);
    const clang::ValueDecl* holder = signature.declarations[slot.holder];
    for (const clang::Decl* declaration : holder->redecls())
      resolver.define({llvm::cast<clang::ValueDecl>(declaration), slot.member},
                      follows ? *slot.from_site : Expr::name(slot.name));
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    resolver.define(std::string("gridDim.") + "xyz"[axis], kernel.geometry.grid[axis]);
    resolver.define(std::string("blockDim.") + "xyz"[axis], kernel.geometry.block[axis]);
  }
  if (const clang::FunctionTemplateDecl* pattern = context.written.getDescribedFunctionTemplate())
    for (const auto& [parameter, argument] : llvm::zip(*pattern->getTemplateParameters(), *kernel.template_arguments))
      if (const auto* value = llvm::dyn_cast<clang::ValueDecl>(parameter); value && argument.value)
        resolver.define({value, ""}, *argument.value);
}

}  // namespace

std::vector<Division> find_kernel_divisions(const SiteContext& context, const KernelSpec& kernel,
                                            const Signature& signature, bool branches_on_tunables, Resolver& resolver) {
  define_inputs(context, kernel, signature, resolver);
  const size_t first = context.tracer.divisions().size();
  context.tracer.run(context.written, nullptr);
  const Names tunables = tunable_names(kernel);
  const auto follows_tunables = [&](const Expr& value) {
    return resolver.tunables_in(value) || std::ranges::any_of(resolver.names_in(value), [&](const std::string& name) {
             return tunables.contains(name);
           });
  };
  std::vector<Division> found;
  const auto add = [&](const Division& division) {
    if (std::ranges::find(found, division) == found.end()) found.push_back(division);
  };
  for (const TracedDivision& traced : std::span(context.tracer.divisions()).subspan(first)) {
    Names sizes = resolver.names_in(traced.numerator);
    std::erase_if(sizes, [&](const std::string& name) { return tunables.contains(name) || name.starts_with("gpu."); });
    const std::optional<Expr> divisor = resolver.resolve(traced.divisor);
    // `n / 4` matters too, if only some configurations get there.
    const bool conditional =
        divisor && divisor->constant() && (branches_on_tunables || std::ranges::any_of(traced.path, follows_tunables));
    if (sizes.empty() || !(conditional || follows_tunables(traced.divisor))) continue;
    const std::optional<Expr> numerator = resolver.resolve(traced.numerator);
    if (numerator && divisor) {
      add({*numerator, *divisor});
      continue;
    }
    for (const std::string& size : sizes) add({Expr::name(size), divisor.value_or(kUnknownDivisor)});
  }
  return found;
}

}  // namespace winnow::frontend
