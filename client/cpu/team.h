#pragma once

#include "client/cpu/crew.h"

namespace perch::cpu {

/// The threads that one call runs with. It belongs to the calling thread.
class Team : public abi::Team {
public:
  /// The caller alone.
  Team() : abi::Team{1, nullptr, run_alone} {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { dismiss(); } // NOLINT(bugprone-derived-method-shadowing-base-method): never deleted as its base.

  /// It stays alone if another call has the crew. `habits` must outlive it.
  void hire(Crew& crew, std::uint32_t count, const Habits& habits);

  /// Leaves the caller alone again, and tells how many threads came to work, itself included.
  std::uint32_t dismiss();

private:
  static void run_alone(const abi::Team*, Body body, void* context, std::int64_t count, std::uint64_t,
                        std::int64_t);
  static void run_with_crew(const abi::Team* team, Body body, void* context, std::int64_t count,
                            std::uint64_t dealing, std::int64_t chunk);

  Crew* crew_ = nullptr;
};

} // namespace perch::cpu
