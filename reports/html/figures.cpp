#include "reports/html/figures.h"

#include <algorithm>
#include <map>

#include "checker/model/describe.h"

namespace cudnncheck {
namespace {

double percent(int64_t part, int64_t whole) {
  return whole <= 0 ? 0 : std::clamp(100 * static_cast<double>(part) / static_cast<double>(whole), 0., 100.);
}

Markup drawBounds(const Figure::Bounds& bounds) {
  const int64_t available = std::max<int64_t>(bounds.available, 0);
  return markup(
      R"(<figure class="bounds"><figcaption>{0} is {1} short</figcaption><div><span>given</span><div class="bar">)"
      R"(<b style="width:{2:.1f}%"></b></div><span>{3}</span><span>needed</span><div class="bar"><b style="width:{2:.1f}%">)"
      R"(</b><b class="over"></b></div><span>{4}</span></div></figure>)",
      bounds.name, counted(bounds.needed - available, "byte"), std::min(percent(available, bounds.needed), 99.),
      available, bounds.needed);
}

Markup drawSpread(const Figure::Spread& spread) {
  Markup rows;
  for (size_t axis = 0; axis < std::min({spread.dims.size(), spread.lowest.size(), spread.highest.size()}); ++axis) {
    const int64_t length = spread.dims[axis], lowest = spread.lowest[axis], highest = spread.highest[axis];
    rows += markup(
        R"(<span>dim {}</span><div class="bar"><b style="width:{:.1f}%"></b><b class="over"></b><b style="width:{:.1f}%"></b></div><span>{} to {} of {}</span>)",
        axis, percent(lowest, length), 100 - percent(plus(highest, 1), length), lowest, highest, length);
  }
  return markup(
      R"(<figure class="bounds spread"><figcaption>Where the wrong samples of {} lie</figcaption><div>{}</div></figure>)",
      spread.name, rows);
}

Markup drawShapes(const std::vector<Figure::Shape>& shapes) {
  if (std::all_of(shapes.begin(), shapes.end(), [](const Figure::Shape& shape) { return shape.odd.empty(); }))
    return {};
  size_t rank = 0;
  for (const Figure::Shape& shape : shapes) rank = std::max(rank, shape.dims.size());
  Markup head, rows;
  for (size_t axis = 0; axis < rank; ++axis) head += markup(R"(<th scope="col">dim {}</th>)", axis);
  for (const Figure::Shape& shape : shapes) {
    Markup cells;
    for (size_t axis = 0; axis < rank; ++axis) {
      const std::string size = axis < shape.dims.size() ? fmt::to_string(shape.dims[axis]) : "none";
      cells += shape.odd.contains(axis) ? markup(R"(<td><mark title="does not fit">{}</mark></td>)", size)
                                        : markup("<td>{}</td>", size);
    }
    rows += markup(R"(<tr><th scope="row">{}</th><td>{}</td>{}</tr>)", shape.name, shape.type, cells);
  }
  return markup(
      R"(<figure class="shapes"><figcaption>The marked sizes do not fit</figcaption><div class="scroll" tabindex="0"><table>)"
      R"(<tr><td></td><th scope="col">type</th>{}</tr>{}</table></div></figure>)",
      head, rows);
}

/// Tensors and operations in rows, each below all that it depends on.
class GraphPicture {
 public:
  explicit GraphPicture(const Finding& finding) : finding_(finding) {
    const std::vector<Figure::Step>& steps = finding.figure.graph;
    for (const Figure::Step& step : steps) nodes_.push_back({step.name, true});
    for (size_t step = 0; step < steps.size(); ++step) {
      for (const std::string& input : steps[step].inputs) edges_.emplace_back(tensorNode(input), step);
      for (const std::string& output : steps[step].outputs) edges_.emplace_back(step, tensorNode(output));
    }
    arrange();
  }

  [[nodiscard]] Markup draw() const {
    Markup parts;
    for (const auto& [from, to] : edges_) {
      const size_t top = yOf(nodes_[from]) + boxHeight, bottom = yOf(nodes_[to]);
      parts += markup(R"(<path d="M{0} {1}C{0} {2} {3} {2} {3} {4}m-4-6l4 6 4-6"/>)", xOf(nodes_[from]), top,
                      (top + bottom) / 2, xOf(nodes_[to]), bottom);
    }
    for (const Node& node : nodes_) {
      const bool isBlamed =
          std::find(finding_.arguments.begin(), finding_.arguments.end(), node.label) != finding_.arguments.end();
      parts += markup(
          R"(<g class="{}"><title>{}</title><rect x="{}" y="{}" width="{}" height="{}" rx="{}"/><text x="{}" y="{}">{}</text></g>)",
          isBlamed           ? "blamed"
          : node.isOperation ? "step"
                             : "tensor",
          node.label, xOf(node) - boxWidth / 2, yOf(node), boxWidth, boxHeight, node.isOperation ? 3 : 13, xOf(node),
          yOf(node) + 18, node.label.substr(0, 21));
    }
    return markup(
        R"(<figure class="graph"><figcaption>The graph</figcaption><div class="scroll" tabindex="0"><svg role="img" )"
        R"(aria-label="A graph of {}" width="{}" height="{}">{}</svg></div></figure>)",
        counted(std::ssize(finding_.figure.graph), "operation"), widest_ * columnWidth,
        rowSizes_.size() * rowHeight - 18, parts);
  }

 private:
  static constexpr size_t columnWidth = 156, rowHeight = 52, boxWidth = 144, boxHeight = 26;
  struct Node {
    std::string label;
    bool isOperation = false;
    size_t row = 0, column = 0;
  };

  size_t tensorNode(const std::string& name) {
    const auto [entry, isNew] = tensors_.try_emplace(name, nodes_.size());
    if (isNew) nodes_.push_back({name});
    return entry->second;
  }

  void arrange() {
    for (size_t round = 0; round < nodes_.size(); ++round)  // a faulty graph may have a cycle
      for (const auto& [from, to] : edges_)
        nodes_[to].row = std::max(nodes_[to].row, std::min(nodes_[from].row + 1, nodes_.size()));
    std::map<size_t, size_t> firstUse;
    for (const auto& [from, to] : edges_)
      if (nodes_[from].row == 0 && (!firstUse.contains(from) || nodes_[to].row < firstUse[from]))
        firstUse[from] = nodes_[to].row;
    for (const auto& [input, row] : firstUse) nodes_[input].row = row - 1;
    for (Node& node : nodes_) {
      rowSizes_.resize(std::max(rowSizes_.size(), node.row + 1));
      node.column = rowSizes_[node.row]++;
      widest_ = std::max(widest_, node.column + 1);
    }
  }

  [[nodiscard]] size_t xOf(const Node& node) const {
    return (widest_ - rowSizes_[node.row] + 2 * node.column + 1) * columnWidth / 2;
  }
  static size_t yOf(const Node& node) { return node.row * rowHeight + 2; }

  const Finding& finding_;
  std::vector<Node> nodes_;
  std::map<std::string, size_t> tensors_;
  std::vector<std::pair<size_t, size_t>> edges_;
  std::vector<size_t> rowSizes_;
  size_t widest_ = 0;
};

}  // namespace

Markup drawWeights(const WeightMap& map, int64_t available) {
  constexpr size_t mostPieces = 256;
  Markup blocks, rows;
  for (const WeightPiece& piece : std::span(map.pieces).first(std::min(map.pieces.size(), mostPieces))) {
    const bool isOutside = plus(piece.offset, piece.bytes) > available;
    blocks += markup(R"(<b class="{}" style="width:{:.3f}%" title="layer {}, {} of {}"></b>)",
                     isOutside                      ? "over"
                     : piece.kind.ends_with("bias") ? "bias"
                                                    : "",
                     percent(piece.bytes, map.bytes), piece.layer, piece.kind, piece.gate);
    rows += markup("<tr><td>{}</td><td>{}</td><td>{}{}</td><td>{}</td><td>{}</td><td>[{}, {}]</td><td>{}</td></tr>",
                   piece.offset, piece.bytes, piece.layer, piece.reverse ? " reverse" : "", piece.kind, piece.gate,
                   piece.rows, piece.columns, isOutside ? markup("<mark>outside</mark>") : Markup{});
  }
  return markup(
      R"(<figure class="weights"><figcaption>Weights of the {}: {} = {} elements, {}</figcaption><div class="bar">{}</div>)"
      R"(<p class="legend"><b></b> matrix <b class="bias"></b> bias{}</p><details><summary>{} {}</summary>)"
      R"(<div class="scroll" tabindex="0"><table><tr><th>offset</th><th>bytes</th><th>layer</th><th>piece</th><th>gate</th>)"
      R"(<th>shape</th><td></td></tr>{}</table></div></details></figure>)",
      map.network, map.formula, map.elements, counted(map.bytes, "byte"), blocks,
      available < map.bytes ? markup(R"( <b class="over"></b> outside the buffer)") : Markup{},
      map.pieces.size() > mostPieces ? fmt::format("The first {} of", mostPieces) : "The",
      counted(std::ssize(map.pieces), "piece"), rows);
}

Markup drawFigures(const Finding& finding, const Report& report) {
  const Figure& figure = finding.figure;
  Markup all = drawShapes(figure.shapes);
  for (const Figure::Bounds& bounds : figure.bounds) all += drawBounds(bounds);
  for (const Figure::Spread& spread : figure.spreads) all += drawSpread(spread);
  for (const WeightMap& map : report.networks)
    if (map.network == figure.network)
      all += drawWeights(map, figure.bounds.empty() ? hugeSize : figure.bounds.front().available);
  if (!figure.graph.empty()) all += GraphPicture(finding).draw();
  return all;
}

}  // namespace cudnncheck
