// The tuner's reasoning. It runs nothing and reads no clock: every time comes from its caller.
#pragma once

#include "proto/artifact.h"
#include "proto/choices.h"

#include <functional>
#include <optional>

namespace perch::cli {

/// The choices that differ from the given ones in one respect.
using Axis = std::function<std::vector<Choices>(const Choices&)>;

/// Those that usually matter most come first, since the time may run out.
std::vector<Axis> gpu_axes(const KernelInfo& defaults);
std::vector<Axis> cpu_axes(const CpuInfo& defaults, std::size_t loops, std::uint32_t threads);

/// Seconds, or no value if the choices are impossible, wrong or could not be timed.
using Screen = std::function<std::optional<double>(const Choices&)>;

/// Coordinate descent from the defaults, or from `hint` if that is faster. No choices are screened twice. The
/// answer is the defaults if nothing gained, and no value if they could not be timed themselves.
std::optional<Choices> descend(const std::vector<Axis>& axes, const Choices& hint, const Screen& screen,
                               const std::function<bool()>& may_go_on);

inline constexpr unsigned contest_rounds = 7;

struct Contest {
  bool finished = false;
  bool won = false;
  double default_seconds = 0; // Medians.
  double tuned_seconds = 0;
};

/// Times both afresh and in turns, because the fastest of many single runs is partly the luckiest.
Contest hold_contest(const std::function<std::optional<double>(bool tuned)>& time);

} // namespace perch::cli
