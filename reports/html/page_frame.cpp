#include "reports/html/page_frame.h"

#include "reports/text.h"

namespace cudnncheck {
namespace {

#include "page_assets.inc"

}  // namespace

void Sections::add(std::string_view id, std::string_view title, const Markup& body) {
  if (body.text.empty()) return;
  links += markup(R"(<a href="#{}">{}</a>)", id, title);
  contents += markup("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, body);
}

std::string framedPage(std::string_view title, const Markup& header, const Sections& sections, const Markup& metadata) {
  return validUtf8(markup(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
{}<title>cudnncheck: {}</title><style>{}</style></head>
<body>{}<nav aria-label="Sections">{}</nav>
<main>{}</main><script>{}</script></body></html>
)",
                          metadata, title, Markup{std::string(pageStyle)}, header, sections.links, sections.contents,
                          Markup{std::string(pageScript)})
                       .text);
}

}  // namespace cudnncheck
