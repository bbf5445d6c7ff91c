// posix_spawn, as both halves of process.h need it.
#pragma once

#include "support/process.h"

#include <spawn.h>

#include <array>

namespace perch {

enum class Grouping { inherited, own_group, own_session };

/// Allocates everything up front, so that `start` may run where malloc may not. Borrows the command.
class Spawn {
public:
  /// `streams` become descriptors 0, 1 and 2; -1 stands for /dev/null.
  Spawn(const Command& command, std::array<int, 3> streams, Grouping grouping);
  Spawn(const Spawn&) = delete;
  Spawn& operator=(const Spawn&) = delete;
  ~Spawn();

  /// Zero, or an errno value.
  int start(pid_t& child) const;

private:
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  posix_spawn_file_actions_t actions_;
  posix_spawnattr_t attributes_;
  int error_ = 0;
};

} // namespace perch
