// The same operations on the CPU, in double and in NCHW, as plainly as they can be written.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

using Values = std::vector<double>;

struct Shape {
  int n = 1, c = 1, h = 1, w = 1;

  [[nodiscard]] size_t count() const { return static_cast<size_t>(n) * c * h * w; }
  [[nodiscard]] size_t at(int item, int channel, int row, int column) const {
    return ((static_cast<size_t>(item) * c + channel) * h + row) * w + column;
  }
};

/// Varied values between -1 and 1, which half can hold exactly.
Values pattern(size_t count, int seed = 0);
Values toNhwc(const Values& values, Shape shape);

namespace reference {

/// With stride 1. The groups follow from the channels.
Values convolve(const Values& x, Shape input, const Values& w, Shape filter, int padding);
/// With the batch's own statistics.
Values batchNorm(const Values& x, Shape shape, const Values& scale, const Values& bias, double epsilon);
Values relu(Values x, double slope = 0);
/// Of 2x2 windows.
Values maxPool(const Values& x, Shape shape);
/// Of each row.
Values softmax(Values x, int columns);
/// Of row-major matrices.
Values multiply(const Values& a, const Values& b, int shared);

struct Network {
  bool isLstm = false;  // else a tanh cell
  int inputs = 0, hidden = 0, steps = 0, batch = 0;
};
/// One layer, with the weights in cuDNN's order: the input matrices, the recurrent ones, and then their biases.
Values recur(const Values& x, const Values& weights, Network network);

/// What a backward pass makes of `dy`, by central differences.
Values gradient(const std::function<Values(const Values&)>& forward, Values at, const Values& dy);

}  // namespace reference
