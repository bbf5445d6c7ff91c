// The values of a module's variables. The host's copy is always the true one, and the device's is a cache of
// it, so a launch can take the fallback at any point and nothing is lost with the device.
#pragma once

#include "client/guest/sync.h"
#include "client/kernels/code.h"

#include <list>

namespace perch::kernels {

/// All but `take_turn` need the turn.
class Variables {
public:
  struct Value {
    std::string bytes;     // Empty until `value` is first asked.
    bool is_stale = false; // The device's copy may differ. A module is loaded with its initial values.
  };

  [[nodiscard]] Turnstile::Turn take_turn();

  /// Applies the copies that came before the code, which must outlive this. Its error is that of the first
  /// that was invalid. If it throws, it may be called again.
  Result<> adopt(const Code& code);

  Result<> write(std::string_view name, std::uint64_t offset, std::string_view bytes);

  /// False if the bytes still have their initial values, and there is no code to tell those.
  Result<bool> read(std::string_view name, std::uint64_t offset, std::span<char> bytes);

  /// Only after `adopt`.
  Value& value(std::size_t index);

private:
  /// A variable of unknown size and initial value.
  struct Early {
    std::string name;
    std::string bytes;
    std::vector<bool> is_set;
  };

  Result<std::size_t> locate(std::string_view name, std::uint64_t offset, std::uint64_t size) const;

  Turnstile turnstile_{1};
  std::uint32_t fork_depth_ = 0; // Under lock_state.
  const Code* code_ = nullptr;
  std::vector<Value> values_;
  std::list<Early> early_; // The last to be written comes last.
};

} // namespace perch::kernels
