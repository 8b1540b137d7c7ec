// The one renderer: a kernel's declarations with a configuration's values, for NVRTC and for nvcc alike.
#pragma once

#include "core/kernel_spec.hpp"

namespace winnow {

/// `kernel<64, 8>`, qualified, with `suffix` after the name.
std::string kernel_expression(const KernelSpec& kernel, const Config& config, std::string_view suffix = {});

/// A whole source for NVRTC. With `with_lines`, it says where each declaration is from.
std::string render_variant(const KernelSpec& kernel, const Config& config, bool with_lines = false);

struct CopyRequest {
  Config config;
  Config base;  ///< What the declarations that stand in the source have.
  std::string suffix;
  int code_arch = 0;
};

struct Insertion {
  Span at;
  std::string text;
};

/// Renamed copies of the kernel and of those declarations that the changed tunables reach, each with its place.
std::vector<Insertion> render_copies(const KernelSpec& kernel, const CopyRequest& request);

/// A C++ string literal.
std::string string_literal(std::string_view text);
std::string line_directive(int line, std::string_view file);

}  // namespace winnow
