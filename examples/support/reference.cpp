#include "reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

Values pattern(size_t count, int seed) {
  Values values(count);
  for (size_t index = 0; index < count; ++index)
    values[index] =
        static_cast<double>((index * (index + 37) + 29 * static_cast<size_t>(seed) + index / 7) % 251) / 128 -
        125. / 128;
  return values;
}

Values toNhwc(const Values& values, Shape shape) {
  Values moved;
  for (int item = 0; item < shape.n; ++item)
    for (int place = 0; place < shape.h * shape.w; ++place)
      for (int channel = 0; channel < shape.c; ++channel) moved.push_back(values[shape.at(item, channel, 0, place)]);
  return moved;
}

namespace reference {

Values convolve(const Values& x, Shape input, const Values& w, Shape filter, int padding) {
  const Shape output{input.n, filter.n, input.h + 2 * padding - filter.h + 1, input.w + 2 * padding - filter.w + 1};
  const int filtersInGroup = filter.n / (input.c / filter.c);
  Values y(output.count());
  for (int n = 0; n < output.n; ++n)
    for (int k = 0; k < output.c; ++k)
      for (int c = 0; c < filter.c; ++c)
        for (int tap = 0; tap < filter.h * filter.w; ++tap) {
          const int channel = k / filtersInGroup * filter.c + c, down = tap / filter.w - padding,
                    right = tap % filter.w - padding;
          for (int row = std::max(0, -down); row < std::min(output.h, input.h - down); ++row)
            for (int column = std::max(0, -right); column < std::min(output.w, input.w - right); ++column)
              y[output.at(n, k, row, column)] +=
                  x[input.at(n, channel, row + down, column + right)] * w[filter.at(k, c, 0, tap)];
        }
  return y;
}

Values batchNorm(const Values& x, Shape shape, const Values& scale, const Values& bias, double epsilon) {
  const size_t area = static_cast<size_t>(shape.h) * shape.w;
  const auto count = static_cast<double>(area * shape.n);
  Values mean(scale.size()), square(scale.size()), y(x.size());
  for (size_t index = 0; index < x.size(); ++index) {
    mean[index / area % mean.size()] += x[index] / count;
    square[index / area % mean.size()] += x[index] * x[index] / count;
  }
  for (size_t index = 0; index < x.size(); ++index) {
    const size_t c = index / area % mean.size();
    y[index] = scale[c] * (x[index] - mean[c]) / std::sqrt(square[c] - mean[c] * mean[c] + epsilon) + bias[c];
  }
  return y;
}

Values relu(Values x, double slope) {
  for (double& value : x) value = value > 0 ? value : value * slope;
  return x;
}

Values maxPool(const Values& x, Shape shape) {
  Values y;
  for (int row = 0; row < shape.n * shape.c * shape.h; row += 2)
    for (int column = 0; column < shape.w; column += 2) {
      const size_t first = shape.at(0, 0, row, column), below = shape.at(0, 0, row + 1, column);
      y.push_back(std::max({x[first], x[first + 1], x[below], x[below + 1]}));
    }
  return y;
}

Values softmax(Values x, int columns) {
  for (auto row = x.begin(); row != x.end(); row += columns) {
    const double largest = *std::max_element(row, row + columns);
    std::transform(row, row + columns, row, [&](double value) { return std::exp(value - largest); });
    const double sum = std::accumulate(row, row + columns, 0.);
    std::transform(row, row + columns, row, [&](double value) { return value / sum; });
  }
  return x;
}

Values multiply(const Values& a, const Values& b, int shared) {
  const size_t rows = a.size() / shared, columns = b.size() / shared;
  Values product(rows * columns);
  for (size_t index = 0; index < product.size(); ++index)
    for (int k = 0; k < shared; ++k)
      product[index] += a[index / columns * shared + k] * b[k * columns + index % columns];
  return product;
}

Values recur(const Values& x, const Values& weights, Network network) {
  const auto [isLstm, inputs, hidden, steps, batch] = network;
  const int rows = (isLstm ? 4 : 1) * hidden;
  const double *fromInput = weights.data(), *fromState = fromInput + rows * inputs, *biases = fromState + rows * hidden;
  const auto sigmoid = [](double value) { return 1 / (1 + std::exp(-value)); };
  Values y(static_cast<size_t>(steps) * batch * hidden), cells(static_cast<size_t>(batch) * hidden), gates(rows);
  for (int place = 0; place < steps * batch; ++place) {
    for (int row = 0; row < rows; ++row) {
      gates[row] = std::inner_product(fromInput + row * inputs, fromInput + (row + 1) * inputs, &x[place * inputs],
                                      biases[row] + biases[rows + row]);
      if (place >= batch)
        gates[row] += std::inner_product(fromState + row * hidden, fromState + (row + 1) * hidden,
                                         &y[(place - batch) * hidden], 0.);
    }
    for (int unit = 0; unit < hidden; ++unit) {
      double& cell = cells[place % batch * hidden + unit];
      if (isLstm)
        cell = sigmoid(gates[hidden + unit]) * cell + sigmoid(gates[unit]) * std::tanh(gates[2 * hidden + unit]);
      y[place * hidden + unit] = isLstm ? sigmoid(gates[3 * hidden + unit]) * std::tanh(cell) : std::tanh(gates[unit]);
    }
  }
  return y;
}

Values gradient(const std::function<Values(const Values&)>& forward, Values at, const Values& dy) {
  constexpr double step = 1e-6;
  Values slopes;
  for (double& value : at) {
    const double original = value;
    const auto lossAt = [&](double moved) {
      value = moved;
      return std::inner_product(dy.begin(), dy.end(), forward(at).begin(), 0.);
    };
    slopes.push_back((lossAt(original + step) - lossAt(original - step)) / (2 * step));
    value = original;
  }
  return slopes;
}

}  // namespace reference
