// This process's use of libperch, from the command line's settings to the report.
#pragma once

#include "hosts/orc/layer/binding.h"
#include "support/result.h"

#include <map>
#include <string>

namespace perch::run {

struct Connection {
  Client client;
  std::shared_ptr<orc::Binding> binding; // For the one module.
};

/// Opens libperch, and arranges for exit to write the report and to fail on a mismatch. Call it once, before
/// the program registers exit handlers. Fails only on a bad setting: after any other fault the binding
/// never swaps.
Result<Connection> open_client(const std::map<std::string, std::string>& settings);

} // namespace perch::run
