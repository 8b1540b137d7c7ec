// From a kernel's description to the concrete inputs and launch of one configuration.
#pragma once

#include "core/kernel_spec.hpp"

namespace winnow {

inline constexpr size_t kMaxBufferBytes = size_t{1} << 38;

/// The elements of the file that a workload item names, which must have that layout.
using FileReader = std::function<std::shared_ptr<const std::string>(const WorkloadItem&, const Layout&)>;

/// The scalars of `spec`. `given` holds `gpu.*`, and any scalars that take the place of the spec's own.
Bindings scalars_of(const KernelSpec& kernel, const WorkloadSpec& spec, const Bindings& given);

/// Those of them that are the same on every GPU.
Bindings plain_scalars(const KernelSpec& kernel, const WorkloadSpec& spec);

/// A buffer whose count depends on tunables gets the largest count that any allowed configuration needs.
Workload make_workload(const KernelSpec& kernel, const WorkloadSpec& spec, const Bindings& given,
                       const FileReader& read);

/// None if the geometry or an argument is undefined for this configuration.
std::optional<Invocation> make_invocation(const KernelSpec& kernel, const Workload& workload, const Config& config);

/// What `where` clauses and assertions allow, given scalars and `gpu.*`, and what `more` allows.
Space space_of(const KernelSpec& kernel, const Bindings& scalars, const std::vector<Expr>& more = {});

/// What the clauses allow for at least one workload, on some GPU.
Space declared_space(const KernelSpec& kernel);

/// The launch limits that all GPUs share, and the limit on shared memory.
std::vector<Expr> hardware_limits(const Geometry& geometry);

}  // namespace winnow
