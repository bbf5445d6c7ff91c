// What a user, a hint or the tuner may settle about one nest in the compiler's place. No choice can change a
// result. Zero and `automatic` leave the matter to the compiler.
#pragma once

#include <array>
#include <cstdint>

namespace perch {

enum class Switch : std::uint32_t { automatic = 0, on = 1, off = 2 };

/// They hold for each of the nest's kernels. Sizes go x, y, z; a kernel ignores the dimensions that it lacks.
struct GpuChoices {
  std::array<std::uint32_t, 3> block{}; // Threads in a block.
  std::array<std::uint32_t, 3> tile{};  // Points that a block computes at a time. A multiple of `block`.
  std::array<std::uint32_t, 3> grid{};  // The most blocks in a launch.
  std::uint32_t depth = 0;              // Iterations of a thread's loop that shared memory holds at a time.
  std::uint32_t unroll = 0;             // Copies of the body of a thread's innermost loop.
  Switch shared = Switch::automatic;    // `on` stages every array that can be, and `off` none.
  Switch fuse = Switch::automatic;
  Switch narrow = Switch::automatic; // `off` keeps all index arithmetic in 64 bits.
  bool operator==(const GpuChoices&) const = default;
};

/// How a parallel loop's iterations are dealt to threads, as in OpenMP.
enum class Dealing : std::uint32_t { automatic = 0, fixed = 1, dynamic = 2, guided = 3 };

struct CpuChoices {
  std::array<std::uint32_t, 3> tile{}; // Iterations of the tiled loops, innermost first.
  std::uint32_t unroll = 0;            // Rows of a register tile.
  std::uint32_t threads = 0;           // At most.
  Dealing dealing = Dealing::automatic;
  std::uint32_t chunk = 0; // Iterations that a thread takes at a time.
  bool operator==(const CpuChoices&) const = default;
};

/// A preference for where a nest runs, among the routes that the client allows.
enum class Preference : std::uint32_t { automatic = 0, gpu = 1, cpu = 2, original = 3 };

struct Choices {
  Preference device = Preference::automatic;
  GpuChoices gpu;
  CpuChoices cpu;
  bool operator==(const Choices&) const = default;
};

} // namespace perch
