#include "reports/html/magnitudes.h"

#include <algorithm>
#include <cmath>

#include "checker/model/describe.h"

namespace cudnncheck {
namespace {

constexpr double width = 192, height = 32;

/// On a logarithmic scale, from a thousandth up to the limit, which is the upper line.
Markup lineOf(const Magnitudes& layer) {
  constexpr double lowest = 1e-3;
  const double top = std::log(limitOf(layer.type)), step = width / static_cast<double>(layer.points.size());
  std::string path;
  for (const double point : layer.points) {
    const double below = (top - std::log(std::clamp(point, lowest, limitOf(layer.type)))) / (top - std::log(lowest));
    path += fmt::format("{}{:.1f}h{:.1f}", path.empty() ? "M0 " : "V", 1 + below * (height - 2), step);
  }
  return markup(
      R"(<svg width="{0}" height="{1}" role="img" aria-label="Over its runs"><path class="limit" d="M0 1h{0}"/><path class="course" d="{2}"/></svg>)",
      width, height, path);
}

}  // namespace

Markup drawMagnitudes(std::vector<Magnitudes> layers) {
  constexpr size_t shownAtFirst = 10;
  if (layers.empty()) return {};
  std::ranges::stable_sort(layers, std::greater(), &Magnitudes::shareOfLimit);
  std::array<Markup, 2> rows;
  for (size_t place = 0; const Magnitudes& layer : layers)
    rows[place++ < shownAtFirst ? 0 : 1] +=
        markup("<tr><td>{}</td><td>{}</td><td>{} ends at {:g}</td><td>{}</td></tr>\n", lineOf(layer),
               std::isfinite(layer.largest()) ? markup("{:.3g}", layer.largest()) : markup("<mark>not finite</mark>"),
               typeName(layer.type), limitOf(layer.type), layer.name);
  const auto table = [](const Markup& body) {
    return markup(
        R"(<div class="scroll" tabindex="0"><table><tr><th>Over its runs</th><th>Largest</th><th>Limit</th><th>Layer</th></tr>{}</table></div>)",
        body);
  };
  return markup(
      "<p>Each line is the largest magnitude in a call's output, on a logarithmic scale. The dashed line is the limit "
      "of its type.</p>{}{}",
      table(rows[0]),
      rows[1].text.empty()
          ? Markup{}
          : markup("<details><summary>{} more</summary>{}</details>", layers.size() - shownAtFirst, table(rows[1])));
}

}  // namespace cudnncheck
