// What all our pages have around their contents.
#pragma once

#include "reports/html/markup.h"

namespace cudnncheck {

/// A page's sections, and the links to them.
struct Sections {
  Markup links, contents;

  /// One with no body is left out.
  void add(std::string_view id, std::string_view title, const Markup& body);
};

std::string framedPage(std::string_view title, const Markup& header, const Sections& sections,
                       const Markup& metadata = {});

}  // namespace cudnncheck
