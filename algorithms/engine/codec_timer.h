// Adds the time for which it lives to a total.
#pragma once

#include <chrono>

namespace venturi {

class CodecTimer {
 public:
  explicit CodecTimer(std::chrono::nanoseconds& total) : total_(total) {}
  ~CodecTimer() { total_ += std::chrono::steady_clock::now() - start_; }
  CodecTimer(const CodecTimer&) = delete;
  CodecTimer& operator=(const CodecTimer&) = delete;

 private:
  std::chrono::nanoseconds& total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace venturi
