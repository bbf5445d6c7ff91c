#pragma once

#include <exception>
#include <string>
#include <utility>

namespace perch::compiler {

/// Why a nest stays on the CPU. Any stage may throw it; `compile` turns it into a remark on the nest's loops
/// and goes on to the next nest. It never passes through a frame of LLVM or isl.
struct Decline : std::exception {
  Decline(std::string reason, std::string message, std::string hint = {})
      : reason(std::move(reason)), message(std::move(message)), hint(std::move(hint)) {}
  const char* what() const noexcept override { return message.c_str(); }

  /// Says that the nest's parts would fare no better on their own.
  Decline finally() && {
    final = true;
    return std::move(*this);
  }

  std::string reason; // As in Remark.
  std::string message;
  std::string hint;
  bool final = false;
};

} // namespace perch::compiler
