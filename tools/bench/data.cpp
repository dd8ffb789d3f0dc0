#include "tools/bench/data.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <stdexcept>

namespace venturi::bench {
namespace {

/// SplitMix64, which unlike the standard engines can start anywhere in its sequence.
std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t z = seed * 0xd1342543de82ef95 + (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111eb;
  return z ^ (z >> 31U);
}

/// A value whose sums and products neither overflow nor become subnormal.
template <class T>
T random_operand(std::uint64_t bits, Op op) {
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr unsigned mantissa_bits = std::numeric_limits<T>::digits - 1;
  constexpr Word exponent_mask = 2 * std::numeric_limits<T>::max_exponent - 1;
  constexpr Word margin = mantissa_bits + 1;
  const Word exponent = op == Op::prod
                            ? exponent_mask / 2 - Word(bits >> 63U)
                            : margin + Word(random_bits(1, bits) % (exponent_mask - 2 * margin));
  return std::bit_cast<T>(
      Word((Word(bits) & ~(exponent_mask << mantissa_bits)) | exponent << mantissa_bits));
}

template <class T>
T random_value(const Case& c, std::uint64_t bits) {
  if constexpr (std::is_floating_point_v<T>) {
    if (is_reduction(c.collective)) return random_operand<T>(bits, c.op);
  }
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Uniform within the scale, with every bit of the mantissa in use. Integers are just random.
template <class T>
T rough_value(const Case& c, std::uint64_t bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return T(c.scale * (double(std::int64_t(bits)) * 0x1p-63));
  } else {
    return random_value<T>(c, bits);
  }
}

/// Two waves of unrelated lengths, within the scale (0 and 200 for integers).
template <class T>
T smooth_value(double scale, std::uint64_t seed, std::uint64_t index) {
  const auto wave = [&](std::uint64_t period) {
    const double x = 2 * double((index + 997 * seed) % period) / double(period) - 1;
    return 4 * x * (1 - std::abs(x));
  };
  const double value = 0.8 * wave(100'003) + 0.2 * wave(1'511);
  return T(std::is_floating_point_v<T> ? scale * value : 100 + 100 * value);
}

void fill_from_file(const Case& c, std::uint64_t position, Bytes values) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(c.data, error);
  if (error) {
    throw std::runtime_error(fmt::format(
        "{}: {} (data is zeros, random, rough, smooth or a raw file)", c.data, error.message()));
  }
  if (size == 0 || size % width(c.type) != 0) {
    throw std::runtime_error(fmt::format("{}: its {} bytes are not a whole, positive number of {}s",
                                         c.data, size, name(c.type)));
  }
  std::ifstream file(c.data, std::ios::binary);
  std::uint64_t offset = position * width(c.type) % size;
  for (Bytes rest = values.first(std::min(values.size(), size)); !rest.empty(); offset = 0) {
    const std::size_t bytes = std::min(rest.size(), size - offset);
    file.seekg(std::streamoff(offset));
    if (!file.read(reinterpret_cast<char*>(rest.data()), std::streamsize(bytes))) {
      throw std::runtime_error(fmt::format("{}: cannot read it", c.data));
    }
    rest = rest.subspan(bytes);
  }
  for (std::size_t done = size; done < values.size(); done *= 2) {
    std::memcpy(&values[done], values.data(), std::min(done, values.size() - done));
  }
}

template <class T>
T identity(Op op) {
  if (op == Op::prod || op == Op::land) return 1;
  if (op == Op::band) return T(-1);
  if (op == Op::min || op == Op::max) {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity)
      return op == Op::min ? Limits::infinity() : -Limits::infinity();
    return op == Op::min ? Limits::max() : Limits::lowest();
  }
  return 0;
}

}  // namespace

void fill_data(const Case& c, std::uint64_t seed, std::uint64_t position, Bytes values) {
  visit(c.type, [&]<class T>(T zero) {
    const auto typed = as<T>(values);
    if (c.data == "zeros") {
      std::fill(typed.begin(), typed.end(), zero);
    } else if (c.data == "random") {
      for (T& value : typed) value = random_value<T>(c, random_bits(seed, position++));
    } else if (c.data == "rough") {
      for (T& value : typed) value = rough_value<T>(c, random_bits(seed, position++));
    } else if (c.data == "smooth") {
      for (T& value : typed) value = smooth_value<T>(c.scale, seed, position++);
    } else {
      fill_from_file(c, position, values);
    }
  });
}

void fill_identity(const Case& c, Bytes values) {
  visit(c.type, [&]<class T>(T) {
    const auto typed = as<T>(values);
    std::fill(typed.begin(), typed.end(), identity<T>(c.op));
  });
}

}  // namespace venturi::bench
