// The contract between an artifact's native code and libperch.
//
// The native code exports one symbol, an abi::Header. The loader checks its version, fills in the runtime
// table, a handle for each region and the address of each import, and only then hands out functions.
//
// A region runs like this, on the caller's thread:
//
//   if (operations < fewest_operations && too_small(region)) goto original;
//   if (!enter(region)) goto original;
//   if (!guard) { decline(region, why); goto original; }
//   if ((variant = pick(region, sizes))) outcome = variant(arguments);
//   else if ((outcome = route(region, &offer)) == Outcome::launch) {
//     for (each launch) if (!launch(offer.call, kernel, extents, arguments)) break;
//     outcome = finish(offer.call);
//   }
//   if (outcome == Outcome::done) goto next;
//   original: the nest as it was written;
//   if (outcome == Outcome::verify) verify(offer.call);
//   next:
//
// Version 1 has no CPU code. It starts at `enter`, and calls `begin` in the place of `route`.
//
// Each time a region is reached it counts as exactly one run: the entry that sends it to `original` counts
// it, with the reason. No entry throws or changes errno. Every field is eight bytes, so that generated code
// can address these structs as arrays of words.
#pragma once

#include <cstdint>

namespace perch::abi {

/// A later version only adds entries at the ends of the tables, so the loader takes every earlier one.
inline constexpr std::uint64_t version = 3;
inline constexpr const char* header_symbol = "perch_artifact";

/// With less work than this, the original ends within a few microseconds, and choosing a route is a loss.
inline constexpr double fewest_operations = 50'000;

struct Region; // The runtime's state for one region of one loaded artifact.
struct Call;   // The runtime's state for one attempt on a device.
struct Team;

/// The subscripts first, first + 1, ..., first + count - 1.
struct Span {
  std::int64_t first;
  std::int64_t count;
};

/// One dimension of an array. The spans of all dimensions make three boxes; a box is empty if any of its
/// counts is zero. `sent` and `written` lie inside `held`.
struct Dimension {
  std::int64_t host_stride; // Bytes between neighbours in the caller's memory; any value if held.count <= 1.
  Span held;                // Every element that the nest may touch.
  Span sent;                // Elements whose value before the call may be read.
  Span written;             // Elements that come back: all of them, or those that the mask marks.
  std::int64_t device_stride; // Set by begin, in elements. Always 1 for the last dimension.
};

/// One array of a call. What does not vary between calls is in the artifact's ArrayInfo.
///
/// The element with subscripts s is at host + sum(s[d] * host_stride[d]) for the caller. With
/// e = sum(s[d] * device_stride[d]), it is at device + e * element_size on the device, and its mask byte at
/// mask + e. These origins may lie outside their allocations, and the sums wrap. `device`, and every outer
/// device stride in bytes, is a multiple of ArrayInfo::alignment, whatever the caller's alignment is.
///
/// A scalar that the nest keeps one copy of for each iteration has host strides of zero, and at most one
/// element in `sent` and in `written`.
struct Array {
  void* host;
  Dimension* dimensions; // ArrayInfo::rank of them, outermost first.
  std::uint64_t device;  // Set by begin.
  std::uint64_t mask;    // Set by begin for masked arrays. It starts as zeros; kernels store non-zero bytes.
};

/// An estimate of what one kernel does over the whole call. A kernel's later variants have zeros.
struct Work {
  double launches;
  double threads;    // In one launch.
  double operations; // Scalar instructions, over all threads and launches.
};

/// One call, once its guard has passed. It and all that it points to stay valid until `finish` returns.
struct Offer {
  double operations; // Scalar instructions of the whole nest.
  double threaded;   // The part of those that the CPU code can deal to threads.
  double forks;      // How often it then calls Team::for_each.
  Array* arrays;     // Parallels RegionInfo::arrays.
  const Work* work;  // Parallels RegionInfo::kernels.
  const std::uint64_t* inputs;
  std::uint64_t input_count;
  /// The CPU code, or nulls. It works in place, and cannot fail.
  void (*run)(const std::uint64_t* inputs, const Team*);
  std::uint64_t (*scratch_bytes)(const std::uint64_t* inputs, std::uint64_t threads);
  Call* call; // Set by route, for Outcome::launch and Outcome::verify.
  /// Only with CpuInfo::trial. It comes before `run`, with the same team, and writes nothing but scratch. It
  /// says no if a read that no array describes meets what the nest writes. That is written[2 * n + 1] bytes
  /// from written[2 * n] on, for the array whose address is inputs[n].
  std::uint64_t (*trial)(const std::uint64_t* inputs, const Team*, const std::uint64_t* written);
};

/// Why generated code gave up before `route`.
enum class Guard : std::uint64_t {
  assumption = 0, // A subscript leaves its row, arithmetic wraps, or a size is out of range.
  unreadable = 1, // A bound or pointer that the nest loads could not be read ahead of it.
  too_small = 2,  // No device could gain. Only version 1 says so this way.
  kept = 3,       // Memory is kept on a device, and the nest cannot say ahead what it will read.
};

enum class Outcome : std::uint64_t {
  failed = 0, // Nothing was written. The call is released.
  done = 1,   // The results are in the caller's memory. The call is released.
  verify = 2, // Nothing was written. Run the original, then pass the call to `verify`.
  launch = 3, // Only from `route`: the arrays are on the device. Queue the kernels, then call `finish`.
};

/// What code that runs on the CPU is about to do with memory.
enum class Touch : std::uint64_t {
  read = 0,     // The given bytes at one pointer.
  write = 1,    // The same, and it may read them too.
  anything = 2, // Any memory, through the given pointers or through others.
  original = 3, // The same, by the original nest of the region that this thread has just left.
};

/// Entries that answer yes or no return 1 or 0.
struct Runtime {
  /// No when it is already known that no route will take this region. Cheap, and never starts a driver.
  std::uint64_t (*enter)(Region*);
  /// Copies memory that may not be readable. Counts nothing.
  std::uint64_t (*peek)(void* to, const void* from, std::uint64_t bytes);
  void (*decline)(Region*, Guard);
  /// Checks profitability, overlap and the floating-point mode, then allocates and sends. `arrays` and
  /// `work` parallel RegionInfo::arrays and ::kernels, and stay valid until `finish` returns.
  Call* (*begin)(Region*, Array* arrays, const Work* work);
  /// Queues a kernel over extents[0] (x) by extents[1] by extents[2] points, each at least 1. A kernel
  /// strides over its points, so any grid and any block of up to KernelInfo::block's threads is right.
  /// `arguments` holds KernelInfo::parameters words. After a no, only `finish` may follow.
  std::uint64_t (*launch)(Call*, std::uint64_t kernel, const std::int64_t* extents,
                          const std::uint64_t* arguments);
  Outcome (*finish)(Call*);
  /// Times the original, or compares another route's results with it, and releases the call.
  void (*verify)(Call*);

  /// How many multiprocessors the call's device has. Generated code picks among a kernel's variants by it.
  std::uint64_t (*multiprocessors)(Call*);
  /// As `launch`, for a kernel that needs exactly KernelInfo::block, and exactly blocks[0] by blocks[1] by
  /// blocks[2] of them. `extents` only goes into the report.
  std::uint64_t (*launch_blocks)(Call*, std::uint64_t kernel, const std::int64_t* extents,
                                 const std::int64_t* blocks, const std::uint64_t* arguments);

  /// Not zero while the host keeps any memory on a device. Then every early load goes through `peek`, and
  /// `touch` comes before all other code that uses the caller's memory without the runtime's leave.
  const std::uint64_t* keeping;
  /// Brings back what the device has. After a no, the function returns at once.
  std::uint64_t (*touch)(Touch, const void* const* pointers, std::uint64_t count, std::uint64_t bytes);

  /// Whether a call with few operations may go to the original at once. Takes no clock, lock or shared
  /// atomic.
  std::uint64_t (*too_small)(Region*);
  /// Checks overlap and picks a route. It runs the CPU code itself, and for the GPU does what `begin` does.
  Outcome (*route)(Region*, Offer*);

  /// The variant that is to take this call, or null. It has the region's arguments and result, and starts
  /// again from the top. `extents` are those of the loops around the nest's deepest statement, outermost
  /// first. It comes after the guard, and a variant's own answer is always null.
  void* (*pick)(Region*, const std::int64_t* extents, std::uint64_t loops, const std::int64_t* parameters,
                std::uint64_t parameter_count);

  /// Releases a call that was to be verified, when the original leaves by a side exit. From version 3.
  void (*abandon)(Call*);
};

/// What a region's CPU code runs with. It is settled before the first store, so nothing here can fail.
struct Team {
  /// Runs the iterations from `first` to `end` - 1. No two threads have the same `worker` at one time.
  using Body = void (*)(void* context, std::int64_t first, std::int64_t end, std::uint64_t worker);

  std::uint64_t threads; // At least 1. Workers count from 0.
  void* scratch;         // As many bytes as the code asked for, not cleared, at a multiple of 64.
  /// Deals out the iterations from 0 to `count` - 1, and returns once all are done. `dealing` is a Dealing,
  /// and a `chunk` of 0 is the runtime's choice. Iterations must not wait for each other, nor call this.
  void (*for_each)(const Team*, Body, void* context, std::int64_t count, std::uint64_t dealing,
                   std::int64_t chunk);
};

struct Header {
  std::uint64_t version;
  const Runtime* runtime; // Set by the loader.
  Region** regions;       // Filled by the loader; parallels Artifact::regions.
  void** imports;         // Filled by the loader; parallels Artifact::imports.
  void* const* functions; // Parallels Artifact::functions.
  void* const* variants;  // Parallels Artifact::regions, with null for a default region. From version 2.
};

} // namespace perch::abi
