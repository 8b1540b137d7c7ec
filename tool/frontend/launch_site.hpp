// The text of a launch, as the generated source must change it.
#pragma once

#include "frontend/site_context.hpp"

namespace winnow::frontend {

Site read_site(const SiteContext& context);

}  // namespace winnow::frontend
