// A default region and its variants: which of them takes a call, and what their times lead to.
#pragma once

#include "client/tuning/hot.h"
#include "proto/abi.h"

#include <atomic>
#include <list>

namespace perch {

struct Instance;

struct Variant {
  abi::Region& region;
  void* entry;
  SizeClass size_class;
  Parameters parameters; // None unless it is specialised.
  std::atomic<Standing> standing;
  Variant* next;

  std::atomic<bool> picked = false; // Ever.
  std::atomic<std::uint32_t> turns = 0;
  Trial trial; // Under lock_state.
};

/// What a region's calls of one size class took on one route.
struct ClassTime {
  const abi::Region* region;
  TunedRoute route;
  SizeClass size_class;
  std::uint64_t calls = 0;
  double seconds = 0;
};

struct Family {
  Instance& instance;
  abi::Region& region;
  std::atomic<Variant*> first = nullptr; // Calls walk the list with no lock, so nothing ever leaves it.

  // Under lock_state.
  std::list<Variant> variants;
  Recent recent;
  std::vector<ClassTime> times; // Only with Policy::time_calls.
};

/// Gives each of a new instance's default regions its family.
void found_families(Instance& instance);

/// Puts a variant ahead of the family's others, unless it is for another CPU. Calls may be running.
void adopt(Family& family, abi::Region& region, void* entry);

/// abi::Runtime::pick. It takes no lock and no clock.
void* pick(abi::Region* region, const std::int64_t* extents, std::uint64_t loops,
           const std::int64_t* parameters, std::uint64_t parameter_count) noexcept;

/// As a call enters a default region. What `pick` noted of an earlier one may be of a family that is gone.
void forget_last_pick() noexcept;

/// For the call that this thread is in, once it has run on that route. `seconds` leaves out start-up.
void note_run(abi::Region& region, TunedRoute route, double seconds) noexcept;

} // namespace perch
