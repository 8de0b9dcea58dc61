#include "reports/html/profile_charts.h"

#include "checker/rules/profile/speed_rules.h"
#include "reports/profile/profile_text.h"

namespace cudnncheck {
namespace {

Markup cell(double value, std::string_view text) { return markup(R"(<td data-value="{:g}">{}</td>)", value, text); }

Markup timeCells(const Times& times) {
  return markup("{}{}{}", cell(times.gpuSeconds, times.gpuSeconds > 0 ? durationText(times.gpuSeconds) : "untimed"),
                cell(static_cast<double>(times.calls), std::to_string(times.calls)),
                cell(times.hostSeconds, durationText(times.hostSeconds)));
}

Markup sortableTable(std::initializer_list<std::string_view> headings, const Markup& rows) {
  Markup cells;
  for (const std::string_view heading : headings) cells += markup("<th><button>{}</button></th>", heading);
  return markup(
      R"(<div class="scroll tall" tabindex="0"><table class="sortable"><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)",
      cells, rows);
}

Markup configurationTable(const Profile& profile) {
  Markup rows;
  for (const TimedConfiguration& row : profile.configurations) {
    const Reached reached = reachedBy(row, profile.gpu);
    rows += markup(
        "<tr><td title=\"{}\"><b>{}</b><br>{}</td>{}{}<td>{}</td>{}</tr>\n",
        fmt::to_string(fmt::join(row.settings, "\n")), row.operation, row.shape, timeCells(row.times),
        cell(reached.share,
             reached.share > 0 ? fmt::format("{}, {}", percentText(reached.share), reached.rate) : reached.rate),
        row.engine,
        cell(static_cast<double>(row.workspaceBytes), row.workspaceBytes > 0 ? bytesText(row.workspaceBytes) : ""));
  }
  return sortableTable({"Configuration", "GPU time", "Calls", "Host time", "Of the peak", "Engine", "Workspace"}, rows);
}

Markup moduleTable(const Profile& profile) {
  Markup rows;
  for (const TimedModule& module : profile.modules) {
    const double share =
        module.times.gpuSeconds > 0 ? module.times.gpuSeconds / profile.modules.front().times.gpuSeconds : 0;
    rows += markup(R"(<tr><td>{}<div class="bar"><b style="width:{:.1f}%"></b></div></td>{}</tr>)", module.name,
                   100 * share, timeCells(module.times));
  }
  return sortableTable({"Module or line", "GPU time", "Calls", "Host time"}, rows);
}

/// Logarithmic, over so many powers of ten.
struct Axis {
  double lowest, decades, from, to;

  [[nodiscard]] double at(double value) const {
    return from + (to - from) * std::clamp(std::log10(value / lowest) / decades, 0.0, 1.0);
  }
};

Markup roofline(const Profile& profile) {
  const auto computes = [](const TimedConfiguration& row) {
    return row.work.flops > 0 && row.work.bytes > 0 && row.times.gpuSeconds > 0;
  };
  const auto costliest = std::ranges::find_if(profile.configurations, computes);
  if (costliest == profile.configurations.end()) return {};
  const double peak = profile.gpu.peakFlops(costliest->work.type), bandwidth = profile.gpu.bytesPerSecond;
  if (peak <= 0 || bandwidth <= 0) return {};
  const Axis x{1, 4, 60, 590}, y{std::pow(10, std::ceil(std::log10(peak * 1.2)) - 4), 4, 280, 10};
  Markup marks;
  for (int decade = 0; decade <= 4; ++decade) {
    const double power = std::pow(10, decade);
    marks += markup(R"(<text x="{:.0f}" y="296">{:g}</text><text x="38" y="{:.0f}">{:g}</text>)", x.at(power), power,
                    y.at(y.lowest * power) + 4, y.lowest * power / 1e12);
  }
  for (const TimedConfiguration& row : profile.configurations)
    if (computes(row) && row.work.type == costliest->work.type)
      marks += markup(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}"><title>{}, {}: {}</title></circle>)",
                      x.at(row.work.flops / row.work.bytes), y.at(row.work.flops / row.gpuSecondsPerCall()),
                      2 + 9 * std::sqrt(row.times.gpuSeconds / costliest->times.gpuSeconds), row.operation, row.shape,
                      durationText(row.times.gpuSeconds));
  return markup(
      R"(<h3>Roofline</h3><figure><svg class="roofline" viewBox="0 0 620 320" role="img" aria-label="Roofline plot">)"
      R"(<path d="M60 10V280H590"/><path class="limit" d="M60 {:.1f}L{:.1f} {:.1f}H590"/>{})"
      R"svg(<text x="325" y="314">FLOP for each byte</text><text transform="translate(11 145) rotate(-90)">TFLOP/s</text></svg>)svg"
      "<figcaption>Each circle is a configuration in {}, and grows with its time. The dashed line is the most that "
      "this "
      "GPU can do, with {:.0f} GB/s and {:.0f} TFLOP/s.</figcaption></figure>",
      y.at(bandwidth), x.at(peak / bandwidth), y.at(peak), marks, typeName(costliest->work.type), bandwidth / 1e9,
      peak / 1e12);
}

}  // namespace

Markup drawProfile(const Profile& profile) {
  Markup overview = markup("<ul>{}</ul>", listItems(overviewOf(profile)));
  if (profile.configurations.empty()) return overview;
  return markup("{}<h3>By configuration</h3>{}{}<h3>By module</h3>{}", overview, configurationTable(profile),
                roofline(profile), moduleTable(profile));
}

}  // namespace cudnncheck
