#include "worker/rerun/seeded_data.h"

#include <cstring>

#include "checker/model/hash.h"

namespace cudnncheck {
namespace {

struct FloatFormat {
  DataType type;
  int exponentBits, mantissaBits;
};

constexpr std::array formats{FloatFormat{DataType::Float, 8, 23},  FloatFormat{DataType::Double, 11, 52},
                             FloatFormat{DataType::Half, 5, 10},   FloatFormat{DataType::BFloat16, 8, 7},
                             FloatFormat{DataType::Fp8E4M3, 4, 3}, FloatFormat{DataType::Fp8E5M2, 5, 2}};

/// Its magnitude is between 1/16 and 1.
uint64_t numberOf(const FloatFormat& format, uint64_t random, bool isPositive) {
  const uint64_t bias = (uint64_t{1} << (format.exponentBits - 1)) - 1, exponent = bias - 1 - (random >> 61 & 3);
  const uint64_t sign = isPositive ? 0 : random >> 63;
  return (sign << format.exponentBits | exponent) << format.mantissaBits |
         random % (uint64_t{1} << format.mantissaBits);
}

std::vector<std::byte> patternOf(const OwnBuffer& buffer, size_t place) {
  constexpr size_t period = 65521;  // a prime, so that no row repeats another
  if (const auto given = std::as_bytes(std::span(buffer.contents)); !given.empty()) return {given.begin(), given.end()};
  const auto* format = std::ranges::find(formats, buffer.type, &FloatFormat::type);
  const bool holdsBytes = isInteger(buffer.type) && elementBytes(buffer.type) == vectorWidth(buffer.type);
  const size_t size = format == formats.end() ? 1 : static_cast<size_t>(elementBytes(buffer.type));
  std::vector<std::byte> pattern(period * size);
  for (size_t index = 0; index < period && (format != formats.end() || holdsBytes); ++index) {
    const uint64_t random = mixed(mixed(place, index), index);
    const uint64_t bits = holdsBytes ? random % 4 : numberOf(*format, random, buffer.use == OwnBuffer::Use::Variance);
    std::memcpy(&pattern[index * size], &bits, size);
  }
  return pattern;
}

}  // namespace

bool fillWithSeededData(const OwnBuffer& buffer, size_t place, const OwnGpu& gpu) {
  if (buffer.bytes <= 0) return true;
  const std::vector<std::byte> pattern = patternOf(buffer, place);
  const auto bytes = static_cast<size_t>(buffer.bytes);
  size_t filled = std::min(bytes, pattern.size());
  bool isDone = DRIVER(cuMemcpyHtoDAsync, buffer.address, pattern.data(), filled, gpu.stream());
  for (; isDone && filled < bytes; filled *= 2)
    isDone =
        DRIVER(cuMemcpyAsync, buffer.address + filled, buffer.address, std::min(filled, bytes - filled), gpu.stream());
  return isDone && DRIVER(cuStreamSynchronize, gpu.stream());
}

}  // namespace cudnncheck
